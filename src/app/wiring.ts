import { tellOfPausedKey, tellOfPausedSending } from "../addresses/pause-events.js";
import { approvalExpiry, failApproval, rejectSendsOfKey } from "../approvals/decisions.js";
import { openApproval } from "../approvals/requests.js";
import type { Reactions } from "../core/context.js";
import type { JobKind } from "../dispatch/job.js";
import { closeNotice, deliverNotice, lateNotice } from "../handoffs/notices.js";
import { rawSweep } from "../mail/raw-store.js";
import { sendApproved, sendRejected } from "../mail/sending/decided-sends.js";
import { hurryQueuedSends } from "../mail/sending/queue.js";
import { localSend, relaySend } from "../mail/sending/send-jobs.js";
import { forgetGrant } from "../oauth/tokens.js";
import { fanOut } from "../subscriptions/backlog.js";
import { stragglingEvent, subscriptionEvent } from "../subscriptions/event-job.js";
import { endCallbacksOfKey, narrowCallbacksOfKey, wakeCallbacksOfKey } from "../subscriptions/mcp/authority.js";
import { callbackDelivery, fanOutToCallbacks } from "../subscriptions/mcp/callback-job.js";
import { subscriptionProbe } from "../subscriptions/pausing.js";
import { addressesHeardBy, endSubscriptionsOfKey, wakeSubscriptionsOfKey } from "../subscriptions/subscriptions.js";
import { wakeBatch } from "../wake/batch-job.js";
import { wakeFor } from "../wake/batches.js";
import { catchUp, catchUpAccount } from "../wake/catch-up.js";
import { quietPeriodMs } from "../wake/target-rows.js";
import { claimLapse } from "../work/claims.js";

/** The domains never import one another. All that one does because of another is here. */

export const reactions: Reactions = {
  async appended(context, entry, lane) {
    await fanOut(context, entry);
    await fanOutToCallbacks(context, entry, lane);
  },
  on: {
    "handoff.received": (context, { lane, item }) => wakeFor(context, lane, item),
    "account.wakes_allowed": (context, { lane }) => catchUpAccount(context, lane.account_id),
    "notice.settled": (context, { lane, object_id }) => closeNotice(context, lane, object_id),
    "notice.raised": async (context, { lane, notice }) =>
      deliverNotice(context, lane, notice, await quietPeriodMs(context, lane)),

    "send.needs_approval": (context, { lane, address_id, request }) => openApproval(context, lane, address_id, request),
    "send.failed": (context, { approvalId, reason }) => failApproval(context, approvalId, reason),
    "approval.approved": async (context, { deliveryId, allowRecipients }) => {
      if (deliveryId) await sendApproved(context, deliveryId, allowRecipients);
    },
    "approval.rejected": async (context, { deliveryId }) => {
      if (deliveryId) await sendRejected(context, deliveryId);
    },

    "account.sending_paused": (context, { lane, object_id }) =>
      tellOfPausedSending(context, lane.account_id, object_id),
    "account.sending_resumed": (context, { lane }) => hurryQueuedSends(context, lane.account_id),
    "key.paused": async (context, { lane, object_id }) =>
      tellOfPausedKey(context, object_id, lane.id, await addressesHeardBy(context, object_id)),
    "key.resumed": async (context, { lane, object_id }) => {
      await wakeSubscriptionsOfKey(context, object_id);
      await wakeCallbacksOfKey(context, lane.id, object_id);
      await hurryQueuedSends(context, lane.account_id, object_id);
    },
    "key.selection_changed": (context, { lane, object_id }) => narrowCallbacksOfKey(context, lane.id, object_id),
    "key.revoked": async (context, { lane, object_id, ended }) => {
      ended.subscriptions = [
        ...(await endSubscriptionsOfKey(context, object_id)),
        ...(await endCallbacksOfKey(context, lane.id, object_id)),
      ];
      await forgetGrant(context, object_id);
      await rejectSendsOfKey(context, lane.id, object_id);
      await hurryQueuedSends(context, lane.account_id, object_id);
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
  relaySend,
  localSend,
  approvalExpiry,
  callbackDelivery,
  claimLapse,
];
