import { approvalsWait } from "../approvals/alert.js";
import { approvalExpiry, failApproval, rejectDrafts } from "../approvals/decisions.js";
import { openApproval } from "../approvals/requests.js";
import { forgetGrant } from "../doors/oauth/tokens.js";
import { chatJob, tellChatOfAlert, tellChatOfLane } from "../doors/telegram/door.js";
import { fileExpiry } from "../files/deleting.js";
import { fileQuotaIsFull } from "../files/quota.js";
import { alertJob, reviewAlert } from "../handoffs/alert-notes.js";
import { sourceIsFailing } from "../handoffs/failing-sources.js";
import { followUp } from "../handoffs/follow-ups.js";
import { hookIsFlooded, hookRefusesCalls } from "../handoffs/hooks/alerts.js";
import { heldCalls } from "../handoffs/hooks/handing-over.js";
import { payloadPruning } from "../handoffs/hooks/payloads.js";
import { ownerBacklogIsFull } from "../handoffs/owner-backlog.js";
import { noteQuotaIsFull } from "../handoffs/quota.js";
import { welcomeReminder } from "../handoffs/reminders.js";
import { scheduleIsHeldUp } from "../handoffs/schedules/held-up.js";
import { scheduleTick } from "../handoffs/schedules/ticks.js";
import { handBackFailedSend } from "../handoffs/server-notes.js";
import { reviewStallNotice, stallNotice } from "../handoffs/stall-notices.js";
import type { Alert } from "../inbox/alerts.js";
import { review } from "../inbox/alerts.js";
import { endClaimsOfKey } from "../inbox/claims.js";
import { stallAlerts } from "../inbox/stalls.js";
import type { JobKind } from "../jobs/job.js";
import { tellOfPausedKey, tellOfPausedSending } from "../mail/addresses/pause-events.js";
import { setOpenness } from "../mail/delivery-rows.js";
import { forgetMailbox } from "../mail/mailboxes/connecting.js";
import { mailboxIsDown } from "../mail/mailboxes/health.js";
import { mailIsLeftBehind } from "../mail/mailboxes/leftovers.js";
import { sentCopy } from "../mail/mailboxes/sent-copy.js";
import { mailQuotaIsFull } from "../mail/quota.js";
import { rawSweep } from "../mail/raw-store.js";
import { mailIsHeld } from "../mail/receiving/decide.js";
import { failLaterMail, laterMail } from "../mail/sending/later-mail.js";
import { keySentTooMuch, tooManyBounced } from "../mail/sending/limits.js";
import { hurryQueuedSends } from "../mail/sending/queue.js";
import { localSend, mailboxSend, relaySend } from "../mail/sending/send-jobs.js";
import { relayRefuses, restoredMailWaits, sendsAreFailing } from "../mail/sending/send-notices.js";
import { grantIsCutOff } from "../operations/grants.js";
import { stopBotOfKey, stopBotOfSignIn, telegramIsDown } from "../operations/telegram/health.js";
import type { Reactions } from "../platform/runtime/context.js";
import { deadlines } from "../waking/deadlines.js";
import { fanOut } from "../waking/events/backlog.js";
import { endCallbacksOfKey, narrowCallbacksOfKey, wakeCallbacksOfKey } from "../waking/events/mcp/authority.js";
import { callbackDelivery, fanOutToCallbacks } from "../waking/events/mcp/callback-job.js";
import { hostIsDown } from "../waking/events/mcp/health.js";
import { subscriptionIsDown, subscriptionProbe } from "../waking/events/pausing.js";
import { stragglingEvent, subscriptionEvent } from "../waking/events/subscription-job.js";
import {
  addressesHeardBy,
  endSubscriptionsAt,
  endSubscriptionsOfKey,
  wakeSubscriptionsOfKey,
} from "../waking/events/subscriptions.js";
import { afterKeyResumed, reconsider, stopWaiting } from "../waking/reconsider.js";
import { budgetIsSpent, budgetIsUnmeasured, budgetRenewal } from "../waking/runs/budgets.js";
import { endRunOfKey, runLease } from "../waking/runs/end-run.js";
import { stopRunIfIdle } from "../waking/runs/stopping.js";
import { allowanceIsSpent } from "../waking/targets/allowance.js";
import { wakeBatch } from "../waking/targets/batch-job.js";
import { catchUpAccount, catchUpJob } from "../waking/targets/catch-up.js";
import { targetIsDown } from "../waking/targets/health.js";
import { offerToTarget } from "../waking/targets/offer.js";
import { quietPeriodMs } from "../waking/targets/target-rows.js";
import { jobsAreSetAside, reviewBrokenJobs } from "./broken-jobs.js";

/** A folder imports only from those below it. All that one does because of an event further down is here. */
export const reactions: Reactions = {
  "items.due": (context, { lane, items }) => offerToTarget(context, lane, items),
  async "item.surfaced"(context, { lane, item }) {
    if (item.kind === "mail") await setOpenness(context, item.object_id, "open");
    else if (item.reason === "time_came") await welcomeReminder(context, lane, item);
  },
  "item.standing_changed": async (context, { item }) =>
    item.kind === "handoff" ? reviewStallNotice(context, item) : undefined,
  "items.taken_away": (context, { lane, items }) => stopRunIfIdle(context, lane, items),
  async "journal.appended"(context, { lane, entry }) {
    await fanOut(context, entry);
    await fanOutToCallbacks(context, entry, lane);
    await tellChatOfLane(context, lane);
  },
  "ask.ended": (context, { lane, object_id, answerSeq }) => stopWaiting(context, lane, object_id, answerSeq),
  async "alert.reviewed"(context, { lane, object_id, alert, isNews }) {
    if (!alerts.includes(alert)) throw new Error(`The alert ${alert.name} is not listed in wiring.ts.`);
    await reviewAlert(context, lane, { alert, subject: object_id }, isNews, await quietPeriodMs(context, lane));
    await tellChatOfAlert(context, lane, alert, isNews);
  },
  "job.fared": (context, { lane }) => reviewBrokenJobs(context, lane.account_id),

  async "address.left"(context, { lane, object_id, reason }) {
    await endSubscriptionsAt(context, object_id);
    await rejectDrafts(context, lane.id, ["address_id", object_id], reason);
  },

  "address.given_up": (context, { object_id }) => forgetMailbox(context, object_id),

  "send.needs_approval": (context, { lane, request }) => openApproval(context, lane, request),
  "send.came_to_nothing": (context, { object_id, reason }) => failApproval(context, object_id, reason),
  "send.failed": (context, { lane, delivery, isChronic }) => handBackFailedSend(context, lane, delivery, isChronic),

  "account.password_ended": (context, { lane, object_id }) => stopBotOfSignIn(context, lane, object_id),
  "account.terms_changed": (context, { lane }) => catchUpAccount(context, lane.account_id),
  "account.sending_paused": (context, { lane, object_id }) => tellOfPausedSending(context, lane.account_id, object_id),
  async "account.sending_resumed"(context, { lane }) {
    await hurryQueuedSends(context, lane.account_id);
    review(context, tooManyBounced, lane.account_id);
    review(context, restoredMailWaits, lane.account_id);
  },

  async "key.paused"(context, { lane, object_id }) {
    await tellOfPausedKey(context, object_id, lane.id, await addressesHeardBy(context, object_id));
    await reconsider(context, lane);
    await stopBotOfKey(context, lane, object_id);
  },
  async "key.resumed"(context, { lane, object_id }) {
    await wakeSubscriptionsOfKey(context, object_id);
    await wakeCallbacksOfKey(context, lane, object_id);
    await afterKeyResumed(context, lane);
    await hurryQueuedSends(context, lane.account_id, object_id);
    review(context, keySentTooMuch, lane.account_id, object_id);
  },
  "key.selection_changed": (context, { lane, object_id }) => narrowCallbacksOfKey(context, lane, object_id),
  async "key.revoked"(context, { lane, object_id, ended }) {
    ended.subscriptions = [
      ...(await endSubscriptionsOfKey(context, object_id)),
      ...(await endCallbacksOfKey(context, lane, object_id)),
    ];
    await forgetGrant(context, object_id);
    await stopBotOfKey(context, lane, object_id);
    await endRunOfKey(context, lane, object_id);
    await endClaimsOfKey(context, lane, object_id);
    await rejectDrafts(context, lane.id, ["key_id", object_id], "key_revoked");
    await failLaterMail(context, lane, ["key_id", object_id], "The key that sent it was revoked before it went out.");
    await hurryQueuedSends(context, lane.account_id, object_id);
    review(context, keySentTooMuch, lane.account_id, object_id);
  },
};

/** An open alert is checked again from time to time, and is found here by its name. */
const alerts: Alert[] = [
  ...stallAlerts.values(),
  targetIsDown,
  subscriptionIsDown,
  hostIsDown,
  allowanceIsSpent,
  budgetIsSpent,
  budgetIsUnmeasured,
  approvalsWait,
  mailIsHeld,
  mailboxIsDown,
  mailIsLeftBehind,
  mailQuotaIsFull,
  noteQuotaIsFull,
  fileQuotaIsFull,
  ownerBacklogIsFull,
  relayRefuses,
  sendsAreFailing,
  restoredMailWaits,
  keySentTooMuch,
  tooManyBounced,
  grantIsCutOff,
  jobsAreSetAside,
  scheduleIsHeldUp,
  sourceIsFailing,

  hookRefusesCalls,
  hookIsFlooded,
  telegramIsDown,
];

export const jobKinds: JobKind[] = [
  deadlines,
  alertJob(alerts, quietPeriodMs),
  wakeBatch,
  catchUpJob,
  runLease,
  budgetRenewal,
  subscriptionEvent,
  stragglingEvent,
  subscriptionProbe,
  callbackDelivery,
  relaySend,
  localSend,
  mailboxSend,
  sentCopy,
  laterMail,
  followUp,
  stallNotice,
  approvalExpiry,
  rawSweep,
  fileExpiry,
  scheduleTick,
  heldCalls,
  payloadPruning,
  chatJob,
];
