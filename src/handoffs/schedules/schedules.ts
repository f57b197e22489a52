import type { Caller } from "../../accounts/caller.js";
import { spendDailyCap } from "../../accounts/daily-cap.js";
import { laneNamed, lockLanes } from "../../accounts/lanes.js";
import type { Input, Output } from "../../contract/operations.js";
import type { Schedule } from "../../contract/schedules.js";
import { recheck, review } from "../../inbox/alerts.js";
import { conflict, notFound } from "../../platform/errors.js";
import { newId } from "../../platform/ids.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { oldestFirst, toAwaitedPage } from "../../platform/store/paging.js";
import { row, sql } from "../../platform/store/sql.js";
import { sourceIsFailing } from "../failing-sources.js";
import { scheduleIsHeldUp } from "./held-up.js";
import {
  changeSchedule,
  SCHEDULES,
  type ScheduleRow,
  scheduleById,
  unfinishedHandoff,
  viewSchedule,
} from "./schedule-rows.js";
import { nextTick, sendScheduled, setTimer } from "./ticks.js";

/** What the owner does with schedules. */

const MOST_SCHEDULES = 100;

export async function createSchedule(
  context: WriteContext,
  caller: Caller,
  { to, summary, body, cron, timezone, paused }: Input<"createSchedule">,
): Promise<Schedule> {
  const { db, now } = context;
  const account_id = caller.account.id;
  const lane = await laneNamed(context, account_id, to);
  await takeTurn(context, caller);
  if ((await db.count(sql`FROM schedules WHERE account_id = ${account_id}`)) >= MOST_SCHEDULES)
    throw conflict("limit_reached", `An account can have ${MOST_SCHEDULES} schedules. Delete one first.`);

  const next_at = paused ? null : nextTick(context, { cron, timezone, ticked_at: null });
  const place = { id: newId("sch"), account_id, lane_id: lane.id, next_at };
  await db.run(
    sql`INSERT INTO schedules ${row({ ...place, summary, body: body ?? "", cron, timezone, created_at: now })}`,
  );
  await setTimer(context, place);
  return getSchedule(context, caller, place);
}

export async function listSchedules(
  context: Context,
  { account }: Caller,
  page: Input<"listSchedules">,
): Promise<Output<"listSchedules">> {
  const schedules = await context.db.all<ScheduleRow>(
    sql`${SCHEDULES} WHERE account_id = ${account.id} ${oldestFirst(sql`seq`, page)}`,
  );
  return toAwaitedPage(schedules, page, (schedule) => viewSchedule(context, schedule));
}

export async function getSchedule(context: Context, caller: Caller, { id }: Input<"getSchedule">): Promise<Schedule> {
  return viewSchedule(context, await findSchedule(context, caller, id));
}

export async function updateSchedule(
  context: WriteContext,
  caller: Caller,
  input: Input<"updateSchedule">,
): Promise<Schedule> {
  const newLane = input.to ? await laneNamed(context, caller.account.id, input.to) : undefined;
  const before = await lockSchedule(context, caller, input.id, newLane?.id);
  const { summary = before.summary, body = before.body, cron = before.cron, timezone = before.timezone } = input;
  const isPaused = input.paused ?? before.next_at === null;
  // A tick that is due just now outlives a change of words. New times, and a resumed schedule, count from now.
  const kept = cron === before.cron && timezone === before.timezone ? before.next_at : null;
  const next_at = isPaused ? null : (kept ?? nextTick(context, { cron, timezone, ticked_at: before.ticked_at }));
  const changes = { lane_id: newLane?.id ?? before.lane_id, summary, body: body ?? "", cron, timezone, next_at };
  await changeSchedule(context, before.id, changes);
  await setTimer(context, { ...before, ...changes });
  if (before.skips > 0) review(context, scheduleIsHeldUp, before.account_id, before.id);
  return getSchedule(context, caller, before);
}

export async function runSchedule(
  context: WriteContext,
  caller: Caller,
  { id }: Input<"runSchedule">,
): Promise<Schedule> {
  const schedule = await lockSchedule(context, caller, id);
  const unfinished = await unfinishedHandoff(context, schedule);
  if (unfinished)
    throw conflict(
      "still_open",
      `This schedule's last handoff, ${unfinished.id}, has not been closed. Close it first.`,
    );
  await spendDailyCap(context, caller);
  await sendScheduled(context, schedule);
  return getSchedule(context, caller, schedule);
}

export async function deleteSchedule(
  context: WriteContext,
  caller: Caller,
  { id }: Input<"deleteSchedule">,
): Promise<Output<"deleteSchedule">> {
  const schedule = await lockSchedule(context, caller, id);
  await context.db.run(sql`DELETE FROM schedules WHERE id = ${id}`);
  await setTimer(context, { ...schedule, next_at: null });
  if (schedule.skips > 0) review(context, scheduleIsHeldUp, schedule.account_id, id);
  recheck(context, sourceIsFailing, schedule.account_id);
  return { deleted: true };
}

async function findSchedule(context: Context, { account }: Caller, id: string): Promise<ScheduleRow> {
  const schedule = await scheduleById(context, account.id, id);
  if (!schedule) throw notFound(`schedule ${id}`, "List the schedules to see their ids.");
  return schedule;
}

/** An account's changes take turns. That keeps the count exact, and a schedule in its lane while we wait for that lane. */
function takeTurn({ db }: WriteContext, { account }: Caller): Promise<void> {
  return db.lock("keys", account.id);
}

async function lockSchedule(
  context: WriteContext,
  caller: Caller,
  id: string,
  newLaneId?: number,
): Promise<ScheduleRow> {
  await takeTurn(context, caller);
  const { lane_id } = await findSchedule(context, caller, id);
  await lockLanes(context, [lane_id, newLaneId ?? lane_id]);
  // It may have ticked while we waited.
  return findSchedule(context, caller, id);
}
