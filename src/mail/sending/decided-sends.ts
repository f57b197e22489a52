import type { Approval } from "../../contract/approvals.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";
import { addressById } from "../addresses/address-rows.js";
import { addEntry, listsCovering } from "../addresses/lists.js";
import { type DeliveryRow, deliveryById, factsOf, viewDelivery } from "../delivery-rows.js";
import { attachmentsOf, htmlOf } from "../read-deliveries.js";
import { replaceContent } from "../store-delivery.js";
import { withComposed } from "./draft.js";
import { dropPlansFor, keepUntilItsTime } from "./later-mail.js";
import { queueSend, recipientsOf } from "./queue.js";
import { judgeDraftsAgain } from "./waiting-drafts.js";

/** A send as it waits for the owner, and what their decision does to it. */

export async function showSend(context: Context, deliveryId: string): Promise<Approval["message"]> {
  const delivery = await deliveryById(context, deliveryId);
  return delivery ? { ...(await viewDelivery(context, delivery)), html: await htmlOf(context, delivery) } : null;
}

/** Composes the send again with the owner's words. `use` gets a step that puts it in the first one's place. */
export async function withCorrection<T>(
  context: Context,
  deliveryId: string,
  correction: { subject?: string | null | undefined; text?: string | null | undefined },
  use: (replace: (context: WriteContext) => Promise<unknown>) => Promise<T>,
): Promise<T> {
  const delivery = (await deliveryById(context, deliveryId)) as DeliveryRow;
  const sent = await viewDelivery(context, delivery);
  const text = correction.text ?? sent.text;
  const addresses = (mailboxes: { address: string }[]): string[] => mailboxes.map(({ address }) => address);
  const draft = {
    from: sent.from.address,
    fromName: sent.from.name,
    to: addresses(sent.to),
    cc: addresses(sent.cc),
    bcc: addresses(sent.bcc ?? []),
    subject: correction.subject ?? sent.subject,
    text,
    // Mail programs prefer HTML, so the agent's would hide the correction.
    html: text === sent.text ? await htmlOf(context, delivery) : null,
    // Those of an attached mail go with that mail.
    attachments: (await attachmentsOf(context, delivery)).filter(({ enclosed }) => !enclosed),
    messageId: factsOf(delivery).message_id as string,
    references: sent.references,
    date: Math.max(context.now, delivery.deliver_at ?? 0),
  };
  const address = await addressById(context, delivery.address_id);
  return withComposed(context, address, draft, (message) =>
    use((writing) => replaceContent(writing, delivery, message)),
  );
}

export async function sendApproved(
  context: WriteContext,
  deliveryId: string,
  reasons: string[],
  allowRecipients: boolean,
): Promise<void> {
  const delivery = (await deliveryById(context, deliveryId)) as DeliveryRow;
  if (allowRecipients) await approveRecipients(context, delivery);
  if (!(await keepUntilItsTime(context, delivery, reasons))) await queueSend(context, deliveryId);
}

/** A block wins, so an entry for a blocked recipient would only seem to help. */
async function approveRecipients(context: WriteContext, delivery: DeliveryRow): Promise<void> {
  const { address_id } = delivery;
  for (const email of recipientsOf(delivery))
    if (!(await listsCovering(context, address_id, email)).has("block"))
      await addEntry(context, address_id, "approved", email);
  await judgeDraftsAgain(context, address_id);
}

export async function sendRejected(context: WriteContext, deliveryId: string): Promise<void> {
  await dropPlansFor(context, (await deliveryById(context, deliveryId)) as DeliveryRow);
  await context.db.run(sql`UPDATE deliveries SET status = 'rejected' WHERE id = ${deliveryId}`);
}
