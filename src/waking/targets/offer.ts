import type { Item } from "../../inbox/item.js";
import { move } from "../../inbox/move.js";
import { beginOrEnqueue } from "../../jobs/outbox.js";
import type { WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { sql } from "../../platform/store/sql.js";
import { transportOf } from "../transports/index.js";
import { stepFor } from "./batch-job.js";
import { addBatch, batchJob, startPeriod } from "./batches.js";
import { findTarget, quietUntil } from "./target-rows.js";

/** These items are due. Those that the lane's target carries are put in a batch. */
export async function offerToTarget(context: WriteContext, lane: LaneRef, offered: Item[]): Promise<void> {
  const target = await findTarget(context, lane.id);
  const items = offered.filter(({ kind }) => target && transportOf(target).carries.includes(kind));
  if (!target || target.paused_at !== null || items.length === 0) return;
  if (target.held_batch_id !== null)
    return void (await move(context, lane, items, { type: "batched", batchId: target.held_batch_id }));

  const quietEnd = quietUntil(context, target);
  if (quietEnd !== null) {
    const batchId = await addBatch(context, lane, items, quietEnd);
    return context.db.run(sql`UPDATE wake_targets SET held_batch_id = ${batchId} WHERE lane_id = ${lane.id}`);
  }

  const job = batchJob(lane);
  const members = await move(context, lane, items, { type: "batched", batchId: job.id });
  // The period is begun even if the call must wait for a slot, so that what lands in between waits its turn.
  const pacing = await startPeriod(context, target, job.id);
  await beginOrEnqueue(context, job, (begun) => stepFor(context, begun, lane, pacing, members));
}
