import { hostname } from "node:os";
import type { Caller } from "../../accounts/caller.js";
import type { Input, Output } from "../../contract/operations.js";
import type { Run } from "../../contract/runs.js";
import type { Stall } from "../../inbox/item.js";
import { BLOCKED, GIVEN_UP } from "../../inbox/item.js";
import { move } from "../../inbox/move.js";
import { isPaused } from "../../inbox/pause.js";
import { watchLane } from "../../inbox/watch-lane.js";
import { Refusal } from "../../platform/errors.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { readContext, transact } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { assignments, sql } from "../../platform/store/sql.js";
import { HOUR, isoTimeOrNull, SECOND } from "../../platform/time.js";
import { brief, briefingOf, itemsThatWantRun } from "./briefing.js";
import { overBudget } from "./budgets.js";
import { extendLease } from "./end-run.js";
import { connect, setConnected } from "./presence.js";
import { findRun, recordStart } from "./run-rows.js";
import type { RunnerRow } from "./runner-rows.js";
import { findRunner, isRunning, RECONNECTS_WITHIN, RUN_LEASE } from "./runner-rows.js";
import { addToDay } from "./spending.js";

/** The server decides when a lane's command runs, so that the rules hold across runners and their restarts. */

type Asking = Input<"startRun">;

/** Work without an allowance would stall again at once, so a run takes it as it is. */
const ENDED_BY_CATCHING_UP = [...BLOCKED, ...GIVEN_UP].filter(
  (stall) => stall !== "no_allowance" && stall !== "paused",
);
/** A lane that does not read what it is called for is still not listening. */
const ENDED_BY_A_RUNNER: Stall[] = ["target_failing", "unreached"];

/** Waits for work, and then gives the lane to this runner alone. */
export async function startRun(context: Context, caller: Caller, input: Asking): Promise<Output<"startRun">> {
  if (caller.isOwner)
    throw new Refusal(
      403,
      "lane_key_required",
      "A runner hands its key to the command, so it must not be an owner key. Use a lane's key.",
    );
  const { services } = context;
  const { lane } = caller;
  const endsAt = context.now + input.wait * SECOND;
  // Whoever starts a runner may have mended the command.
  const stalls = input.catch_up ? ENDED_BY_CATCHING_UP : ENDED_BY_A_RUNNER;
  await connect(services, lane, endsAt + RECONNECTS_WITHIN, stalls);
  const run = await waitForRun(context, caller, input, endsAt);
  if (context.hangUp?.().aborted) await transact(services, (writing) => setConnected(writing, lane, writing.now));
  return {
    run,
    ...(run
      ? { capped_until: null, over_budget_until: null }
      : await whatHoldsBack(readContext(services), lane, input)),
    paused: !run && (await isPaused(readContext(services), lane)),
    runs_as_server: [0, process.getuid?.()].some((uid) => input.user === `${uid}@${hostname()}`),
  };
}

async function waitForRun(context: Context, caller: Caller, input: Asking, endsAt: number): Promise<Run | null> {
  const { services } = context;
  // Each round listens until the time that was the next to matter when it began.
  for (let until = endsAt; !context.hangUp?.().aborted; ) {
    const round = until;
    for await (const _ of watchLane(context, caller, caller.lane.id, round - services.clock.now())) {
      const dueAt = await nextRunAt(readContext(services), caller.lane, input);
      const run =
        dueAt <= services.clock.now() && (await transact(services, (writing) => begin(writing, caller, input)));
      if (run) return run;
      until = Math.min(endsAt, dueAt);
      if (until !== round) break;
    }
    if (services.clock.now() >= endsAt) break;
  }
  return null;
}

/** Infinity if only some event can lead to a run. */
async function nextRunAt(context: Context, lane: LaneRef, input: Asking): Promise<number> {
  const runner = (await findRunner(context, lane.id)) as RunnerRow;
  if (isRunning(runner)) {
    const askedAs = (await findRun(context, lane, runner.run_id))?.asked_as ?? runner.run_id;
    return askedAs === input.id ? 0 : Number.POSITIVE_INFINITY;
  }
  const at = await workIsDueAt(context, lane, runner, input);
  return Number.isFinite(at) ? Math.max(at, (await overBudget(context, lane))?.until ?? 0) : at;
}

/** Whatever the budget says. */
async function workIsDueAt(
  context: Context,
  lane: LaneRef,
  runner: RunnerRow,
  { max_per_hour }: Asking,
): Promise<number> {
  const hasWork =
    !isRunning(runner) &&
    runner.verdict === null &&
    !(await isPaused(context, lane)) &&
    (await itemsThatWantRun(context, lane, 1)).length > 0;
  return hasWork ? (capEndsAt(JSON.parse(runner.recent_starts), max_per_hour) ?? 0) : Number.POSITIVE_INFINITY;
}

async function whatHoldsBack(
  context: Context,
  lane: LaneRef,
  input: Asking,
): Promise<Pick<Output<"startRun">, "capped_until" | "over_budget_until">> {
  const at = await workIsDueAt(context, lane, (await findRunner(context, lane.id)) as RunnerRow, input);
  return {
    capped_until: isoTimeOrNull(at > context.now && Number.isFinite(at) ? at : null),
    over_budget_until: isoTimeOrNull((await overBudget(context, lane))?.until ?? null),
  };
}

function capEndsAt(starts: number[], mostPerHour: number): number | null {
  const oldest = starts.at(-mostPerHour);
  return oldest === undefined ? null : oldest + HOUR;
}

async function begin(context: WriteContext, { lane, keyId }: Caller, input: Asking): Promise<Run | undefined> {
  const { db, now } = context;
  await db.lock("lane", lane.id);
  if ((await nextRunAt(context, lane, input)) > now) return undefined;
  const runner = (await findRunner(context, lane.id)) as RunnerRow;
  await extendLease(context, lane);
  const run = { lane: lane.name, lease_seconds: RUN_LEASE / SECOND };
  // The answer that told this runner of its run was lost.
  if (isRunning(runner)) return { id: runner.run_id, ...run, work: briefingOf(runner).work };

  const { briefing, taken } = await brief(context, lane);
  const id = await recordStart(context, lane, input.id, briefing);
  await addToDay(context, lane, { runs: 1 });
  const starts: number[] = [...JSON.parse(runner.recent_starts).filter((at: number) => at > now - HOUR), now];
  const started = {
    run_id: id,
    key_id: keyId,
    started_at: now,
    briefing: JSON.stringify(briefing),
    recent_starts: JSON.stringify(starts),
    max_per_hour: input.max_per_hour,
    capped_until: capEndsAt(starts, input.max_per_hour),
  };
  await db.run(sql`UPDATE runners SET ${assignments(started)} WHERE lane_id = ${lane.id}`);
  await move(context, lane, taken, { type: "run_started", runId: id });
  return { id, ...run, work: briefing.work };
}
