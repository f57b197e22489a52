import type { Item } from "../../inbox/item.js";
import { newId } from "../../platform/ids.js";
import type { WriteContext } from "../../platform/runtime/context.js";
import { announce } from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";
import { shorten } from "../../platform/text.js";
import { laneOf } from "../addresses/address-rows.js";
import { type DeliveryRow, deliveryById, factsOf } from "../delivery-rows.js";
import { recipientsOf } from "./queue.js";

/** Holds a send until the owner has decided. Resolves to the id of its approval. */
export async function askOwner(
  context: WriteContext,
  deliveryId: string,
  reasons: string[],
  work: Item[],
  about?: string,
): Promise<string> {
  const id = newId("apr");
  await context.db.run(
    sql`UPDATE deliveries SET status = 'awaiting_approval', approval_id = ${id} WHERE id = ${deliveryId}`,
  );
  const mail = (await deliveryById(context, deliveryId)) as DeliveryRow & { key_id: string };
  const summary = shorten(`Mail to ${shorten(recipientsOf(mail).join(", "), 150)}: ${factsOf(mail).subject}`, 280);
  const request = {
    id,
    keyId: mail.key_id,
    addressId: mail.address_id,
    deliveryId,
    summary,
    body: "",
    reasons,
    work,
    about,
  };
  await announce(context, { type: "send.needs_approval", lane: laneOf(mail), object_id: deliveryId, request });
  return id;
}
