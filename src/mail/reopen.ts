import type { Caller } from "../accounts/caller.js";
import type { DeliverySummary } from "../contract/deliveries.js";
import type { Input } from "../contract/operations.js";
import { review } from "../inbox/alerts.js";
import { itemBehind } from "../inbox/asks.js";
import { lockItems } from "../inbox/items.js";
import { conflict } from "../platform/errors.js";
import type { WriteContext } from "../platform/runtime/context.js";
import { sql } from "../platform/store/sql.js";
import { addressById, laneOf } from "./addresses/address-rows.js";
import { type DeliveryRow, findDelivery, lockDelivery, viewSummary } from "./delivery-rows.js";
import { landMail, mailIsHeld } from "./receiving/decide.js";
import { askOwner } from "./sending/ask-owner.js";
import { restorePlansOf } from "./sending/later-mail.js";
import { judgeDraftsAgain } from "./sending/waiting-drafts.js";

const BROUGHT_BACK = "You brought this back after it had been rejected. Its lane may have written another since.";

/** Undoes a no or a close. Rejected mail goes back to where the owner decides, so this alone lets nothing in or out. */
export async function reopenDelivery(
  context: WriteContext,
  caller: Caller,
  { id }: Input<"reopenDelivery">,
): Promise<DeliverySummary> {
  const mail = await lockDelivery(context, caller, id);
  if (mail.status === "rejected") await (mail.direction === "inbound" ? holdOnceMore : askOnceMore)(context, mail);
  else if (mail.status === "delivered" && mail.closed_at !== null) await landMail(context, mail);
  else if (!["held", "delivered", "awaiting_approval"].includes(mail.status))
    throw conflict("already_decided", `Only rejected or closed mail can be brought back, and this is ${mail.status}.`);
  return viewSummary(context, await findDelivery(context, caller, id));
}

async function holdOnceMore(context: WriteContext, mail: DeliveryRow): Promise<void> {
  await context.db.run(sql`UPDATE deliveries SET status = 'held' WHERE seq = ${mail.seq}`);
  review(context, mailIsHeld, mail.account_id);
}

async function askOnceMore(context: WriteContext, mail: DeliveryRow): Promise<void> {
  const key = await context.db.find(
    sql`SELECT 1 FROM keys WHERE id = ${mail.key_id} AND lane_id = ${mail.lane_id} AND revoked_at IS NULL`,
  );
  if (!key || (await addressById(context, mail.address_id)).given_up_at !== null)
    throw conflict(
      "already_decided",
      "This draft cannot go any more, as its lane has lost the key or the address that it was written with.",
    );
  const before = await context.db.find<{ reasons: string; about: string | null }>(
    sql`SELECT reasons, about FROM approvals WHERE id = ${mail.approval_id}`,
  );
  const work = before?.about
    ? await lockItems(context, laneOf(mail), sql`seq = ${itemBehind(before.about)} AND closed_at IS NULL`)
    : [];
  const isOrphan = before?.about && work.length === 0;
  const doubts = isOrphan
    ? [BROUGHT_BACK, `It was written for ${before.about}, which its lane no longer has.`]
    : [BROUGHT_BACK];
  await restorePlansOf(context, mail);
  await askOwner(context, mail.id, [...new Set([...doubts, ...JSON.parse(before?.reasons ?? "[]")])], work);
  await judgeDraftsAgain(context, mail.address_id);
}
