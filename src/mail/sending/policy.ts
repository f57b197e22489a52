import { normalAddress } from "../../platform/email.js";
import type { Context } from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";
import { type AddressRow, isMailbox, ownAddressAt } from "../addresses/address-rows.js";
import { listsCovering } from "../addresses/lists.js";
import { type DeliveryRow, factsOf, IS_CLEARED } from "../delivery-rows.js";
import { isAnswered } from "../mailboxes/answers.js";
import { MOST_TURNS, nextTurn } from "./exchanges.js";
import { ALWAYS_ASKS, IS_BLOCKED, IS_UNKNOWN } from "./policy-reasons.js";

const MOST_IN_A_ROW = 20;
const THREAD_LOOKED_AT = 200;

/** Why the owner must approve this send. With no reason, it may go. */
export async function reasonsToAsk(
  context: Context,
  address: AddressRow,
  recipients: string[],
  parent: DeliveryRow | undefined,
): Promise<string[]> {
  const loop =
    (parent && (await loopRisk(context, address, recipients, parent))) ??
    (await longExchange(context, address, recipients));
  const reasons = loop ? [loop] : [];
  if (parent && (await hasPersonAnswered(context, parent)))
    reasons.push("A person has written in this thread since that mail, from their own mail program.");
  return [...reasons, ...(await reasonsOfPolicy(context, address, recipients, parent))];
}

export async function reasonsOfPolicy(
  context: Context,
  address: AddressRow,
  recipients: string[],
  parent: DeliveryRow | undefined,
): Promise<string[]> {
  if (address.outbound === "anyone") return [];
  const reasons = address.outbound === "ask" ? [ALWAYS_ASKS] : [];
  const answerable = address.outbound === "replies" && parent ? await provenSendersIn(context, parent) : [];
  // Every envelope recipient is judged, wherever it came from: to, cc, or a stranger's Reply-To.
  for (const email of recipients) {
    const lists = await listsCovering(context, address.id, email);
    const needsNoWord =
      address.outbound === "ask" ||
      lists.has("allow") ||
      lists.has("approved") ||
      answerable.includes(email) ||
      (await ownAddressAt(context, address.account_id, email)) !== undefined;
    if (lists.has("block")) reasons.push(email + IS_BLOCKED);
    else if (!needsNoWord) {
      const lacksProof = address.outbound === "replies" && parent && email === authorOf(parent);
      reasons.push(`${email}${IS_UNKNOWN}${lacksProof ? " Their mail is not proven to be theirs." : ""}`);
    }
  }
  return reasons;
}

/** Under every policy, so that nobody gets two answers. */
async function hasPersonAnswered(context: Context, parent: DeliveryRow): Promise<boolean> {
  if (!isMailbox(parent)) return false;
  const later = await context.db.find(sql`
    SELECT 1 FROM deliveries WHERE thread_id = ${parent.thread_id} AND seq > ${parent.seq}
    AND direction = 'outbound' AND key_id IS NULL AND created_at >= ${parent.created_at} LIMIT 1`);
  return later !== undefined || isAnswered(context, parent);
}

/** These hold under every policy, so that two programs which always answer each other stop. */
async function loopRisk(
  context: Context,
  address: AddressRow,
  recipients: string[],
  parent: DeliveryRow,
): Promise<string | undefined> {
  if (parent.automated === "bounce") return "It answers a bounce.";
  if (parent.automated === "auto_reply") return "It answers an automatic reply.";
  const author = authorOf(parent);
  for (const email of author ? [author, ...recipients] : recipients) {
    if ((await ownAddressAt(context, address.account_id, email))?.id === address.id)
      return "It answers the address itself.";
  }
  // Our own mail counts as automated where it arrives, so another agent's is no person's.
  const inARow = await context.db.count(sql`
    FROM deliveries WHERE thread_id = ${parent.thread_id} AND direction = 'outbound' AND status <> 'rejected' AND seq > coalesce(
      (SELECT max(seq) FROM deliveries WHERE thread_id = ${parent.thread_id} AND status IN ('delivered', 'sent') AND key_id IS NULL AND automated IS NULL), 0)`);
  return inARow >= MOST_IN_A_ROW
    ? `This address has sent ${MOST_IN_A_ROW} mails in this thread with no person's mail between.`
    : undefined;
}

function authorOf(mail: DeliveryRow): string | undefined {
  return mail.direction === "inbound" ? normalAddress(factsOf(mail).from.address) : undefined;
}

async function longExchange(context: Context, address: AddressRow, recipients: string[]): Promise<string | undefined> {
  for (const email of recipients) {
    const { partner, turns } = await nextTurn(context, address, email);
    if (turns > MOST_TURNS)
      return `This address and ${partner} have exchanged ${MOST_TURNS} mails in turn with no person's mail between.`;
  }
  return undefined;
}

async function provenSendersIn({ db }: Context, parent: DeliveryRow): Promise<string[]> {
  const latest = await db.all<DeliveryRow>(sql`
    SELECT direction, facts FROM deliveries WHERE thread_id = ${parent.thread_id} AND ${IS_CLEARED} ORDER BY seq DESC LIMIT ${THREAD_LOOKED_AT}`);
  const senders = [parent, ...latest].filter(({ direction }) => direction === "inbound").map(factsOf);
  return senders.flatMap(({ from, from_proven }) => (from_proven && normalAddress(from.address)) || []);
}
