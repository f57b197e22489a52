import type { Caller } from "../../accounts/caller.js";
import { OWNER_LANE } from "../../accounts/caller.js";
import { laneById, laneNamed } from "../../accounts/lanes.js";
import type { Input, Output } from "../../contract/operations.js";
import type { Alert } from "../../inbox/alerts.js";
import { review } from "../../inbox/alerts.js";
import { timeInWords } from "../../inbox/wording.js";
import type { JobKind } from "../../jobs/job.js";
import { enqueue, laneJob } from "../../jobs/outbox.js";
import { invalid } from "../../platform/errors.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { laneTopic } from "../../platform/runtime/events.js";
import { pageAlong } from "../../platform/store/paging.js";
import { row, sql } from "../../platform/store/sql.js";
import { DAY } from "../../platform/time.js";
import type { RunRow } from "./run-rows.js";
import { RUN_COLUMNS } from "./run-rows.js";
import { currentDay, toMicroUsd, toUsd } from "./spending.js";

/** Past its daily budget a lane starts no run. Its work stays due, so it uses up no try and needs nothing to free it. */

interface Budget {
  micro_usd: number | null;
  tokens: number | null;
  set_at: number;
}

export interface OverBudget {
  until: number;
  /** A sentence without its full stop. */
  why: string;
}

/** How far back we look for a run that shows what the lane's command reports. */
const RUNS_LOOKED_AT = 20;

export async function setBudget(
  context: WriteContext,
  caller: Caller,
  input: Input<"setBudget">,
): Promise<Output<"setBudget">> {
  const { db, now } = context;
  const lane = await laneNamed(context, caller.account.id, input.lane);
  if (lane.name === OWNER_LANE) throw invalid(`lane must not be "${OWNER_LANE}", which has no runs.`);
  const limits = { micro_usd: toMicroUsd(input.usd), tokens: input.tokens ?? null };
  await db.lock("lane", lane.id);
  await db.run(sql`DELETE FROM budgets WHERE lane_id = ${lane.id}`);
  if (limits.micro_usd !== null || limits.tokens !== null)
    await db.run(sql`INSERT INTO budgets ${row({ lane_id: lane.id, set_at: now, ...limits })}`);
  await reviewAlerts(context, lane);
  db.signal(laneTopic(lane.id));
  return viewBudget(context, lane);
}

export async function viewBudget(context: Context, lane: LaneRef): Promise<Output<"setBudget">> {
  const budget = await budgetOf(context, lane);
  return {
    lane: lane.name,
    usd: toUsd(budget?.micro_usd ?? null),
    tokens: budget?.tokens ?? null,
    is_spent: (await overBudget(context, lane)) !== undefined,
    warning: (await whyUnmeasured(context, lane)) ?? null,
  };
}

function budgetOf({ db }: Context, lane: LaneRef): Promise<Budget | undefined> {
  return db.find(sql`SELECT * FROM budgets WHERE lane_id = ${lane.id}`);
}

/** Undefined while the lane may start runs. */
export async function overBudget(context: Context, lane: LaneRef): Promise<OverBudget | undefined> {
  const budget = await budgetOf(context, lane);
  if (!budget) return undefined;
  const { micro_usd, tokens } = budget;
  const day = await currentDay(context, lane);
  const outOfDollars = micro_usd !== null && (day.micro_usd ?? 0) >= micro_usd;
  const outOfTokens = tokens !== null && (day.input_tokens ?? 0) + (day.output_tokens ?? 0) >= tokens;
  if (!outOfDollars && !outOfTokens) return undefined;
  const until = day.at + DAY;
  if (micro_usd === 0 || tokens === 0)
    return { until, why: `${lane.name} has a daily budget of 0, so no run starts until the owner raises it` };
  const amount = outOfDollars ? inDollars(micro_usd) : `${tokens?.toLocaleString("en-US")} tokens`;
  return {
    until,
    why: `${lane.name} has spent its daily budget of ${amount}, so no run starts until ${timeInWords(until)}, unless the owner raises it`,
  };
}

function inDollars(microUsd: number): string {
  return `$${toUsd(microUsd)?.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 6 })}`;
}

/** A budget holds nothing back if the lane's command reports none of what it limits. */
async function whyUnmeasured(context: Context, lane: LaneRef): Promise<string | undefined> {
  const budget = await budgetOf(context, lane);
  if (!budget) return undefined;
  const latest = pageAlong(
    { table: "runs", index: "runs_by_lane", key: ["lane_id", lane.id] },
    { limit: RUNS_LOOKED_AT },
  );
  const hasTokens = (run: RunRow): boolean => run.input_tokens !== null || run.output_tokens !== null;
  const hasDollars = (run: RunRow): boolean => run.micro_usd !== null;
  // A host that is cut short may not get to its figures. And the runner may have been changed along with the budget.
  const run = (await context.db.all<RunRow>(sql`SELECT ${RUN_COLUMNS} ${latest}`))
    .filter(({ exit_code, status }) => exit_code === 0 && status !== "stopped")
    .find((each) => hasTokens(each) || hasDollars(each) || each.at >= budget.set_at);
  if (!run || (budget.micro_usd !== null && hasDollars(run)) || (budget.tokens !== null && hasTokens(run)))
    return undefined;
  const advice = hasTokens(run)
    ? "tokens and no cost. Give the lane a budget in tokens"
    : hasDollars(run)
      ? "a cost and no tokens. Give the lane a budget in dollars"
      : "neither a cost nor tokens. Run an agent host that reports them, or remove the budget and limit the runs with --max-per-hour";
  return `The budget of ${lane.name} holds nothing back, because ${run.id} reported ${advice}.`;
}

/** Call it when a lane has spent more, or a run of it has ended. */
export async function reviewBudget(context: WriteContext, lane: LaneRef): Promise<void> {
  if (await budgetOf(context, lane)) await reviewAlerts(context, lane);
}

async function reviewAlerts(context: WriteContext, lane: LaneRef): Promise<void> {
  review(context, budgetIsSpent, lane.account_id, lane.id);
  review(context, budgetIsUnmeasured, lane.account_id, lane.id);
  const over = await overBudget(context, lane);
  if (over) await enqueue(context, laneJob(budgetRenewal, lane, lane.id, null), over.until);
}

/** Closes the alert as the day ends. A runner that waits has its own timer for that. */
export const budgetRenewal: JobKind<null> = {
  name: "budget_renewal",
  async prepare(context, { lane_id }) {
    const lane = await laneById(context, lane_id);
    review(context, budgetIsSpent, lane.account_id, lane.id);
    const over = await overBudget(context, lane);
    return over ? { action: "postpone", until: over.until } : { action: "finish" };
  },
};

export const budgetIsSpent: Alert = {
  name: "over-budget",
  async check(context, _accountId, laneId) {
    const lane = await laneById(context, Number(laneId));
    const over = await overBudget(context, lane);
    return (
      over && {
        summary: `The lane "${lane.name}" has spent its daily budget`,
        body: `${over.why}.\n\nIts work waits, and none is lost. This note closes by itself when runs go on.`,
        link: `/lanes/${lane.name}`,
      }
    );
  },
};

export const budgetIsUnmeasured: Alert = {
  name: "budget-unmeasured",
  async check(context, _accountId, laneId) {
    const lane = await laneById(context, Number(laneId));
    const why = await whyUnmeasured(context, lane);
    if (!why) return undefined;
    return {
      summary: `The budget of the lane "${lane.name}" cannot limit its runs`,
      body: `${why}\n\nThis note closes by itself when that is over.`,
      link: `/lanes/${lane.name}`,
    };
  },
};
