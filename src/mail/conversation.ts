import type { Caller } from "../accounts/caller.js";
import type { Approval } from "../contract/approvals.js";
import type { Context } from "../platform/runtime/context.js";
import { pageAlong } from "../platform/store/paging.js";
import { nothing, type Sql, sql } from "../platform/store/sql.js";
import { shorten } from "../platform/text.js";
import { DELIVERY_COLUMNS, type DeliveryRow, IS_CLEARED, viewSummary } from "./delivery-rows.js";

/** The mail around a draft, which whoever approves the draft must see. */

const MOST_NEWER = 50;
const MOST_EARLIER = 10;
const LONGEST_SHOWN = 4000;

/** A condition: a sender or a person wrote it. What a person sends from their own mail program has no key. */
export const IS_NOT_AN_AGENTS = sql`deliveries.key_id IS NULL AND deliveries.status <> 'rejected'`;

/** The ids of what has reached a draft's thread since it was written, oldest first. Held mail counts, for the owner. */
export async function mailNewerThan(context: Context, caller: Caller, draftId: string): Promise<string[]> {
  const draft = await draftInReach(context, caller, draftId);
  if (!draft) return [];
  const isNewer = sql`deliveries.seq > ${draft.seq} AND ${IS_NOT_AN_AGENTS} ${caller.isOwner ? nothing : sql`AND ${IS_CLEARED}`}`;
  const newer = await context.db.all<{ id: string }>(sql`SELECT id ${latestIn(draft, isNewer, MOST_NEWER)}`);
  return newer.map(({ id }) => id).reverse();
}

/** Whoever has seen a mail has seen those before it, even if it has been rejected since and is no longer listed. */
export async function comesNoEarlier({ db }: Context, id: string, thanId: string): Promise<boolean> {
  const found = await db.find(sql`
    SELECT 1 FROM deliveries AS seen JOIN deliveries AS newest ON newest.id = ${thanId}
    WHERE seen.id = ${id} AND seen.thread_id = newest.thread_id AND seen.seq >= newest.seq AND seen.key_id IS NULL`);
  return found !== undefined;
}

/** The latest mail on each side of a draft, oldest first, so that a run of new mail cannot hide what the draft answers. */
export async function conversationAround(context: Context, draft: Draft): Promise<Approval["conversation"]> {
  const latest = (side: Sql, most: number): Promise<(DeliveryRow & { words: string | null })[]> =>
    context.db.all(sql`
      SELECT ${DELIVERY_COLUMNS},
        (SELECT substr(coalesce(reply_text, text), 1, ${LONGEST_SHOWN + 1}) FROM delivery_texts WHERE seq = deliveries.seq) AS words
      ${latestIn(draft, sql`${side} AND deliveries.status NOT IN ('rejected', 'awaiting_approval', 'scheduled')`, most)}`);
  const after = await latest(sql`deliveries.seq > ${draft.seq}`, MOST_NEWER);
  const before = await latest(sql`deliveries.seq < ${draft.seq}`, MOST_EARLIER);
  return [...after, ...before].reverse().map((delivery) => ({
    ...viewSummary(context, delivery),
    reply_text: shorten(delivery.words ?? "", LONGEST_SHOWN),
  }));
}

type Draft = Pick<DeliveryRow, "seq" | "thread_id" | "lane_id">;

/** Its address may have moved to another lane since. */
export async function draftInReach({ db }: Context, caller: Caller, id: string): Promise<Draft | undefined> {
  const draft = await db.find<Draft>(sql`SELECT seq, thread_id, lane_id FROM deliveries WHERE id = ${id}`);
  return caller.isOwner || draft?.lane_id === caller.lane.id ? draft : undefined;
}

function latestIn({ thread_id }: Draft, where: Sql, most: number): Sql {
  return pageAlong(
    { table: "deliveries", index: "deliveries_by_thread", key: ["thread_id", thread_id], where },
    { limit: most - 1 },
  );
}
