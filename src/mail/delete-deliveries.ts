import type { Caller } from "../accounts/caller.js";
import { lockLanes, ownerLane } from "../accounts/lanes.js";
import type { Input, Output } from "../contract/operations.js";
import { recheck, review } from "../inbox/alerts.js";
import { closeItem } from "../inbox/move.js";
import { cancelJobs } from "../jobs/outbox.js";
import { conflict, invalid } from "../platform/errors.js";
import { announce, type Context, transact, type WriteContext } from "../platform/runtime/context.js";
import { among, given, sql } from "../platform/store/sql.js";
import { findAddressIfGiven, inReach, laneOf } from "./addresses/address-rows.js";
import { refund } from "./charges.js";
import { DELIVERY_COLUMNS, type DeliveryRow, lockDelivery } from "./delivery-rows.js";
import { forgetThreadIfEmpty } from "./mail-threads.js";
import { mailQuotaIsFull } from "./quota.js";
import { sweepRaw } from "./raw-store.js";
import { mailIsHeld } from "./receiving/decide.js";
import { dropPlansFor } from "./sending/later-mail.js";
import { relayRefuses, sendsAreFailing } from "./sending/send-notices.js";
import { removeContent } from "./store-delivery.js";

const AT_A_TIME = 50;

export async function deleteDelivery(
  context: WriteContext,
  caller: Caller,
  { id }: Input<"deleteDelivery">,
): Promise<Output<"deleteDelivery">> {
  const delivery = await lockDelivery(context, caller, id);
  if (delivery.status === "awaiting_approval")
    throw conflict("still_sending", `This mail awaits approval. Reject ${delivery.approval_id} first.`);

  await erase(context, delivery);
  return { deleted: true };
}

/** In many small transactions, so that no wake waits for it. Mail that arrives meanwhile is spared. */
export async function deleteDeliveries(
  context: Context,
  caller: Caller,
  input: Input<"deleteDeliveries">,
): Promise<Output<"deleteDeliveries">> {
  if (Object.keys(input).length === 0)
    throw invalid("ids, address, status or before is required, so that nothing is deleted by accident.");
  const address = await findAddressIfGiven(context, caller, input.address);
  // A mail that is yet to go is called back only if it was named, by its id or its status.
  const spared = input.ids || input.status ? ["awaiting_approval"] : ["awaiting_approval", "scheduled", "queued"];
  const chosen = sql`
    ${inReach(caller, "deliveries")} AND NOT (status ${among(spared)}) AND created_at <= ${context.now}
    ${given(input.ids, (ids) => sql`AND id ${among(ids)}`)}
    ${given(address, ({ id }) => sql`AND address_id = ${id}`)}
    ${given(input.status, (status) => sql`AND status = ${status}`)}
    ${given(input.before, (before) => sql`AND created_at < ${Date.parse(before)}`)}`;

  let deleted = 0;
  for (let after = 0; ; ) {
    const batch = await context.db.all<{ seq: number; lane_id: number }>(
      sql`SELECT seq, lane_id FROM deliveries WHERE ${chosen} AND seq > ${after} ORDER BY seq LIMIT ${AT_A_TIME}`,
    );
    const last = batch.at(-1);
    if (!last) return { deleted };
    after = last.seq;
    deleted += await transact(context.services, async (writing) => {
      await lockLanes(
        writing,
        batch.map(({ lane_id }) => lane_id),
      );
      // Chosen again under the locks: one may have been released meanwhile.
      const deliveries = await writing.db.all<DeliveryRow>(
        sql`SELECT ${DELIVERY_COLUMNS} FROM deliveries WHERE seq ${among(batch.map(({ seq }) => seq))} AND ${chosen}`,
      );
      for (const delivery of deliveries) await erase(writing, delivery);
      return deliveries.length;
    });
  }
}

async function erase(context: WriteContext, delivery: DeliveryRow): Promise<void> {
  // Deleting a queued mail is how it is called back.
  if (delivery.status === "queued" || delivery.status === "scheduled") await callBack(context, delivery);
  await context.db.run(sql`DELETE FROM deliveries WHERE seq = ${delivery.seq}`);
  await removeContent(context, delivery.seq);
  await context.db.run(sql`DELETE FROM delivery_labels WHERE seq = ${delivery.seq}`);
  if (delivery.direction === "outbound") {
    await dropPlansFor(context, delivery);
    await context.db.run(sql`DELETE FROM send_recipients WHERE delivery_id = ${delivery.id}`);
    await context.db.run(sql`DELETE FROM attempts WHERE queue = ${delivery.id}`);
  }
  // Its approvals quote the mail's recipients and subject.
  if (delivery.approval_id)
    await context.db.run(
      sql`UPDATE approvals SET summary = 'A deleted mail', reasons = '[]' WHERE delivery_id = ${delivery.id}`,
    );
  await forgetThreadIfEmpty(context, delivery.thread_id);
  if (delivery.item_seq !== null)
    await closeItem(context, laneOf(delivery), delivery.item_seq, await ownerLane(context, delivery.account_id));
  await refund(context, delivery);
  for (const alert of [mailQuotaIsFull, relayRefuses, sendsAreFailing]) recheck(context, alert, delivery.account_id);
  if (delivery.status === "held") review(context, mailIsHeld, delivery.account_id);
  await sweepRaw(context, laneOf(delivery), delivery.raw_id);
}

async function callBack(context: WriteContext, delivery: DeliveryRow): Promise<void> {
  await cancelJobs(context, delivery.id);
  if (!delivery.approval_id) return;
  const reason = `The owner deleted the mail while it was ${delivery.status}.`;
  await announce(context, {
    type: "send.came_to_nothing",
    lane: laneOf(delivery),
    object_id: delivery.approval_id,
    reason,
  });
}
