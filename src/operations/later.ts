import type { Caller } from "../accounts/caller.js";
import { isGranted } from "../accounts/caller.js";
import { laneById, laneFilter, lockLanes } from "../accounts/lanes.js";
import { callOffMail, WITHDRAWN } from "../approvals/decisions.js";
import { kindOfId } from "../contract/item-kinds.js";
import type { LaterWork } from "../contract/later.js";
import type { Input, Output } from "../contract/operations.js";
import { cancelHandoff } from "../handoffs/cancel.js";
import { findHandoff, lockHandoff } from "../handoffs/inbox.js";
import { moveWait } from "../inbox/asks.js";
import { lockItems } from "../inbox/items.js";
import { type Entry, laterEntries } from "../inbox/later.js";
import { move } from "../inbox/move.js";
import { inReach, laneOf } from "../mail/addresses/address-rows.js";
import { factsOf, findDelivery } from "../mail/delivery-rows.js";
import { dropFollowUp } from "../mail/sending/follow-ups.js";
import { notFound } from "../platform/errors.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import { given, type Sql, sql } from "../platform/store/sql.js";
import { isoTime } from "../platform/time.js";
import { moveSendersWait } from "./snoozing.js";

/** Listing and calling off what is set for later. That may be a handoff or a mail, so this stands above both domains. */

interface Listed extends Entry {
  lane: string;
  /** Of a handoff. */
  summary: string | null;
  to_lane: string | null;
  /** Of a mail. */
  facts: string | null;
  item_seq: number | null;
}

const LISTED = sql`
  SELECT later.*, (SELECT name FROM lanes WHERE id = later.lane_id) AS lane,
    (SELECT summary FROM notes WHERE id = later.object_id) AS summary,
    (SELECT (SELECT name FROM lanes WHERE id = to_lane_id) FROM notes WHERE id = later.object_id) AS to_lane,
    (SELECT facts FROM deliveries WHERE id = later.object_id) AS facts,
    coalesce((SELECT item_seq FROM notes WHERE id = later.object_id), (SELECT item_seq FROM deliveries WHERE id = later.object_id)) AS item_seq
  FROM later`;

export async function listLater(
  context: Context,
  caller: Caller,
  { lane: name, limit, cursor }: Input<"listLater">,
): Promise<Output<"listLater">> {
  const lane = await laneFilter(context, caller, name);
  const after = (last: string): Sql => {
    const [at = 0, seq = 0] = last.split("-").map(Number);
    return sql`AND (later.at, later.seq) > (${at}, ${seq})`;
  };
  const entries = await context.db.all<Listed>(sql`
    ${LISTED} WHERE ${lane ? sql`later.lane_id = ${lane.id}` : sql`later.account_id = ${caller.account.id}`}
    AND ${isGranted(caller, sql`later.address_id`)} ${given(cursor, after)} ORDER BY later.at, later.seq LIMIT ${limit + 1}`);
  const last = entries.length > limit ? entries[limit - 1] : undefined;
  return { data: entries.slice(0, limit).map(viewEntry), next_cursor: last ? `${last.at}-${last.seq}` : null };
}

function viewEntry({ id, kind, object_id, lane, summary, to_lane, facts, at }: Listed): LaterWork {
  const mail = facts === null ? undefined : factsOf({ facts });
  const to = kind === "mail" && mail ? mail.to.map(({ address }) => address) : [to_lane ?? lane];
  return { id, kind, object_id, lane, to, summary: mail?.subject ?? summary ?? "", at: isoTime(at) };
}

export async function callOff(context: WriteContext, caller: Caller, { id }: Input<"callOff">): Promise<LaterWork> {
  const entry = await context.db.find<Listed>(sql`${LISTED} WHERE later.id = ${id} AND ${inReach(caller, "later")}`);
  if (entry) await (isOfHandoff(entry) ? lockHandoff(context, caller, id) : lockLanes(context, [entry.lane_id]));
  // Its time may have come while we waited for the lock.
  const [current] = entry ? await laterEntries(context, sql`id = ${id} AND lane_id = ${entry.lane_id}`) : [];
  if (!entry || !current)
    throw notFound(
      `${id} among what is set for later`,
      "Its time may have come, or it may have been called off. List what is left.",
    );
  await CALL_OFF[entry.kind](context, caller, entry);
  return viewEntry(entry);
}

function isOfHandoff({ object_id }: Entry): boolean {
  return kindOfId(object_id) === "handoff";
}

const CALL_OFF: Record<Entry["kind"], (context: WriteContext, caller: Caller, entry: Listed) => Promise<unknown>> = {
  handoff: (context, caller, { id }) => cancelHandoff(context, caller, { id }),

  async snooze(context, caller, entry) {
    const lane = await laneById(context, entry.lane_id);
    await move(context, lane, await lockItems(context, lane, sql`seq = ${entry.item_seq}`), { type: "unsnoozed" });
    if (isOfHandoff(entry)) await moveSendersWait(context, await findHandoff(context, caller, entry.id), context.now);
  },

  async follow_up(context, caller, { object_id }) {
    const mail = await findDelivery(context, caller, object_id);
    await dropFollowUp(context, mail.id);
    await moveWait(context, laneOf(mail), mail.thread_id, "other", Math.max(context.now, mail.deliver_at ?? 0));
  },

  async mail(context, caller, { id }) {
    const mail = await findDelivery(context, caller, id);
    await callOffMail(context, mail, caller.lane.id === mail.lane_id ? WITHDRAWN : "called_off");
  },
};
