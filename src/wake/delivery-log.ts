import type { Caller } from "../accounts/caller.js";
import { laneFilter } from "../accounts/lanes.js";
import type { Input, Output } from "../api/operations.js";
import type { WakeAttempt } from "../api/wake.js";
import type { Context } from "../core/context.js";
import { type Attempt, attemptsOfAccount, attemptsOfQueue, viewReport } from "../dispatch/attempt-log.js";
import { toPage } from "../store/paging.js";
import { type Batch, WAKE, wakeQueue } from "./batches.js";

export async function listWakes(
  context: Context,
  caller: Caller,
  input: Input<"listWakes">,
): Promise<Output<"listWakes">> {
  const lane = await laneFilter(context, caller, input.lane);
  const attempts = lane
    ? await attemptsOfQueue<Batch>(context, wakeQueue(lane.id), input)
    : await attemptsOfAccount<Batch>(context, caller.account.id, WAKE, input);
  return toPage(attempts, input, viewAttempt);
}

export function viewAttempt(attempt: Attempt<Batch>): WakeAttempt {
  const { job_id, lane, payload } = attempt;
  return {
    batch_id: job_id,
    lane,
    ...viewReport(attempt),
    handoff_ids: payload.object_ids,
    test: payload.test === true,
  };
}
