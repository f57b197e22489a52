import type { Caller } from "../accounts/caller.js";
import { OWNER_LANE } from "../accounts/caller.js";
import { laneById, lockLanes } from "../accounts/lanes.js";
import { LONGEST_SUMMARY } from "../contract/fields.js";
import type { Input, Output } from "../contract/operations.js";
import { requireListable } from "../files/listings.js";
import { recheck } from "../inbox/alerts.js";
import { itemAt } from "../inbox/items.js";
import { closeItem } from "../inbox/move.js";
import { markRead } from "../inbox/reading.js";
import { notDue } from "../inbox/snoozing.js";
import { invalid } from "../platform/errors.js";
import type { WriteContext } from "../platform/runtime/context.js";
import { announce } from "../platform/runtime/context.js";
import { sql } from "../platform/store/sql.js";
import { counted, LINE_BREAK, shorten } from "../platform/text.js";
import { findHandoff, type HandoffRow, requireRecipientOrOwner } from "./inbox.js";
import type { NoteRow } from "./note-rows.js";
import { viewNote } from "./note-rows.js";
import { ownerBacklogIsFull } from "./owner-backlog.js";
import { readBytesUsed, requireRoomToEnd } from "./quota.js";
import { scheduleIsHeldUp } from "./schedules/held-up.js";
import { lockThread, setHops, type Thread } from "./threads.js";
import { writeNote } from "./write-note.js";

type Answer = Pick<NoteRow, "id" | "item_seq">;

export async function closeHandoff(
  context: WriteContext,
  caller: Caller,
  input: Input<"closeHandoff">,
): Promise<Output<"closeHandoff">> {
  const handoff = await findHandoff(context, caller, input.id);
  requireRecipientOrOwner(caller, handoff, "close");
  const thread = await lockThread(context, caller, handoff.thread_id);
  await lockLanes(context, [handoff.from_lane_id ?? handoff.to_lane_id, handoff.to_lane_id]);
  if (handoff.deliver_at !== null && !caller.isOwner && caller.lane.id !== handoff.from_lane_id) {
    const item = await itemAt(context, handoff.item_seq);
    if (item.put_off === "scheduled" && item.state !== "closed") throw notDue(item);
  }
  // Each party gives one result. It may follow the close, so that work finished after the owner closed it is not lost.
  const earlier = await context.db.find<Answer>(
    sql`SELECT id, item_seq FROM notes WHERE result_of = ${handoff.id} AND from_lane_id = ${caller.lane.id}`,
  );
  const given = { text: input.result ?? "", files: input.files ?? [] };
  const hasResult = given.text.trim() !== "" || given.files.length > 0;
  const result = earlier ?? (hasResult ? await sendResult(context, caller, handoff, thread, given) : undefined);
  if (caller.lane.id === handoff.to_lane_id) await markRead(context, caller.lane, [handoff.item_seq]);
  await endHandoff(context, handoff);
  await announceClosed(context, handoff, result ?? (await answerInThread(context, handoff)));
  const closed = await viewNote(context, { ...handoff, closed_at: handoff.closed_at ?? context.now });
  return { ...closed, result_id: result?.id ?? null, already_answered: earlier !== undefined };
}

export async function endHandoff(
  context: WriteContext,
  { to_lane_id, item_seq, source }: Pick<HandoffRow, "to_lane_id" | "item_seq" | "source">,
): Promise<void> {
  const lane = await laneById(context, to_lane_id);
  await closeItem(context, lane, item_seq);
  if (lane.name === OWNER_LANE) recheck(context, ownerBacklogIsFull, lane.account_id);
  if (source?.startsWith("schedule:")) recheck(context, scheduleIsHeldUp, lane.account_id);
}

/** Some agents answer with a handoff of their own on the same thread, and then close without a result. */
function answerInThread(
  { db }: WriteContext,
  { seq, thread_id, from_lane_id, to_lane_id }: HandoffRow,
): Promise<Answer | undefined> {
  return db.find(sql`
    SELECT id, item_seq FROM notes
    WHERE thread_id = ${thread_id} AND seq > ${seq} AND from_lane_id + 0 = ${to_lane_id} AND to_lane_id = ${from_lane_id}
    ORDER BY seq DESC LIMIT 1`);
}

/** Releases the work that its sender had left waiting for it. The sender's lock must be held. */
export async function announceClosed(
  context: WriteContext,
  { id, from_lane_id }: Pick<HandoffRow, "id" | "from_lane_id">,
  answer: Answer | undefined,
): Promise<void> {
  if (from_lane_id === null) return;
  const lane = await laneById(context, from_lane_id);
  await announce(context, { type: "ask.ended", lane, object_id: id, answerSeq: answer?.item_seq ?? null });
}

async function sendResult(
  context: WriteContext,
  caller: Caller,
  handoff: HandoffRow,
  thread: Thread,
  { text, files }: { text: string; files: string[] },
): Promise<Answer> {
  if (handoff.result_of !== null) {
    throw invalid(
      "result must be left out: this handoff is itself a result, and needs no answer. Close it without one.",
    );
  }
  if (handoff.from_lane_id === null && handoff.source === null) {
    throw invalid(
      "result must be left out: this is a notice from the server, which reads no answers. Close it without one.",
    );
  }
  requireRoomToEnd(await readBytesUsed(context, caller), text);
  await requireListable(context, caller, files);

  // The owner's answer starts the count again, as any handoff of theirs does.
  const hop = caller.isOwner ? 1 : thread.hops;
  if (hop !== thread.hops) await setHops(context, thread.id, hop);
  // A schedule and a hook read nothing, and a lane need not be woken to hear what it did about its own reminder.
  const reader = handoff.deliver_at !== null && handoff.from_lane_id === caller.lane.id ? null : handoff.from_lane_id;
  const [firstLine = ""] = text.trim().split(LINE_BREAK, 1);
  return writeNote(context, {
    accountId: caller.account.id,
    threadId: handoff.thread_id,
    from: caller.lane,
    to: reader === null ? undefined : { lane: await laneById(context, reader), hop },
    resultOf: handoff.id,
    summary: shorten(firstLine.trim(), LONGEST_SUMMARY) || counted(files.length, "file"),
    body: text,
    files,
  });
}
