import type { Caller } from "../../accounts/caller.js";
import { confirm } from "../../accounts/caller.js";
import { laneFilter } from "../../accounts/lanes.js";
import type { Input, Output } from "../../contract/operations.js";
import type { Explanation } from "../../contract/work.js";
import { asClause, timeInWords } from "../../inbox/wording.js";
import type { Context } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { laneTopic } from "../../platform/runtime/events.js";
import { watch } from "../../platform/runtime/watch.js";
import type { Walk } from "../../platform/store/paging.js";
import { pageAlong, toPage } from "../../platform/store/paging.js";
import { sql } from "../../platform/store/sql.js";
import { DAY, isoTime, SECOND, startOfDay } from "../../platform/time.js";
import { viewBudget } from "./budgets.js";
import { readAfter } from "./output-tail.js";
import type { RunRow } from "./run-rows.js";
import { outputTopic, RUN_COLUMNS, runInReach, viewRun } from "./run-rows.js";
import type { Day } from "./spending.js";
import { viewSpent } from "./spending.js";

export async function listRuns(
  context: Context,
  caller: Caller,
  input: Input<"listRuns">,
): Promise<Output<"listRuns">> {
  const lane = await laneFilter(context, caller, input.lane);
  const walk: Walk = lane
    ? { table: "runs", index: "runs_by_lane", key: ["lane_id", lane.id] }
    : { table: "runs", index: "runs_by_account", key: ["account_id", caller.account.id] };
  const runs = caller.isGrant ? [] : await context.db.all<RunRow>(sql`SELECT ${RUN_COLUMNS} ${pageAlong(walk, input)}`);
  return toPage(runs, input, viewRun);
}

export async function getRun(
  context: Context,
  caller: Caller,
  { id, after, wait }: Input<"getRun">,
): Promise<Output<"getRun">> {
  let run = await runInReach(context, caller, id);
  const hasNews = (): boolean => run.printed > after || run.ended_at !== null;
  if (wait > 0 && !hasNews()) {
    const topics = [outputTopic(run.lane_id), laneTopic(caller.lane.id)];
    // A change to the caller's key is signalled on its own lane, and ends the wait with a refusal.
    for await (const _ of watch(context, topics, wait * SECOND)) {
      await confirm(context, caller);
      run = await runInReach(context, caller, id);
      if (hasNews()) break;
    }
  }
  return { ...viewRun(run), ...readAfter(run, after) };
}

/** It never quotes the output, which is a stranger's text. */
export async function explainRun(context: Context, caller: Caller, id: string): Promise<Explanation> {
  const { lane, status, at, ended_at, error } = await runInReach(context, caller, id);
  const ended = timeInWords(ended_at);
  const reasons: Record<RunRow["status"], Pick<Explanation, "state" | "why">> = {
    running: { state: "running", why: `This run of ${lane} has been under way since ${timeInWords(at)}.` },
    succeeded: { state: "closed", why: `This run of ${lane} ended well at ${ended}.` },
    stopped: { state: "closed", why: `This run of ${lane} was stopped at ${ended}: ${asClause(error)}.` },
    failed: { state: "runs_failing", why: `This run of ${lane} failed at ${ended}: ${asClause(error)}.` },
  };
  return { id, ...reasons[status], timeline: null };
}

export async function getSpending(
  context: Context,
  caller: Caller,
  input: Input<"getSpending">,
): Promise<Output<"getSpending">> {
  const { db, now } = context;
  const only = await laneFilter(context, caller, input.lane);
  const whose = only ? sql`lanes.id = ${only.id}` : sql`lanes.account_id = ${caller.account.id}`;
  const days = await db.all<Day & { lane: string }>(sql`
    SELECT spending.*, lanes.name AS lane FROM lanes JOIN spending ON spending.lane_id = lanes.id
    WHERE ${whose} AND at > ${startOfDay(now) - input.days * DAY} ORDER BY at DESC, lanes.id`);
  const limited = await db.all<LaneRef>(
    sql`SELECT id, account_id, name FROM lanes JOIN budgets ON lane_id = lanes.id WHERE ${whose} ORDER BY id`,
  );
  return {
    days: days.map((day) => ({ day: isoTime(day.at).slice(0, 10), lane: day.lane, runs: day.runs, ...viewSpent(day) })),
    budgets: await Promise.all(limited.map((lane) => viewBudget(context, lane))),
  };
}
