import { laneById } from "../../accounts/lanes.js";
import type { Item } from "../../inbox/item.js";
import { move } from "../../inbox/move.js";
import { expectRead } from "../../inbox/reading.js";
import type { Happening } from "../../inbox/transitions.js";
import type { Job, JobKind, Step } from "../../jobs/job.js";
import type { CallResult } from "../../platform/net/call-result.js";
import type { WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { sql } from "../../platform/store/sql.js";
import type { Flag } from "../../platform/store/store.js";
import { DAY, HOUR, SECOND } from "../../platform/time.js";
import { transportOf } from "../transports/index.js";
import { spendAllowance } from "./allowance.js";
import type { Batch } from "./batches.js";
import {
  addBatch,
  batchOf,
  cancelPeriod,
  LARGEST_BATCH,
  membersOf,
  startPeriod,
  stopGathering,
  WAKE,
  wakeQueue,
} from "./batches.js";
import { callTarget } from "./call-target.js";
import { markFailing, markWorking } from "./health.js";
import { allThatWaits, doubtAbout } from "./host-rules.js";
import type { Target } from "./target-rows.js";
import { findTarget, quietUntil } from "./target-rows.js";

/** Bounds on how long a receiver can make a retry wait. */
const SHORTEST_PAUSE = SECOND;
export const LONGEST_PAUSE = HOUR;

export const wakeBatch: JobKind<Batch> = { name: WAKE, prepare, calls: { record } };

async function prepare(context: WriteContext, job: Job<Batch>): Promise<Step<Batch>> {
  const target = await findTarget(context, job.lane_id);
  const lane = target ? laneOfTarget(job, target) : await laneById(context, job.lane_id);
  return stepFor(context, job, lane, target, await membersOf(context, lane, job.id));
}

export async function stepFor(
  context: WriteContext,
  job: Job<Batch>,
  lane: LaneRef,
  target: Target | undefined,
  members: Item[],
): Promise<Step<Batch>> {
  // Resuming hurries it.
  if (target?.paused_at) return { action: "postpone", until: context.now + DAY };
  const isGathering = target?.held_batch_id === job.id;
  const notBefore = Math.max((isGathering && quietUntil(context, target)) || 0, target?.slow_until ?? 0);
  if (notBefore > context.now) return { action: "postpone", until: notBefore };
  if (isGathering) await stopGathering(context, target);

  const owed = members.filter(
    ({ state, kind }) => state === "due" && target && transportOf(target).carries.includes(kind),
  );

  /** Ends the batch without a call. */
  async function decline(outcome: "skipped" | "withheld", reason: string, happening: Happening): Promise<Step<Batch>> {
    await move(context, lane, members, (item) =>
      happening.type === "blocked" && !owed.includes(item) ? { type: "dropped" } : happening,
    );
    if (target && job.attempts === 1) await cancelPeriod(context, target, job);
    // A batch whose work another took up before its first call has nothing to tell.
    if (members.length === 0 && job.attempts === 1) return { action: "finish" };
    return { action: "decline", outcome, reason, payload: batchOf(owed.length > 0 ? owed : members, target) };
  }

  const host = target && transportOf(target).host;
  const doubt = host && (await doubtAbout(context, host, job, members));
  if (doubt === "started") {
    const reason = "The lane has read its inbox since the last call, so a repeat would start a second run.";
    return decline("skipped", reason, { type: "called" });
  }
  if (!target || owed.length === 0) return decline("skipped", whyNoCall(members, target), { type: "dropped" });
  if (doubt) return { action: "postpone", until: doubt };

  if (job.attempts === 1) {
    const objection = await spendAllowance(context, lane, target);
    if (objection) return decline("withheld", objection, { type: "blocked", stall: "no_allowance", detail: objection });
    await startPeriod(context, target, job.id);
  }
  await move(
    context,
    lane,
    members.filter((item) => !owed.includes(item)),
    { type: "dropped" },
  );
  const carried = host ? await allThatWaits(context, lane, job) : await firstOf(context, lane, owed);
  return {
    action: "call",
    payload: { edition: target.edition, ...batchOf(carried, target) },
    call: () => callTarget(context.services, target, job.id, carried),
  };
}

function laneOfTarget({ lane_id, account_id }: Job, { lane }: { lane: string }): LaneRef {
  return { id: lane_id, account_id, name: lane };
}

function whyNoCall(members: Item[], target: Target | undefined): string {
  if (members.length === 0) return "Its work has moved on to a later call, a run or a wait.";
  if (members.every(({ state }) => state === "closed")) return "Every handoff was closed before the call was due.";
  if (!target) return "The lane's wake target was removed. The work waits in its inbox.";
  if (members.some(({ state }) => state === "due")) return "The target is now of a kind that does not carry this work.";
  return "The lane took up the work before the call was due.";
}

/** What does not fit in one call follows at once. */
async function firstOf(context: WriteContext, lane: LaneRef, owed: Item[]): Promise<Item[]> {
  for (let start = LARGEST_BATCH; start < owed.length; start += LARGEST_BATCH)
    await addBatch(context, lane, owed.slice(start, start + LARGEST_BATCH), context.now);
  return owed.slice(0, LARGEST_BATCH);
}

/** One statement for all that the end of a call needs to know of its lane, because every wake asks it. */
function standingOf(
  { db }: WriteContext,
  laneId: number,
): Promise<LaneRef & { edition: number | null; is_failing: Flag | null; unread_since: number | null }> {
  return db.one(sql`
    SELECT id, account_id, name, unread_since,
      (SELECT edition FROM wake_targets WHERE lane_id = lanes.id) AS edition,
      (SELECT 1 FROM outages WHERE endpoint_id = ${wakeQueue(laneId)}) AS is_failing
    FROM lanes WHERE id = ${laneId}`);
}

async function record(context: WriteContext, job: Job<Batch>, result: CallResult): Promise<number | null> {
  const { db, now, services } = context;
  const { error, waitMs, throttled } = result;
  const { edition, is_failing, unread_since, ...lane } = await standingOf(context, job.lane_id);
  // The answer of a target that has since been replaced says nothing about the new one.
  const isPresentTarget = edition === job.payload.edition;
  if (error === null) {
    await move(context, lane, await membersOf(context, lane, job.id), { type: "called" });
    if (isPresentTarget && is_failing) await markWorking(context, lane);
    if (unread_since === null) await expectRead(context, lane);
    return null;
  }

  const waits = services.settings.wakeRetryWaits;
  const isGivenUp = job.failures > waits.length;
  const askedFor = waitMs === undefined ? 0 : now + Math.min(Math.max(waitMs, SHORTEST_PAUSE), LONGEST_PAUSE);
  if (isPresentTarget && throttled)
    await db.run(sql`UPDATE wake_targets SET slow_until = ${askedFor} WHERE lane_id = ${lane.id}`);
  if (isPresentTarget && (isGivenUp || !throttled)) await markFailing(context, lane, error, isGivenUp);
  if (!isGivenUp) return throttled ? askedFor : Math.max(askedFor, now + (waits[job.failures - 1] ?? 0));

  const ending: Happening = isPresentTarget
    ? { type: "blocked", stall: "target_failing", detail: error }
    : { type: "dropped" };
  await move(context, lane, await membersOf(context, lane, job.id), ending);
  return null;
}
