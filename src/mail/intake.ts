import { accountAtDomain, addressById, laneOf } from "../addresses/address-rows.js";
import type { DeliveryStatus } from "../api/deliveries.js";
import { Refusal } from "../base/errors.js";
import { readContext, type Services, transact, type WriteContext } from "../core/context.js";
import { weigh } from "../mime/authentication.js";
import type { Envelope } from "../mime/dns-checks.js";
import { sql } from "../store/sql.js";
import { deliver, hold, release } from "./decide.js";
import { DELIVERY_COLUMNS, type DeliveryRow, factsOf } from "./delivery-rows.js";
import { hasRoom, noticeFullQuota, quotaFor } from "./quota.js";
import { withRaw } from "./raw-store.js";
import type { Recipient } from "./recipients.js";
import { hasHeldTooMuch, type Screened, screen } from "./screening.js";
import { applyReport } from "./sending/reports.js";
import { chargeFor, type Message, replaceContent, storeDelivery } from "./store-delivery.js";

/** The one way in for mail, whether it came over SMTP or from a forwarder. */

const RETRY_AFTER_SECONDS = 900;

export interface Received {
  id: string;
  status: DeliveryStatus | "report";
}

type Arrival = Message & Screened & { fingerprint: string };

/** Resolves once the mail is on disk for every recipient. */
export async function receiveMail(
  services: Services,
  bytes: Uint8Array,
  envelope: Envelope,
  recipients: Recipient[],
): Promise<Received[]> {
  const { evidence, ...read } = await services.mailReader.read(bytes, envelope);
  const authorDomain = evidence.policies[0]?.domain ?? "";
  const senderAccount = await accountAtDomain(readContext(services), authorDomain);
  const isOurs = senderAccount !== undefined || `.${authorDomain}`.endsWith(`.${services.settings.mailDomain}`);
  return admit(
    services,
    bytes,
    { ...read, proof: weigh(evidence, isOurs), senderAccountId: senderAccount?.id },
    recipients,
  );
}

/**
 * If one recipient must be deferred, the whole mail is, but the others keep it. The sender's next try is a
 * repeat for them, and so does no harm.
 */
export async function admit(
  services: Services,
  bytes: Uint8Array,
  read: Omit<Arrival, "raw" | "size">,
  recipients: Recipient[],
): Promise<Received[]> {
  const lane = laneOf((recipients[0] as Recipient).address);
  const outcomes = await withRaw(services, lane, bytes, async (raw) => {
    const arrival = { ...read, raw, size: bytes.length };
    const settled: (Received | Refusal)[] = [];
    for (const recipient of recipients)
      settled.push(await transact(services, (context) => land(context, recipient, arrival)));
    return settled;
  });
  return outcomes.map((outcome) => {
    if (outcome instanceof Refusal) throw outcome;
    return outcome;
  });
}

/** A refusal is returned and not thrown, so that the notice which goes with it is committed. */
async function land(context: WriteContext, recipient: Recipient, arrival: Arrival): Promise<Received | Refusal> {
  await context.db.lock("lane", recipient.address.lane_id);
  // The policy may have changed since RCPT, which can be minutes ago.
  const address = await addressById(context, recipient.address.id);
  const heldCode = await screen(context, address, arrival);
  // A report that matches a send updates it, and is not delivered as mail.
  const reportedOn = heldCode === "unmatched_bounce" && (await applyReport(context, recipient, arrival.mail));
  if (reportedOn) return { id: reportedOn, status: "report" };

  const earlier = await context.db.find<DeliveryRow>(
    sql`SELECT ${DELIVERY_COLUMNS} FROM deliveries WHERE address_id = ${address.id} AND fingerprint = ${arrival.fingerprint}`,
  );
  if (earlier) {
    // A repeat changes nothing, unless it brings the proof that the held copy lacked: a forgery must not shadow the original.
    const supersedes = earlier.status === "held" && !heldCode && arrival.proof.proven && !factsOf(earlier).from_proven;
    if (supersedes) await release(context, await replaceContent(context, earlier, arrival, recipient.email));
    return { id: earlier.id, status: supersedes ? "delivered" : earlier.status };
  }

  const placement = { direction: "inbound", status: heldCode ? "held" : "delivered" } as const;
  if (heldCode && (await hasHeldTooMuch(context, address))) {
    return deferral("This address has had too much mail to review in the last hour. Try again later.");
  }
  if (!(await hasRoom(context, address.account_id, quotaFor(placement), chargeFor(arrival)))) {
    await noticeFullQuota(context, address.account_id, quotaFor(placement));
    return deferral("The mailbox is full. Try again later.");
  }
  const stored = await storeDelivery(context, address, arrival, {
    ...placement,
    heldCode,
    fingerprint: arrival.fingerprint,
    envelopeTo: recipient.email,
  });
  await (heldCode ? hold : deliver)(context, { ...address, ...stored, address_id: address.id });
  return { id: stored.id, status: placement.status };
}

function deferral(message: string): Refusal {
  return new Refusal(429, "mail_deferred", message, {}, RETRY_AFTER_SECONDS);
}
