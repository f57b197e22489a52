import type { Caller } from "../accounts/caller.js";
import type { Approval } from "../contract/approvals.js";
import type { Input, Output } from "../contract/operations.js";
import { review } from "../inbox/alerts.js";
import { findAskingWork, startWaiting } from "../inbox/asks.js";
import { append } from "../inbox/journal.js";
import { enqueue } from "../jobs/outbox.js";
import type { AddressRow } from "../mail/addresses/address-rows.js";
import { ADDRESSES, findAddress, inReach, laneOf } from "../mail/addresses/address-rows.js";
import type { ApprovalRequest } from "../mail/events.js";
import { conflict } from "../platform/errors.js";
import { newId } from "../platform/ids.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { inChosenOrder, toAwaitedPage } from "../platform/store/paging.js";
import { given, row, sql } from "../platform/store/sql.js";
import { approvalsWait } from "./alert.js";
import { APPROVALS, type ApprovalRow, approvalById, viewApproval, WAITS_FOR } from "./approval-rows.js";
import { approvalExpiry } from "./decisions.js";

const MOST_PENDING_PER_LANE = 1000;

export async function openApproval(context: WriteContext, lane: LaneRef, request: ApprovalRequest): Promise<void> {
  const { db, now } = context;
  const { id, keyId, addressId, deliveryId, summary, body, reasons, work, about = work[0]?.object_id } = request;
  await db.lock("lane", lane.id);
  if (
    (await db.count(sql`FROM approvals WHERE lane_id = ${lane.id} AND status = 'pending'`)) >= MOST_PENDING_PER_LANE
  ) {
    throw conflict(
      "limit_reached",
      `This lane has ${MOST_PENDING_PER_LANE} approvals waiting. Ask again once the owner has decided some.`,
    );
  }
  const place = { account_id: lane.account_id, lane_id: lane.id };
  await db.run(sql`
    INSERT INTO approvals
    ${row({ id, ...place, address_id: addressId, key_id: keyId, delivery_id: deliveryId, status: "pending", reasons: JSON.stringify(reasons), created_at: now, summary, body, about: about ?? null })}`);
  await enqueue(context, { id, kind: approvalExpiry.name, ...place, queue: id, payload: null }, now + WAITS_FOR);
  await append(context, lane, { type: "approval.requested", object_id: id, address_id: addressId });
  await startWaiting(context, lane, work, id, "owner");
  review(context, approvalsWait, lane.account_id, "", { isNews: true });
}

export async function requestApproval(
  context: WriteContext,
  caller: Caller,
  input: Input<"requestApproval">,
): Promise<Approval> {
  // A subscription hears only of its own address.
  const address = input.address
    ? await findAddress(context, caller, input.address)
    : await context.db.find<AddressRow>(
        sql`${ADDRESSES} WHERE addresses.lane_id = ${caller.lane.id} AND ${inReach(caller, "addresses")} ORDER BY addresses.seq LIMIT 1`,
      );
  const lane = address ? laneOf(address) : caller.lane;
  const request = {
    id: newId("apr"),
    keyId: caller.keyId,
    addressId: address?.id ?? null,
    deliveryId: null,
    summary: input.summary,
    body: input.body ?? "",
    reasons: [],
    work: await findAskingWork(context, { ...caller, lane }, input),
  };
  await openApproval(context, lane, request);
  const opened = await viewApproval(context, caller, await approvalById(context, request.id));
  return { ...opened, body: request.body, message: null, conversation: [] };
}

export async function listApprovals(
  context: Context,
  caller: Caller,
  input: Input<"listApprovals">,
): Promise<Output<"listApprovals">> {
  const approvals = await context.db.all<ApprovalRow>(sql`
    ${APPROVALS} WHERE ${inReach(caller, "approvals")} ${given(input.status, (status) => sql`AND approvals.status = ${status}`)}
    ${inChosenOrder(sql`approvals.seq`, input)}`);
  return toAwaitedPage(approvals, input, (approval) => viewApproval(context, caller, approval));
}
