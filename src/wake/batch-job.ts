import { laneById } from "../accounts/lanes.js";
import type { WriteContext } from "../core/context.js";
import type { Item, LaneRef } from "../core/events.js";
import type { Job, JobKind, Step } from "../dispatch/job.js";
import { endBatch, itemsInBatch, moveToBatch } from "../inbox/items.js";
import type { CallResult } from "../net/call-result.js";
import { spendAllowance } from "./allowance.js";
import {
  addBatch,
  type Batch,
  cancelPeriod,
  LARGEST_BATCH,
  startPeriod,
  stopGathering,
  WAKE,
  wakeForUnwoken,
} from "./batches.js";
import { catchUpNextMonth } from "./catch-up.js";
import { markFailing, markWorking } from "./failing.js";
import { findTarget, quietUntil, type Target } from "./target-rows.js";
import { WEBHOOK_DEADLINE_MS, webhookCall } from "./webhook.js";

export const wakeBatch: JobKind<Batch> = {
  name: WAKE,
  prepare,
  calls: { deadlineMs: WEBHOOK_DEADLINE_MS, record },
};

async function prepare(context: WriteContext, job: Job<Batch>): Promise<Step<Batch>> {
  const target = await findTarget(context, job.lane_id);
  if (target?.held_batch_id === job.id) {
    const quietEnd = quietUntil(context, target);
    if (quietEnd !== null) return { action: "postpone", until: quietEnd };
    await stopGathering(context, target);
  }

  const members = await itemsInBatch(context, job.id);
  const decline = async (outcome: "skipped" | "withheld", items: Item[], reason: string): Promise<Step<Batch>> => {
    await endBatch(context, job.id, { woken: false });
    if (target && job.attempts === 1) await cancelPeriod(context, target, job);
    return { action: "decline", outcome, reason, payload: batchOf(items.slice(0, LARGEST_BATCH)) };
  };
  const open = members.filter((item) => item.closed_at === null);
  if (open.length === 0) return decline("skipped", members, "Every handoff was closed before the call was due.");
  if (!target) return decline("skipped", open, "The lane's wake target was removed. The handoffs wait in its inbox.");

  const lane = await laneById(context, job.lane_id);
  const carried = open.slice(0, LARGEST_BATCH);
  if (job.attempts === 1) {
    const objection = await spendAllowance(context, lane);
    if (objection) {
      await catchUpNextMonth(context, lane);
      return decline("withheld", open, objection);
    }
    await beginCalling(context, lane, target, job, open.slice(LARGEST_BATCH));
  }
  await moveToBatch(
    context,
    members.filter((item) => item.closed_at !== null),
    null,
  );
  return {
    action: "call",
    payload: { ...batchOf(carried), target_save: target.saves },
    call: webhookCall(context, lane, target, job.id, carried),
  };
}

/** A batch's first call starts the quiet period, and what does not fit in it follows at once. */
async function beginCalling(
  context: WriteContext,
  lane: LaneRef,
  target: Target,
  job: Job,
  overflow: Item[],
): Promise<void> {
  await startPeriod(context, target, job.id);
  for (let start = 0; start < overflow.length; start += LARGEST_BATCH) {
    await addBatch(context, lane, overflow.slice(start, start + LARGEST_BATCH), context.now);
  }
}

async function record(context: WriteContext, job: Job<Batch>, { error }: CallResult): Promise<number | null> {
  if (error === null) {
    await endBatch(context, job.id, { woken: true });
    await markWorking(context, job);
    return null;
  }
  const wait = context.services.settings.wakeRetryWaits[job.failures - 1];
  if (wait !== undefined) return context.now + wait;
  await endBatch(context, job.id, { woken: false });
  // A target saved during this last attempt passed these items over, because the batch still carried them.
  const wasSavedSince = (await findTarget(context, job.lane_id))?.saves !== job.payload.target_save;
  if (wasSavedSince) await wakeForUnwoken(context, await laneById(context, job.lane_id));
  else await markFailing(context, job, error);
  return null;
}

function batchOf(items: Item[]): Batch {
  return { object_ids: items.map((item) => item.object_id) };
}
