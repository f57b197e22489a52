import { recheck, review } from "../inbox/alerts.js";
import { append } from "../inbox/journal.js";
import { closeItem, land, landClosed } from "../inbox/move.js";
import type { JobKind } from "../jobs/job.js";
import { cancelJobs } from "../jobs/outbox.js";
import { laneOf } from "../mail/addresses/address-rows.js";
import { type DeliveryRow, deliveryById } from "../mail/delivery-rows.js";
import { sendApproved, sendRejected } from "../mail/sending/decided-sends.js";
import { waitPastApproval } from "../mail/sending/later-mail.js";
import { restoredMailWaits } from "../mail/sending/send-notices.js";
import { conflict } from "../platform/errors.js";
import type { WriteContext } from "../platform/runtime/context.js";
import { announce } from "../platform/runtime/context.js";
import { raw, sql } from "../platform/store/sql.js";
import { approvalsWait } from "./alert.js";
import { type ApprovalRow, approvalById, WAITS_FOR } from "./approval-rows.js";

interface Decision {
  status: "approved" | "rejected" | "failed";
  comment?: string | null | undefined;
  reason?: string;
  allowRecipients?: boolean | undefined;
}

/** Of decisions that race, one gets past this. */
export async function lockPending(context: WriteContext, { id, lane_id }: ApprovalRow): Promise<ApprovalRow> {
  await context.db.lock("lane", lane_id);
  const approval = await approvalById(context, id);
  requirePending(approval, context.now);
  return approval;
}

export function requirePending({ status, created_at }: ApprovalRow, now: number): void {
  if (status !== "pending")
    throw conflict("already_decided", `This approval is ${status} already, and a decision is final.`);
  if (now >= created_at + WAITS_FOR)
    throw conflict("already_decided", "This approval has expired. The agent can ask again.");
}

/** The lane's own doing, so it is not woken to hear of it. */
export const WITHDRAWN = "withdrawn";

/** The decision lands in the lane's inbox, in the place of any earlier one that the lane has not read. */
export async function decide(
  context: WriteContext,
  approval: ApprovalRow,
  { status, comment, reason, allowRecipients = false }: Decision,
): Promise<void> {
  const { id, address_id, delivery_id: deliveryId } = approval;
  const lane = laneOf(approval);
  if (approval.item_seq !== null) await closeItem(context, lane, approval.item_seq);
  const landing = { kind: "decision", object_id: id, address_id, announced_as: `approval.${status}` } as const;
  const isNews = reason !== WITHDRAWN;
  const item = await (isNews ? land : landClosed)(context, lane, landing);
  if (!isNews) await append(context, lane, { type: landing.announced_as, object_id: id, address_id });
  await context.db.run(sql`
    UPDATE approvals
    SET status = ${status}, comment = ${comment || approval.comment}, reason = ${reason ?? null}, item_seq = ${item.seq},
        decided_at = ${approval.decided_at ?? context.now}
    WHERE id = ${id}`);
  await cancelJobs(context, id);
  if (deliveryId && status === "approved") await waitPastApproval(context, deliveryId, id);
  await announce(context, { type: "ask.ended", lane, object_id: id, answerSeq: isNews ? item.seq : null });
  review(context, approvalsWait, lane.account_id);
  if (!deliveryId) return;
  if (status === "failed") {
    // Work may have gone on from waiting for the approval to waiting for a reply.
    const mail = await deliveryById(context, deliveryId);
    if (mail) await announce(context, { type: "ask.ended", lane, object_id: mail.thread_id, answerSeq: item.seq });
    return;
  }
  await (status === "approved"
    ? sendApproved(context, deliveryId, JSON.parse(approval.reasons), allowRecipients)
    : sendRejected(context, deliveryId));
  recheck(context, restoredMailWaits, lane.account_id);
}

export const approvalExpiry: JobKind<null> = {
  name: "approval_expiry",
  async prepare(context, job) {
    await decide(context, await approvalById(context, job.id), { status: "rejected", reason: "expired" });
    return { action: "finish" };
  },
};

export async function failApproval(context: WriteContext, id: string, reason: string): Promise<void> {
  await decide(context, await approvalById(context, id), { status: "failed", reason });
}

/**
 * What was drafted with a key or from an address that the lane has lost must not go out on a later yes. Its questions stand:
 * the lane can still read the answers.
 */
export async function rejectDrafts(
  context: WriteContext,
  laneId: number,
  [column, id]: ["key_id" | "address_id", string],
  reason: string,
): Promise<void> {
  await context.db.lock("lane", laneId);
  const waiting = await context.db.all<{ id: string }>(
    sql`SELECT id FROM approvals WHERE lane_id = ${laneId} AND status = 'pending' AND ${raw(column)} = ${id} AND delivery_id IS NOT NULL`,
  );
  for (const draft of waiting)
    await decide(context, await approvalById(context, draft.id), { status: "rejected", reason });
}

/** Keeps a mail that is set for later from leaving. Its approval, if it has one, must not go on saying that it will. */
export async function callOffMail(
  context: WriteContext,
  { id, approval_id }: DeliveryRow,
  reason: string,
): Promise<void> {
  if (approval_id) await decide(context, await approvalById(context, approval_id), { status: "rejected", reason });
  else await sendRejected(context, id);
}
