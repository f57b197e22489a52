import { SERVER_SENDER } from "../accounts/lanes.js";
import type { Outcome } from "../contract/handoffs.js";
import { list } from "../files/listings.js";
import type { Landing } from "../inbox/item.js";
import { land, landLater } from "../inbox/move.js";
import { randomHex } from "../platform/ids.js";
import type { WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { insertInto } from "../platform/store/sql.js";
import { termsOfNote } from "./large-notes.js";
import { type NoteRow, noteIndex } from "./note-rows.js";
import { charge, sizeOf } from "./quota.js";
import { joinThread } from "./threads.js";

interface Addressing {
  lane: LaneRef;
  hop: number;
  link?: string | undefined;
  gist?: string | undefined;
  about?: string | undefined;
  /** It was set for this time. If that is yet to come, it stays out of the inbox until then. */
  at?: number | undefined;
}

export interface Draft {
  accountId: number;
  threadId: string;
  /** Null for the server itself, and for a `source`. */
  from: LaneRef | null;
  /** The schedule or the hook that sends it, as its `from` is to read. */
  source?: string;
  /** Makes it a handoff. */
  to?: Addressing | undefined;
  resultOf?: string;
  outcome?: Outcome;
  round?: number;
  summary: string;
  body: string;
  /** Ids that have passed `requireListable`. */
  files?: string[];
}

/** Stores a note. A handoff also lands in its lane's inbox, with all that follows from that. */
export async function writeNote(
  context: WriteContext,
  { accountId, threadId, from, source, to, resultOf, outcome = "done", round = 0, summary, body, files = [] }: Draft,
): Promise<NoteRow> {
  // The server's own notices are few, and what raises one must not fail for it.
  if (from || source) context.db.requireRoom();
  const id = `note_${randomHex(16)}`;
  const landing: Landing = {
    kind: "handoff",
    object_id: id,
    announced_as: "handoff.received",
    sender: from?.name ?? source ?? SERVER_SENDER,
    summary,
    link: to?.link ?? null,
    gist: to?.gist ?? (resultOf && from ? `A result from the lane "${from.name}"` : null),
  };
  const dueAt = from && to?.at && to.at > context.now ? to.at : undefined;
  const item =
    to && (await (from && dueAt ? landLater(context, to.lane, landing, from, dueAt) : land(context, to.lane, landing)));
  const columns = {
    id,
    account_id: accountId,
    thread_id: threadId,
    from_lane_id: from?.id ?? null,
    to_lane_id: to?.lane.id ?? null,
    item_seq: item?.seq ?? null,
    hop: to?.hop ?? null,
    result_of: resultOf ?? null,
    outcome: outcome === "done" ? null : outcome,
    round,
    summary,
    created_at: context.now,
    source: source ?? null,
    deliver_at: to?.at ?? null,
    body,
    about: to?.about ?? null,
    files: files.length > 0 ? JSON.stringify(files) : null,
  };
  const seq = await context.db.insert(insertInto("notes", columns));
  noteIndex.add(context.db, seq, accountId, termsOfNote(context, summary, body));
  if (files.length > 0) await list(context, seq, threadId, files);
  if (from) await charge(context, from.id, columns.to_lane_id, sizeOf(summary, body));
  // The recipient of a later handoff joins when it is due, and so cannot come upon it early.
  const parties = [from, dueAt ? null : to?.lane];
  for (const party of parties) if (party) await joinThread(context, threadId, party.id);

  return Object.assign(columns, {
    seq,
    from_lane: from?.name ?? null,
    to_lane: to?.lane.name ?? null,
    closed_at: null,
  });
}
