import { getAccount, updateAccount, whoami } from "../accounts/accounts.js";
import { createLane } from "../accounts/keys.js";
import { listLanes } from "../accounts/lanes.js";
import { setPassword } from "../accounts/sign-in.js";
import { listApprovals, requestApproval } from "../approvals/requests.js";
import { readAttachmentText, readFileText } from "../documents/documents.js";
import { downloadFile } from "../files/contents.js";
import { deleteFile } from "../files/deleting.js";
import { listFiles } from "../files/file-rows.js";
import { makeFile, uploadFile } from "../files/storing.js";
import { cancelHandoff } from "../handoffs/cancel.js";
import { closeHandoff } from "../handoffs/close.js";
import { deleteThread, deleteThreads } from "../handoffs/delete-threads.js";
import { listHookCalls } from "../handoffs/hooks/call-log.js";
import { dropHeldCalls, replayHookCall } from "../handoffs/hooks/handing-over.js";
import { createHook, deleteHook, getHook, listHooks, updateHook } from "../handoffs/hooks/managing.js";
import { getHandoff, listHandoffs } from "../handoffs/inbox.js";
import { whatHappenedLast } from "../handoffs/mount.js";
import { getNote, getThread, listNotes } from "../handoffs/notes.js";
import { createPin, deletePin, listPins } from "../handoffs/pins.js";
import { reassignHandoff } from "../handoffs/reassign.js";
import { reopenHandoff } from "../handoffs/reopen.js";
import {
  createSchedule,
  deleteSchedule,
  getSchedule,
  listSchedules,
  runSchedule,
  updateSchedule,
} from "../handoffs/schedules/schedules.js";
import { sendHandoff, storeNote } from "../handoffs/send.js";
import { claimAddress, getAddress, listAddresses, updateAddress } from "../mail/addresses/addresses.js";
import { giveUpAddress } from "../mail/addresses/moving.js";
import { selectAddresses } from "../mail/addresses/selection.js";
import { deleteDeliveries, deleteDelivery } from "../mail/delete-deliveries.js";
import { labelDelivery } from "../mail/labels.js";
import {
  connectMailbox,
  disconnectMailbox,
  getMailbox,
  listMailboxes,
  updateMailbox,
} from "../mail/mailboxes/connecting.js";
import { findMailboxServers } from "../mail/mailboxes/discovery.js";
import { startMailboxSignIn } from "../mail/mailboxes/microsoft.js";
import { downloadAttachment, downloadHtml, downloadRaw, getDelivery, listDeliveries } from "../mail/read-deliveries.js";
import { closeDelivery, rejectDelivery, releaseDelivery } from "../mail/receiving/decide.js";
import { reopenDelivery } from "../mail/reopen.js";
import { listSendAttempts } from "../mail/sending/send-log.js";
import { clearSuppression, listSuppressions } from "../mail/sending/suppressions.js";
import { listWakes } from "../waking/delivery-log.js";
import { listCallbacks } from "../waking/events/mcp/list.js";
import { readStream } from "../waking/events/stream.js";
import { createSubscription } from "../waking/events/subscribe.js";
import {
  deleteSubscription,
  getSubscription,
  listSubscriptionAttempts,
  listSubscriptions,
  resumeSubscription,
  rotateSubscriptionSecret,
} from "../waking/events/subscriptions.js";
import { pauseLane, resumeLane } from "../waking/pausing.js";
import { retryWork } from "../waking/retrying.js";
import { setBudget } from "../waking/runs/budgets.js";
import { finishRun, renewRun } from "../waking/runs/end-run.js";
import { getRun, getSpending, listRuns } from "../waking/runs/read-runs.js";
import { addRunOutput } from "../waking/runs/reports.js";
import { startRun } from "../waking/runs/start-run.js";
import { getUsage } from "../waking/targets/allowance.js";
import { retryWake } from "../waking/targets/manual-retry.js";
import { deleteWakeTarget, getWakeTarget, rotateWakeSecret, setWakeTarget } from "../waking/targets/targets.js";
import { testWakeTarget } from "../waking/targets/test-call.js";
import { listWakeKinds } from "../waking/transports/index.js";
import { renewWork } from "../waking/workers/holding.js";
import { approve, getApproval, reject, withdrawApproval } from "./approving.js";
import { claimDelivery, claimHandoff } from "./claiming.js";
import { expectMail } from "./expecting.js";
import { explain } from "./explain.js";
import { exportAccount } from "./export.js";
import type { Handlers } from "./handler.js";
import { createKey, listKeys, revokeKey, updateKey } from "./keys.js";
import { callOff, listLater } from "./later.js";
import { getOverview, listLaneStates } from "./overview.js";
import { sendWithFiles } from "./sending.js";
import { snoozeDelivery, snoozeHandoff } from "./snoozing.js";
import { deleteTelegram, getTelegram, setTelegram } from "./telegram/setup.js";
import { finishWork, takeWork } from "./working.js";

/** The compiler holds this table to `contract/operations.ts`: every operation, each with its own input and output. */
export const handlers: Handlers = {
  whoami: { run: whoami },
  getAccount: { run: getAccount },
  updateAccount: { write: updateAccount },
  setPassword: { run: setPassword },
  createLane: { write: createLane },
  listLanes: { run: listLanes },
  createKey: { write: createKey },
  listKeys: { run: listKeys },
  updateKey: { write: updateKey },
  revokeKey: { write: revokeKey },

  setTelegram: { run: setTelegram },
  getTelegram: { run: getTelegram },
  deleteTelegram: { write: deleteTelegram },

  sendHandoff: { write: sendHandoff, shares: true, noteBody: ({ body }) => body },
  listHandoffs: { run: listHandoffs },
  getHandoff: { run: getHandoff },
  closeHandoff: { write: closeHandoff, shares: true, noteBody: ({ result }) => result },
  claimHandoff: { write: claimHandoff },
  storeNote: { write: storeNote, shares: true, noteBody: ({ body }) => body },
  listNotes: { run: listNotes },
  getNote: { run: getNote },
  getThread: { run: getThread },
  deleteThread: { run: deleteThread },
  deleteThreads: { run: deleteThreads },
  createPin: { write: createPin },
  listPins: { run: listPins },
  deletePin: { write: deletePin },
  whatHappenedLast: { run: whatHappenedLast },

  cancelHandoff: { write: cancelHandoff },
  reassignHandoff: { write: reassignHandoff },
  reopenHandoff: { write: reopenHandoff },
  reopenDelivery: { write: reopenDelivery },
  pauseLane: { write: pauseLane },
  resumeLane: { write: resumeLane },
  retryWork: { run: retryWork },

  snoozeHandoff: { write: snoozeHandoff },
  snoozeDelivery: { write: snoozeDelivery },
  listLater: { run: listLater },
  callOff: { write: callOff },

  createSchedule: { write: createSchedule },
  listSchedules: { run: listSchedules },
  getSchedule: { run: getSchedule },
  updateSchedule: { write: updateSchedule },
  runSchedule: { write: runSchedule },
  deleteSchedule: { write: deleteSchedule },

  createHook: { write: createHook },
  listHooks: { run: listHooks },
  getHook: { run: getHook },
  updateHook: { write: updateHook },
  deleteHook: { write: deleteHook },
  listHookCalls: { run: listHookCalls },
  replayHookCall: { write: replayHookCall },
  dropHeldCalls: { write: dropHeldCalls },

  uploadFile: { run: uploadFile },
  makeFile: { run: makeFile },
  listFiles: { run: listFiles },
  downloadFile: { run: downloadFile },
  deleteFile: { write: deleteFile },
  readFileText: { run: readFileText },
  readAttachmentText: { run: readAttachmentText },

  setWakeTarget: { run: setWakeTarget },
  listWakeKinds: { run: listWakeKinds },
  getWakeTarget: { run: getWakeTarget },
  deleteWakeTarget: { write: deleteWakeTarget },
  rotateWakeSecret: { write: rotateWakeSecret },
  testWakeTarget: { run: testWakeTarget },
  listWakes: { run: listWakes },
  retryWake: { write: retryWake },
  getUsage: { run: getUsage },

  claimAddress: { write: claimAddress },
  listAddresses: { run: listAddresses },
  getAddress: { run: getAddress },
  selectAddresses: { write: selectAddresses },
  expectMail: { write: expectMail },
  updateAddress: { write: updateAddress },
  giveUpAddress: { write: giveUpAddress },

  findMailboxServers: { run: findMailboxServers },
  startMailboxSignIn: { run: startMailboxSignIn },
  connectMailbox: { run: connectMailbox },
  listMailboxes: { run: listMailboxes },
  getMailbox: { run: getMailbox },
  updateMailbox: { run: updateMailbox },
  disconnectMailbox: { write: disconnectMailbox },

  listDeliveries: { run: listDeliveries },
  getDelivery: { run: getDelivery },
  downloadRaw: { run: downloadRaw },
  downloadAttachment: { run: downloadAttachment },
  downloadHtml: { run: downloadHtml },
  closeDelivery: { write: closeDelivery },
  claimDelivery: { write: claimDelivery },
  labelDelivery: { write: labelDelivery },
  releaseDelivery: { write: releaseDelivery },
  rejectDelivery: { write: rejectDelivery },
  deleteDelivery: { write: deleteDelivery },
  deleteDeliveries: { run: deleteDeliveries },

  sendMessage: { run: sendWithFiles },
  listSendAttempts: { run: listSendAttempts },
  listSuppressions: { run: listSuppressions },
  clearSuppression: { write: clearSuppression },

  requestApproval: { write: requestApproval },
  listApprovals: { run: listApprovals },
  getApproval: { run: getApproval },
  approve: { run: approve },
  reject: { run: reject },
  withdrawApproval: { run: withdrawApproval },

  createSubscription: { run: createSubscription },
  listSubscriptions: { run: listSubscriptions },
  getSubscription: { run: getSubscription },
  deleteSubscription: { write: deleteSubscription },
  resumeSubscription: { write: resumeSubscription },
  rotateSubscriptionSecret: { write: rotateSubscriptionSecret },
  listSubscriptionAttempts: { run: listSubscriptionAttempts },
  listCallbacks: { run: listCallbacks },
  readStream: { run: readStream },

  explain: { run: explain },
  startRun: { run: startRun },
  renewRun: { run: renewRun },
  finishRun: { run: finishRun },
  addRunOutput: { run: addRunOutput },
  listRuns: { run: listRuns },
  getRun: { run: getRun },
  getSpending: { run: getSpending },
  setBudget: { write: setBudget },
  takeWork: { run: takeWork },
  renewWork: { run: renewWork },
  finishWork: { write: finishWork, noteBody: ({ result }) => result },
  exportAccount: { run: exportAccount },
  getOverview: { run: getOverview },
  listLaneStates: { run: listLaneStates },
};
