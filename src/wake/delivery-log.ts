import type { Caller } from "../accounts/caller.js";
import { laneFilter } from "../accounts/lanes.js";
import type { Input, Output } from "../api/operations.js";
import type { WakeAttempt } from "../api/wake.js";
import { isoTime, isoTimeOrNull } from "../base/time.js";
import type { Context } from "../core/context.js";
import { type Attempt, attemptsOfAccount, attemptsOfQueue } from "../dispatch/attempt-log.js";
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
  return {
    batch_id: attempt.job_id,
    lane: attempt.lane,
    attempt: attempt.attempt,
    outcome: attempt.outcome,
    http_status: attempt.status,
    error: attempt.error,
    duration_ms: attempt.duration_ms,
    handoff_ids: attempt.payload.object_ids,
    test: attempt.payload.test === true,
    at: isoTime(attempt.at),
    next_attempt_at: isoTimeOrNull(attempt.next_attempt_at),
  };
}
