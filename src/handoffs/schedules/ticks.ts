import { laneById } from "../../accounts/lanes.js";
import { nextRun } from "../../contract/cron.js";
import { review } from "../../inbox/alerts.js";
import type { JobKind } from "../../jobs/job.js";
import { cancelJobs, enqueue } from "../../jobs/outbox.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { DAY } from "../../platform/time.js";
import { startThread } from "../threads.js";
import { writeNote } from "../write-note.js";
import { scheduleIsHeldUp } from "./held-up.js";
import { changeSchedule, type ScheduleRow, scheduleById, unfinishedHandoff } from "./schedule-rows.js";

/**
 * A schedule that is not paused has one job. Its transaction writes the handoff and moves the time on, under the lane's lock.
 * So a crash or a full disk leaves the tick still due, and of several nodes one takes it.
 */

/** A clock that goes back further than this had the wrong date. To wait for that date again could stop a schedule for years. */
const LONGEST_SETBACK = 3 * DAY;

export const scheduleTick: JobKind<string> = {
  name: "schedule",
  async prepare(context, { account_id, payload: id }) {
    const schedule = await scheduleById(context, account_id, id);
    if (!schedule || schedule.next_at === null) return { action: "finish" };
    // The job is early if the clock has been set back.
    const isDue = schedule.next_at <= context.now;
    if (isDue) await tick(context, schedule);
    const ticked_at = isDue ? context.now : schedule.ticked_at;
    const next_at = nextTick(context, { ...schedule, ticked_at });
    await changeSchedule(context, id, { ticked_at, next_at });
    return { action: "postpone", until: next_at };
  },
};

/** It counts from now, so missed ticks do not queue up, and from the last tick if that is later, so none comes twice. */
export function nextTick({ now }: Context, schedule: Pick<ScheduleRow, "cron" | "timezone" | "ticked_at">): number {
  const last = schedule.ticked_at ?? now;
  return nextRun(schedule, last - now > LONGEST_SETBACK ? now : Math.max(last, now));
}

async function tick(context: WriteContext, schedule: ScheduleRow): Promise<void> {
  if (!(await unfinishedHandoff(context, schedule))) return sendScheduled(context, schedule);
  await changeSchedule(context, schedule.id, { skips: schedule.skips + 1 });
  review(context, scheduleIsHeldUp, schedule.account_id, schedule.id);
}

/** Each handoff starts a thread, so that the hops of one run do not count against the next. */
export async function sendScheduled(context: WriteContext, schedule: ScheduleRow): Promise<void> {
  const { id, account_id: accountId, summary, body } = schedule;
  // Before the first write, as a refusal after one would undo all that shares the transaction.
  context.db.requireRoom();
  const to = { lane: await laneById(context, schedule.lane_id), hop: 1 };
  const threadId = await startThread(context, accountId, 1);
  const note = await writeNote(context, { accountId, threadId, from: null, source: senderOf(id), to, summary, body });
  await changeSchedule(context, id, { handoff_id: note.id, skips: 0 });
  if (schedule.skips > 0) review(context, scheduleIsHeldUp, accountId, id);
}

/** Brings the job into line with a schedule that is new or has changed. */
export async function setTimer(
  context: WriteContext,
  { id, account_id, lane_id, next_at }: Pick<ScheduleRow, "id" | "account_id" | "lane_id" | "next_at">,
): Promise<void> {
  const queue = senderOf(id);
  await cancelJobs(context, queue);
  // The id names the lane, so a node that saw the job before a move cannot run it under the old lane's lock.
  const job = { id: `${queue}:${lane_id}`, kind: scheduleTick.name, queue, account_id, lane_id, payload: id };
  if (next_at !== null) await enqueue(context, job, next_at);
}

function senderOf(id: string): string {
  return `schedule:${id}`;
}
