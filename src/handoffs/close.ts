import type { Caller } from "../accounts/caller.js";
import { OWNER_LANE } from "../accounts/caller.js";
import { laneById } from "../accounts/lanes.js";
import type { Outcome } from "../contract/handoffs.js";
import type { Input, Output } from "../contract/operations.js";
import { recheck, review } from "../inbox/alerts.js";
import { itemAt } from "../inbox/items.js";
import { closeItem } from "../inbox/move.js";
import { markRead } from "../inbox/reading.js";
import { notDue } from "../inbox/snoozing.js";
import { invalid } from "../platform/errors.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import { announce } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { sql } from "../platform/store/sql.js";
import { sourceIsFailing } from "./failing-sources.js";
import { type HandoffRow, lockHandoff, requireOpenWith, requireRecipientOrOwner } from "./inbox.js";
import { viewNote } from "./note-rows.js";
import { ownerBacklogIsFull } from "./owner-backlog.js";
import { type Answer, writeResult } from "./results.js";
import { scheduleIsHeldUp } from "./schedules/held-up.js";

export async function closeHandoff(
  context: WriteContext,
  caller: Caller,
  input: Input<"closeHandoff">,
): Promise<Output<"closeHandoff">> {
  const { handoff, thread } = await lockHandoff(context, caller, input.id);
  requireRecipientOrOwner(caller, handoff, "close");
  requireOpenWith(input.if_open_with, handoff);
  if (handoff.deliver_at !== null && !caller.isOwner && caller.lane.id !== handoff.from_lane_id) {
    const item = await itemAt(context, handoff.item_seq);
    if (item.put_off === "scheduled" && item.state !== "closed") throw notDue(item);
  }
  // Each party gives one result. It may follow the close, so that work finished after the owner closed it is not lost.
  const earlier = await context.db.find<Answer>(
    sql`SELECT id, item_seq FROM notes WHERE result_of = ${handoff.id} AND from_lane_id = ${caller.lane.id} AND round = ${handoff.round}`,
  );
  const given = { text: input.result ?? "", files: input.files ?? [], outcome: input.outcome ?? "done" };
  const hasResult = given.text.trim() !== "" || given.files.length > 0;
  if (hasResult && !earlier) requireAnswerable(handoff);
  const isOpen = handoff.closed_at === null;
  const wakesSender = isAwaited(caller, handoff);
  // The sender must hear of a failure, even without a word on it.
  const result =
    earlier ??
    (hasResult || (isOpen && wakesSender && given.outcome === "failed")
      ? await writeResult(context, caller, handoff, thread, { wakesSender, ...given })
      : undefined);
  if (caller.lane.id === handoff.to_lane_id) await markRead(context, caller.lane, [handoff.item_seq]);
  if (isOpen) await endHandoff(context, handoff, { by: caller.lane, outcome: given.outcome });
  await announceClosed(context, handoff, result ?? (await answerInThread(context, handoff)));
  const closed = await viewNote(context, {
    ...handoff,
    closed_at: handoff.closed_at ?? context.now,
    outcome: isOpen && handoff.result_of === null ? given.outcome : handoff.outcome,
  });
  return { ...closed, result_id: result?.id ?? null, already_answered: earlier !== undefined };
}

function requireAnswerable({ result_of, from_lane_id, source }: HandoffRow): void {
  if (result_of !== null)
    throw invalid(
      "result must be left out: this handoff is itself a result, and needs no answer. Close it without one.",
    );
  if (from_lane_id === null && source === null)
    throw invalid(
      "result must be left out: this is a notice from the server, which reads no answers. Close it without one.",
    );
}

/** A schedule and a hook read nothing. And a lane need not be woken for what it has cancelled, or did about its own reminder. */
function isAwaited({ lane }: Caller, { from_lane_id, result_of, deliver_at, outcome }: HandoffRow): boolean {
  const isOwnReminder = deliver_at !== null && from_lane_id === lane.id;
  return from_lane_id !== null && result_of === null && outcome !== "cancelled" && !isOwnReminder;
}

export async function endHandoff(
  context: WriteContext,
  {
    id,
    to_lane_id,
    item_seq,
    source,
    result_of,
  }: Pick<HandoffRow, "id" | "to_lane_id" | "item_seq" | "source" | "result_of">,
  { by, outcome = "done" }: { by: LaneRef; outcome?: Outcome },
): Promise<void> {
  const lane = await laneById(context, to_lane_id);
  await closeItem(context, lane, item_seq, by);
  // A result keeps the outcome that it tells of.
  if (outcome !== "done" && result_of === null)
    await context.db.run(sql`UPDATE notes SET outcome = ${outcome} WHERE id = ${id}`);
  if (lane.name === OWNER_LANE) recheck(context, ownerBacklogIsFull, lane.account_id);
  if (source && outcome === "failed") review(context, sourceIsFailing, lane.account_id, source, { isNews: true });
  else if (source) recheck(context, sourceIsFailing, lane.account_id);
  if (source?.startsWith("schedule:")) recheck(context, scheduleIsHeldUp, lane.account_id);
}

/** Some agents answer with a handoff of their own on the same thread, and then close without a result. */
export function answerInThread(
  { db }: Context,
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
