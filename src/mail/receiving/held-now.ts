import { normalAddress } from "../../platform/email.js";
import type { Context } from "../../platform/runtime/context.js";
import { listsCovering } from "../addresses/lists.js";
import { type DeliveryRow, factsOf } from "../delivery-rows.js";
import type { HeldCode } from "./held-reasons.js";

/** A known sender's proven mail is not held for these. */
const FOR_STRANGERS: HeldCode[] = ["blocked", "unknown_sender", "flood"];

/**
 * The mail with its cause as the lists now have it. The stored cause stays, to hold again if the change is undone. This is
 * for the owner alone: a lane could otherwise find out the sender by writing to its guesses.
 */
export async function asHeldNow<Row extends DeliveryRow>(context: Context, mail: Row): Promise<Row> {
  if (mail.status !== "held" || !mail.held_code) return mail;
  return { ...mail, held_code: await causeNow(context, mail, mail.held_code) };
}

async function causeNow(context: Context, mail: DeliveryRow, stored: HeldCode): Promise<HeldCode> {
  const { from, from_proven } = factsOf(mail);
  const lists = await listsCovering(context, mail.address_id, normalAddress(from.address) ?? from.address);
  if (lists.has("block")) return "blocked";
  if (from_proven && FOR_STRANGERS.includes(stored)) {
    if (lists.has("allow")) return "allowed_since";
    if (lists.has("written_to") && stored !== "blocked") return "written_to_since";
  }
  return stored === "blocked" ? "unblocked_since" : stored;
}
