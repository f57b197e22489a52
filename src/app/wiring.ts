import type { Reactions } from "../core/context.js";
import type { JobKind } from "../dispatch/job.js";
import { deliverNotice, lateNotice } from "../handoffs/notices.js";
import { wakeBatch } from "../wake/batch-job.js";
import { wakeFor } from "../wake/batches.js";
import { catchUp, catchUpAccount } from "../wake/catch-up.js";
import { quietPeriodMs } from "../wake/target-rows.js";

/** The domains never import one another. All that one does because of another is here. */

export const reactions: Reactions = {
  "handoff.received": (context, { lane, item }) => wakeFor(context, lane, item),
  "account.wakes_allowed": (context, { lane }) => catchUpAccount(context, lane.account_id),
  "notice.raised": async (context, { lane, notice }) =>
    deliverNotice(context, lane, notice, await quietPeriodMs(context, lane)),
};

export const jobKinds: JobKind[] = [wakeBatch, catchUp, lateNotice];
