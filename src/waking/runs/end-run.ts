import type { Caller } from "../../accounts/caller.js";
import { laneById } from "../../accounts/lanes.js";
import type { Input, Output } from "../../contract/operations.js";
import { askedSince, IS_ANSWER, latestLooseAsk } from "../../inbox/asks.js";
import type { Ask, Item } from "../../inbox/item.js";
import { isGivenUp } from "../../inbox/item.js";
import { lockItems } from "../../inbox/items.js";
import { move } from "../../inbox/move.js";
import { isClaimedIn, openItemsPage } from "../../inbox/open-items.js";
import { MOST_TRIES } from "../../inbox/transitions.js";
import { watchLane } from "../../inbox/watch-lane.js";
import { logAttempt } from "../../jobs/attempt-log.js";
import type { JobKind } from "../../jobs/job.js";
import { enqueue, laneJob } from "../../jobs/outbox.js";
import { conflict } from "../../platform/errors.js";
import type { Commit, Context, WriteContext } from "../../platform/runtime/context.js";
import { transact } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { laneTopic } from "../../platform/runtime/events.js";
import { assignments, sql } from "../../platform/store/sql.js";
import { isoTimeOrNull, SECOND } from "../../platform/time.js";
import { batchJob } from "../targets/batches.js";
import type { Briefing } from "./briefing.js";
import { briefingOf } from "./briefing.js";
import { reviewBudget } from "./budgets.js";
import { recordSpent } from "./reports.js";
import { recordEnd } from "./run-rows.js";
import type { Running, Stop } from "./runner-rows.js";
import { findRunner, isRunning, RECONNECTS_WITHIN, RUN_LEASE } from "./runner-rows.js";
import { stopInForce } from "./stopping.js";
import { keepVerdict, passVerdictOn } from "./verdict.js";

type Ending = { ended: Input<"finishRun">["ended"] | "lost" | "key_revoked"; exit_code?: number | null | undefined };

export async function extendLease(context: WriteContext, lane: LaneRef): Promise<void> {
  const until = context.now + RUN_LEASE;
  await context.db.run(
    sql`UPDATE runners SET lease_until = ${until}, seen_at = ${context.now} WHERE lane_id = ${lane.id}`,
  );
  await enqueue(context, laneJob(runLease, lane, lane.id, null), until);
}

export async function renewRun(
  context: Context,
  caller: Caller,
  { id, wait }: Input<"renewRun">,
): Promise<Output<"renewRun">> {
  const { lane } = caller;
  await transact(context.services, async (writing) => {
    await lockRun(writing, lane, id);
    await extendLease(writing, lane);
  });
  let stop: Stop | null = null;
  for await (const _ of watchLane(context, caller, lane.id, wait * SECOND)) {
    const run = await findRunner(context, lane.id);
    if (!isRunning(run) || run.run_id !== id) break;
    stop = await stopInForce(context, lane, run);
    if (stop) break;
  }
  return { lease_seconds: RUN_LEASE / SECOND, stop };
}

export async function finishRun(
  context: Context,
  { lane }: Caller,
  input: Input<"finishRun">,
  commit: Commit<Output<"finishRun">>,
): Promise<Output<"finishRun">> {
  // First, so that the next run finds it in the budget.
  await recordSpent(context, lane, input.id, input.spent);
  return commit(async (writing) => endRun(writing, lane, await lockRun(writing, lane, input.id), input));
}

/** Frees the lane for the next run: when its runner has stopped renewing, and when a verdict has yet to reach a backlog. */
export const runLease: JobKind<null> = {
  name: "run_lease",
  async prepare(context, { lane_id }) {
    const runner = await findRunner(context, lane_id);
    if (isRunning(runner) && runner.lease_until > context.now) return { action: "postpone", until: runner.lease_until };
    const lane = await laneById(context, lane_id);
    if (isRunning(runner)) await endRun(context, lane, runner, { ended: "lost" });
    return (await passVerdictOn(context, lane)) ? { action: "postpone", until: context.now } : { action: "finish" };
  },
};

export async function endRunOfKey(context: WriteContext, lane: LaneRef, keyId: string): Promise<void> {
  await context.db.lock("lane", lane.id);
  const runner = await findRunner(context, lane.id);
  if (isRunning(runner) && runner.key_id === keyId) await endRun(context, lane, runner, { ended: "key_revoked" });
}

async function lockRun(context: WriteContext, lane: LaneRef, id: string): Promise<Running> {
  await context.db.lock("lane", lane.id);
  const runner = await findRunner(context, lane.id);
  if (isRunning(runner) && runner.run_id === id) return runner;
  throw conflict("run_over", "This run has ended, or its lease ran out. Another runner may have the lane now.");
}

async function endRun(
  context: WriteContext,
  lane: LaneRef,
  run: Running,
  ending: Ending,
): Promise<Output<"finishRun">> {
  const { db, now, services } = context;
  const isGone = ending.ended === "lost" || ending.ended === "key_revoked";
  const seen = isGone ? { connected_until: run.seen_at } : { seen_at: now, connected_until: now + RECONNECTS_WITHIN };
  const idle = { run_id: null, key_id: null, started_at: null, lease_until: null, briefing: null, stop: null };
  await db.run(sql`UPDATE runners SET ${assignments({ ...idle, ...seen })} WHERE lane_id = ${lane.id}`);

  const briefing = briefingOf(run);
  // The claims that it made end with it, so that the next run need not wait for them.
  const madeClaim = sql`(claim_key_id = ${run.key_id} AND claimed_at >= ${run.started_at})`;
  const left = await lockItems(context, lane, sql`${isClaimedIn(lane)} AND (run_id = ${run.run_id} OR ${madeClaim})`);
  // After a crash, only an ask that was tied to the work shows that the agent meant to leave it.
  const mayWait = ending.exit_code === 0 && (left.length > 0 || briefing.hasBacklog);
  const loose = mayWait ? askedSince(await latestLooseAsk(context, lane), run.started_at) : undefined;
  const guessFor = ({ read_at }: Item): Ask | undefined => askedSince(loose, read_at ?? 0);
  const isElsewhere = ({ claim_key_id }: Item): boolean => claim_key_id !== null && claim_key_id !== run.key_id;
  const blame = await blameFor(context, lane, run, briefing, ending);
  const failed = new Set(
    left
      .filter((item) => !item.waits_for && !guessFor(item) && !isGivenUp(item) && !isElsewhere(item))
      .filter(({ claimed_at }) => blame === "all" || (blame === "claimed" && (claimed_at ?? 0) >= run.started_at)),
  );

  const failsBacklog = briefing.hasBacklog && blame === "all";
  // A command can end by itself, with its work done, before a pause has reached it.
  const wasDone = run.stop === "paused" && ending.ended === "exited" && ending.exit_code === 0 && left.length === 0;
  const stop = wasDone ? null : ending.ended === "stopped" ? run.stop : await stopInForce(context, lane, run);
  const error = stop ? WHY_STOPPED[stop] : causeOf(ending, failed.size > 0 || (failsBacklog && !loose));
  // A lost runner's lease was the wait.
  const waits = services.settings.wakeRetryWaits.slice(0, MOST_TRIES).map((wait) => (isGone ? 0 : wait));
  const failure = error === null ? undefined : { error: `${error} See ${run.run_id}.`, waits };
  const moved = await move(context, lane, left, (item) => ({
    type: "run_ended",
    keepsClaim: isElsewhere(item),
    guess: guessFor(item),
    failure: failed.has(item) ? failure : undefined,
  }));
  if (failsBacklog || (briefing.hasBacklog && loose)) {
    await keepVerdict(context, lane, {
      startedAt: run.started_at,
      endedAt: now,
      after: 0,
      lastSeq: briefing.lastSeq,
      judged: left.map(({ seq }) => seq),
      loose,
      failure: failsBacklog ? failure : undefined,
    });
    await enqueue(context, laneJob(runLease, lane, lane.id, null), now);
  }
  // A runner that stands by must hear of the end, also if none of the run's own work has become due.
  db.signal(laneTopic(lane.id));
  const retries = moved.filter(({ reason }) => reason === "run_failed");
  const nextAt = retries.reduce<number | null>(
    (earliest, { state, deadline }) =>
      Math.min(earliest ?? Number.POSITIVE_INFINITY, (state === "later" && deadline) || now),
    null,
  );

  const exit_code = ending.exit_code ?? null;
  const status = stop || isCutShort(ending) ? "stopped" : error === null ? "succeeded" : "failed";
  await recordEnd(context, lane, run.run_id, { at: run.started_at, status, exit_code, error });
  await reviewBudget(context, lane);
  const { batch, attempt } = briefing;
  await logAttempt(
    context,
    { ...batchJob(lane, run.run_id), payload: batch, attempts: attempt, failures: 0 },
    {
      outcome: stop ? "skipped" : error === null ? "delivered" : "failed",
      error,
      status: exit_code,
      at: run.started_at,
      duration_ms: isGone ? null : Math.max(0, now - run.started_at),
      next_attempt_at: nextAt,
    },
  );
  return { error, next_attempt_at: isoTimeOrNull(nextAt) };
}

/** Which of the work that a run left open it has failed at. The rest is simply due again. */
async function blameFor(
  { db }: Context,
  lane: LaneRef,
  run: Running,
  { lastSeq, hasBacklog }: Briefing,
  ending: Ending,
): Promise<"none" | "claimed" | "all"> {
  // Also after a pause that was taken back, during which its agent may have been turned away.
  if (run.stop || isCutShort(ending)) return "none";
  // It was waiting, and the answer came before the run had ended. That answer's own run takes it up.
  for (const kind of ending.exit_code === 0 ? (["handoff", "decision"] as const) : []) {
    const unseen = openItemsPage(
      lane,
      kind,
      { limit: 0, cursor: String(lastSeq) },
      sql`state = 'due' AND ${IS_ANSWER}`,
    );
    if (await db.find(sql`SELECT 1 ${unseen}`)) return "none";
  }
  // A run that is working through a long backlog has not failed at what it did not get to. It may start at either end.
  const madeProgress = await db.find(sql`
    SELECT 1 FROM items WHERE lane_id = ${lane.id} AND closed_at >= ${run.started_at}
    AND (run_id = ${run.run_id} OR seq + 0 <= ${hasBacklog ? lastSeq : 0}) ORDER BY closed_at LIMIT 1`);
  return madeProgress ? "claimed" : "all";
}

function isCutShort({ ended }: Ending): boolean {
  return ended === "stopped" || ended === "key_revoked";
}

const WHY_STOPPED: Record<Stop, string> = {
  paused: "The owner paused the lane.",
  cancelled: "Its work was cancelled or taken away, and it had no other.",
};

function causeOf({ ended, exit_code }: Ending, leftOpen: boolean): string | null {
  if (ended === "lost") return "The server heard no more from the runner, and the run's lease ran out.";
  if (ended === "key_revoked") return "The runner's key was revoked in the middle of the run.";
  if (ended === "stopped") return "The runner was stopped in the middle of the run.";
  if (ended === "timed_out") return "The command reached its time limit, and was stopped.";
  if (ended === "not_started") return "The command could not be started.";
  if (exit_code !== 0) return `The command exited with ${exit_code ?? "no code"}.`;
  return leftOpen ? "The command exited with 0, but left work open." : null;
}
