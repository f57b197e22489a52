import type { Caller } from "../accounts/caller.js";
import type {
  Delivery,
  DeliveryFacts,
  DeliveryStatus,
  DeliverySummary,
  SealedDelivery,
} from "../contract/deliveries.js";
import { notFound } from "../platform/errors.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import { SearchIndex } from "../platform/store/search-index.js";
import { sql } from "../platform/store/sql.js";
import { isoTime, isoTimeOrNull } from "../platform/time.js";
import { fullAddress, inReach, type MailAccount } from "./addresses/address-rows.js";
import type { Charged } from "./charges.js";
import { HELD_REASONS, type HeldCode } from "./receiving/held-reasons.js";

export const mailIndex = new SearchIndex("mail_terms");

/** A delivery changes only under its lane's lock. */
export interface DeliveryRow extends MailAccount, Charged {
  id: string;
  lane_id: number;
  lane: string;
  address_id: string;
  local: string;
  direction: "inbound" | "outbound";
  status: DeliveryStatus;
  held_code: HeldCode | null;
  thread_id: string;
  automated: Delivery["automated"];
  item_seq: number | null;
  key_id: string | null;
  approval_id: string | null;
  created_at: number;
  deliver_at: number | null;
  closed_at: number | null;
  labels: string;
  facts: string;
}

export const DELIVERY_COLUMNS = sql`
  deliveries.*,
  (SELECT name FROM lanes WHERE lanes.id = deliveries.lane_id) AS lane,
  (SELECT local FROM addresses WHERE addresses.id = deliveries.address_id) AS local,
  (SELECT slug FROM accounts WHERE accounts.id = deliveries.account_id) AS slug,
  (SELECT domain FROM accounts WHERE accounts.id = deliveries.account_id) AS domain,
  (SELECT closed_at FROM items AS item WHERE item.seq = deliveries.item_seq) AS closed_at`;

/** A condition: no person has kept this mail from its lane. */
export const IS_CLEARED = sql`(deliveries.direction = 'outbound' OR deliveries.status = 'delivered')`;

export function isCleared({ direction, status }: DeliveryRow): boolean {
  return direction === "outbound" || status === "delivered";
}

export function isSealedFor(caller: Caller, delivery: DeliveryRow): boolean {
  return !caller.isOwner && !isCleared(delivery);
}

export function factsOf(delivery: { facts: string }): DeliveryFacts {
  // Mail that an earlier version stored has no warnings.
  return { warnings: [], ...JSON.parse(delivery.facts) };
}

export function deliveryById({ db }: Context, id: string): Promise<DeliveryRow | undefined> {
  return db.find(sql`SELECT ${DELIVERY_COLUMNS} FROM deliveries WHERE id = ${id}`);
}

export async function findDelivery({ db }: Context, caller: Caller, id: string): Promise<DeliveryRow> {
  const delivery = await db.find<DeliveryRow>(
    sql`SELECT ${DELIVERY_COLUMNS} FROM deliveries WHERE id = ${id} AND ${inReach(caller, "deliveries")}`,
  );
  if (!delivery) throw notFound(`delivery ${id}`);
  return delivery;
}

/** For anything that would show or use what the sender wrote. */
export async function findReadableDelivery(context: Context, caller: Caller, id: string): Promise<DeliveryRow> {
  return unlessSealed(caller, await findDelivery(context, caller, id));
}

export function unlessSealed<Row extends DeliveryRow>(caller: Caller, delivery: Row): Row {
  if (isSealedFor(caller, delivery))
    throw notFound(`readable delivery ${delivery.id}`, `It is ${delivery.status}, and only the owner can release it.`);
  return delivery;
}

export async function lockDelivery(context: WriteContext, caller: Caller, id: string): Promise<DeliveryRow> {
  const { lane_id } = await findDelivery(context, caller, id);
  await context.db.lock("lane", lane_id);
  const delivery = await findDelivery(context, caller, id);
  // Its address may have moved while we waited.
  return delivery.lane_id === lane_id ? delivery : lockDelivery(context, caller, id);
}

/** `deliveries.is_open` follows the mail's item, so that an index can hold the open mail. */
const OPENNESS = { closed: 0, open: 1, snoozed: 2 };

/** A condition: it is open or snoozed. */
export const IS_NOT_CLOSED = sql`deliveries.is_open > 0`;

export function setOpenness({ db }: WriteContext, id: string, openness: keyof typeof OPENNESS): Promise<void> {
  return db.run(sql`UPDATE deliveries SET is_open = ${OPENNESS[openness]} WHERE id = ${id}`);
}

export function viewSealed(context: Context, delivery: DeliveryRow): SealedDelivery {
  const { id, address_id, direction, status, held_code } = delivery;
  return {
    id,
    address_id,
    address: fullAddress(context, delivery),
    direction,
    status,
    held_reason: held_code && HELD_REASONS[held_code],
  };
}

export function viewSummary(context: Context, delivery: DeliveryRow): DeliverySummary {
  return {
    ...viewSealed(context, delivery),
    ...factsOf(delivery),
    lane: delivery.lane,
    thread_id: delivery.thread_id,
    approval_id: delivery.approval_id,
    labels: JSON.parse(delivery.labels),
    automated: delivery.automated,
    created_at: isoTime(delivery.created_at),
    deliver_at: isoTimeOrNull(delivery.deliver_at) ?? undefined,
    closed_at: isoTimeOrNull(delivery.closed_at),
  };
}

export async function viewDelivery(context: Context, delivery: DeliveryRow): Promise<Delivery> {
  const texts = await context.db.find<{ text: string; reply_text: string | null; links: string }>(
    sql`SELECT text, reply_text, links FROM delivery_texts WHERE seq = ${delivery.seq}`,
  );
  if (!texts) throw notFound(`delivery ${delivery.id}`, "It has just been deleted.");
  return {
    ...viewSummary(context, delivery),
    text: texts.text,
    reply_text: texts.reply_text ?? texts.text,
    links: JSON.parse(texts.links),
  };
}
