import type { Reactions } from "../core/context.js";
import type { JobKind } from "../dispatch/job.js";
import { deliverNotice, lateNotice } from "../handoffs/notices.js";
import { rawSweep } from "../mail/raw-store.js";
import { fanOut } from "../subscriptions/backlog.js";
import { stragglingEvent, subscriptionEvent } from "../subscriptions/event-job.js";
import { subscriptionProbe } from "../subscriptions/pausing.js";
import { endSubscriptionsOfKey, wakeSubscriptionsOfKey } from "../subscriptions/subscriptions.js";
import { wakeBatch } from "../wake/batch-job.js";
import { wakeFor } from "../wake/batches.js";
import { catchUp, catchUpAccount } from "../wake/catch-up.js";
import { quietPeriodMs } from "../wake/target-rows.js";

/** The domains never import one another. All that one does because of another is here. */

export const reactions: Reactions = {
  appended: fanOut,
  on: {
    "handoff.received": (context, { lane, item }) => wakeFor(context, lane, item),
    "account.wakes_allowed": (context, { lane }) => catchUpAccount(context, lane.account_id),
    "notice.raised": async (context, { lane, notice }) =>
      deliverNotice(context, lane, notice, await quietPeriodMs(context, lane)),
    "key.resumed": (context, { object_id }) => wakeSubscriptionsOfKey(context, object_id),
    "key.revoked": async (context, { object_id, ended }) => {
      ended.subscriptions = await endSubscriptionsOfKey(context, object_id);
    },
  },
};

export const jobKinds: JobKind[] = [
  wakeBatch,
  catchUp,
  lateNotice,
  rawSweep,
  subscriptionEvent,
  stragglingEvent,
  subscriptionProbe,
];
