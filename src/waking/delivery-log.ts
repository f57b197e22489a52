import type { Caller } from "../accounts/caller.js";
import { laneFilter } from "../accounts/lanes.js";
import type { AttemptView } from "../contract/fields.js";
import type { ItemKind } from "../contract/item-kinds.js";
import { kindOfId } from "../contract/item-kinds.js";
import type { Input, Output } from "../contract/operations.js";
import type { WakeAttempt } from "../contract/wake.js";
import { type Attempt, attemptsOfAccount, attemptsOfQueue, viewReport } from "../jobs/attempt-log.js";
import type { Context } from "../platform/runtime/context.js";
import { toAwaitedPage } from "../platform/store/paging.js";
import { DAY } from "../platform/time.js";
import { type Batch, WAKE, wakeQueue } from "./targets/batches.js";
import { canRetry } from "./targets/manual-retry.js";

/** The records of runs, and what they cost, go with the log. */
export const LOG_KEPT_FOR = 90 * DAY;

export async function listWakes(
  context: Context,
  caller: Caller,
  input: Input<"listWakes">,
): Promise<Output<"listWakes">> {
  const lane = await laneFilter(context, caller, input.lane);
  const attempts = lane
    ? await attemptsOfQueue<Batch>(context, wakeQueue(lane.id), input)
    : await attemptsOfAccount<Batch>(context, caller.account.id, WAKE, input);
  return toAwaitedPage(attempts, input, async (attempt) => ({
    ...viewAttempt(attempt),
    ...(caller.isOwner && (await canRetry(context, caller, attempt)) && { can_retry: true as const }),
  }));
}

export function viewAttempt(attempt: Attempt<Batch>): WakeAttempt {
  const { job_id, lane, payload } = attempt;
  const idsOf = (kind: ItemKind): string[] => payload.object_ids.filter((id) => kindOfId(id) === kind);
  return {
    // Of a run, this is the run's id.
    batch_id: job_id,
    lane,
    ...viewWakeReport(attempt),
    kind: payload.via ?? "webhook",
    exit_code: payload.via === "run" ? attempt.status : null,
    count: payload.count ?? payload.object_ids.length,
    handoff_ids: idsOf("handoff"),
    mail_ids: idsOf("mail"),
    approval_ids: idsOf("decision"),
    test: payload.test === true,
  };
}

/** A run's status is its exit code. */
export function viewWakeReport(attempt: Attempt<Batch>): AttemptView {
  return viewReport(attempt.payload.via === "run" ? { ...attempt, status: null } : attempt);
}
