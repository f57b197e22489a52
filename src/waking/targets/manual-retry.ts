import type { Caller } from "../../accounts/caller.js";
import { laneById } from "../../accounts/lanes.js";
import type { Input, Output } from "../../contract/operations.js";
import { isStalledIn, lockItems } from "../../inbox/items.js";
import { move } from "../../inbox/move.js";
import { type Attempt, lastAttemptOf } from "../../jobs/attempt-log.js";
import { enqueue, findJob, hurry } from "../../jobs/outbox.js";
import { conflict, notFound, type Refusal } from "../../platform/errors.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { among, sql } from "../../platform/store/sql.js";
import { type Batch, batchJob } from "./batches.js";
import { findTarget } from "./target-rows.js";
import { spendCallByHand, targetOf } from "./targets.js";

const WHY_NOT_RETRIED = {
  delivered: "This batch was delivered, and a receiver drops a repeat of its batch_id.",
  skipped: "This batch was skipped, so it has nothing left to carry.",
  withheld: "This batch was withheld. Its handoffs are woken by themselves once the allowance lets them.",
};

const RETRIED_STALLS = ["target_failing", "refused"] as const;

/** Whether a retry would lead to a call. It would not once the work has been closed, or carried by a later batch. */
export async function canRetry(context: Context, caller: Caller, attempt: Attempt<Batch>): Promise<boolean> {
  const { job_id, lane_id, outcome, payload } = attempt;
  if ((outcome !== "failed" && outcome !== "uncertain") || payload.test || payload.via === "run") return false;
  if ((await lastAttemptOf(context, caller.account.id, job_id))?.seq !== attempt.seq) return false;
  const target = await findTarget(context, lane_id);
  if (!target || target.paused_at) return false;
  const waiting = await findJob(context, job_id);
  if (waiting?.lease_id) return false;
  const isOwed = waiting
    ? sql`batch_id = ${job_id} AND state = 'due'`
    : sql`${isStalledIn({ id: lane_id }, RETRIED_STALLS)} AND state = 'stalled' AND object_id ${among(payload.object_ids)}`;
  return (await context.db.find(sql`SELECT 1 FROM items WHERE ${isOwed} LIMIT 1`)) !== undefined;
}

export async function retryWake(
  context: WriteContext,
  caller: Caller,
  { batch_id }: Input<"retryWake">,
): Promise<Output<"retryWake">> {
  const lane = await laneById(context, (await lastAttempt(context, caller, batch_id)).lane_id);
  await context.db.lock("lane", lane.id);
  // Read again under the lock: an attempt may have ended meanwhile.
  const last = await lastAttempt(context, caller, batch_id);
  if (last.payload.test) throw nothingToRetry("This was a test call. Send another test instead.");
  if (last.outcome !== "failed" && last.outcome !== "uncertain") throw nothingToRetry(WHY_NOT_RETRIED[last.outcome]);
  await targetOf(context, lane);
  spendCallByHand(context, caller);

  const waiting = await findJob(context, batch_id);
  if (waiting?.lease_id)
    throw conflict(
      "call_in_flight",
      "This batch is being called right now. Its outcome will be in the log in a moment.",
    );
  if (waiting) {
    await hurry(context, { id: batch_id });
  } else {
    const missed = await lockItems(context, lane, isStalledIn(lane, RETRIED_STALLS));
    const items = missed.filter(
      ({ state, object_id }) => state === "stalled" && last.payload.object_ids.includes(object_id),
    );
    if (items.length === 0)
      throw nothingToRetry("Each handoff of this batch has been closed, or taken by a later batch.");
    // Its retries are spent, so this is one attempt and no more.
    await enqueue(
      context,
      { ...batchJob(lane, batch_id), attempts: last.attempt, failures: last.attempt },
      context.now,
    );
    await move(context, lane, items, { type: "batched", batchId: batch_id });
  }
  return { batch_id, attempt: last.attempt + 1 };
}

async function lastAttempt(context: Context, caller: Caller, batchId: string): Promise<Attempt<Batch>> {
  const attempt = batchId.startsWith("wb_")
    ? await lastAttemptOf<Batch>(context, caller.account.id, batchId)
    : undefined;
  if (!attempt) throw notFound(`batch ${batchId} in the delivery log`);
  return attempt;
}

function nothingToRetry(message: string): Refusal {
  return conflict("nothing_to_retry", message);
}
