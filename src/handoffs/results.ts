import type { Caller } from "../accounts/caller.js";
import { laneById } from "../accounts/lanes.js";
import { LONGEST_SUMMARY } from "../contract/fields.js";
import type { Outcome } from "../contract/handoffs.js";
import { requireListable } from "../files/listings.js";
import type { WriteContext } from "../platform/runtime/context.js";
import { counted, LINE_BREAK, shorten } from "../platform/text.js";
import type { HandoffRow } from "./inbox.js";
import type { NoteRow } from "./note-rows.js";
import { readBytesUsed, requireRoomToEnd } from "./quota.js";
import { setHops, type Thread } from "./threads.js";
import { writeNote } from "./write-note.js";

export type Answer = Pick<NoteRow, "id" | "item_seq">;

interface Result {
  text: string;
  files: string[];
  outcome: Outcome;
  /** Otherwise it is only kept in the thread. */
  wakesSender: boolean;
}

/** A wake and a list show the summary alone, and an agent that knows nothing of outcomes must not take a failure for an answer. */
const LEADS: Record<Outcome, string> = { done: "", failed: "Failed: ", cancelled: "Cancelled: " };

export async function writeResult(
  context: WriteContext,
  caller: Caller,
  handoff: HandoffRow,
  thread: Thread,
  { text, files, outcome, wakesSender }: Result,
): Promise<Answer> {
  requireRoomToEnd(await readBytesUsed(context, caller), text);
  await requireListable(context, caller, files);

  // The owner's answer starts the count again, as any handoff of theirs does.
  const hop = caller.isOwner ? 1 : thread.hops;
  if (hop !== thread.hops) await setHops(context, thread.id, hop);
  const [firstLine = ""] = text.trim().split(LINE_BREAK, 1);
  const gist =
    firstLine.trim() || (files.length > 0 ? counted(files.length, "file") : `${caller.lane.name} gave no reason`);
  const sender = wakesSender ? handoff.from_lane_id : null;
  return writeNote(context, {
    accountId: caller.account.id,
    threadId: handoff.thread_id,
    from: caller.lane,
    to: sender === null ? undefined : { lane: await laneById(context, sender), hop },
    resultOf: handoff.id,
    outcome,
    round: handoff.round,
    summary: shorten(LEADS[outcome] + gist, LONGEST_SUMMARY),
    body: text,
    files,
  });
}
