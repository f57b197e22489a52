import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";
import { addressById } from "../addresses/address-rows.js";
import { type DeliveryRow, deliveryById, IS_CLEARED } from "../delivery-rows.js";
import { reasonsOfPolicy } from "./policy.js";
import { isOfPolicy, NOW_COVERED } from "./policy-reasons.js";
import { recipientsOf } from "./queue.js";

/**
 * Follows a change to an address's lists or policy, under its lane's lock. The reasons are stored anew, and not worked
 * out when read, so that a list of approvals stays cheap and a Telegram card sees that it must be drawn again.
 */
export async function judgeDraftsAgain(context: WriteContext, addressId: string): Promise<void> {
  const { db } = context;
  const address = await addressById(context, addressId);
  const waiting = await db.all<{ id: string; delivery_id: string; reasons: string }>(sql`
    SELECT id, delivery_id, reasons FROM approvals
    WHERE lane_id = ${address.lane_id} AND status = 'pending' AND address_id = ${addressId} AND delivery_id IS NOT NULL`);
  for (const { id, delivery_id, reasons: before } of waiting) {
    const draft = (await deliveryById(context, delivery_id)) as DeliveryRow;
    const holding = [
      ...(JSON.parse(before) as string[]).filter((reason) => !isOfPolicy(reason)),
      ...(await reasonsOfPolicy(context, address, recipientsOf(draft), await mailBefore(context, draft))),
    ];
    const reasons = JSON.stringify(holding.length > 0 ? holding : [NOW_COVERED]);
    if (reasons !== before) await db.run(sql`UPDATE approvals SET reasons = ${reasons} WHERE id = ${id}`);
  }
}

/** It stands in for the mail that the draft answers, which is not recorded. The policy looks at their whole thread. */
function mailBefore({ db }: Context, { thread_id, seq }: DeliveryRow): Promise<DeliveryRow | undefined> {
  return db.find(
    sql`SELECT * FROM deliveries WHERE thread_id = ${thread_id} AND seq < ${seq} AND ${IS_CLEARED} ORDER BY seq DESC LIMIT 1`,
  );
}
