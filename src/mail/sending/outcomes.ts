import type { DeliveryFacts } from "../../contract/deliveries.js";
import { recheck } from "../../inbox/alerts.js";
import { append } from "../../inbox/journal.js";
import { MOST_TRIES } from "../../inbox/transitions.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { announce } from "../../platform/runtime/context.js";
import { among, sql } from "../../platform/store/sql.js";
import type { Flag } from "../../platform/store/store.js";
import { DAY } from "../../platform/time.js";
import { isMailbox, laneOf } from "../addresses/address-rows.js";
import { type DeliveryRow, deliveryById, factsOf } from "../delivery-rows.js";
import { rememberMessageId } from "../mail-threads.js";
import { queueSentCopy } from "../mailboxes/sent-copy.js";
import { dropFollowUp, noteDeparture } from "./follow-ups.js";
import { checkBounceRate } from "./limits.js";
import { sendsAreFailing } from "./send-notices.js";
import { addresseesOf } from "./spelling.js";
import { suppress } from "./suppressions.js";

/** What became of a send, recipient by recipient. All of it changes under its lane's lock. */

export interface SendRecipient {
  seq: number;
  token: string;
  delivery_id: string;
  account_id: number;
  address_id: string;
  email: string;
  status: "queued" | "sent" | "bounced" | "failed";
  accepted: Flag;
  code: string | null;
  reason: string | null;
  dead: Flag;
  refusals: number;
  /** When it was queued, and later when it ended. */
  at: number;
}

/** Those of one transaction. The first is the one whose job it is. */
export type Recipients = [SendRecipient, ...SendRecipient[]];

export interface Failure {
  /** `bounced` if the other side said no; `failed` if we gave up. */
  status: "bounced" | "failed";
  /** RFC 3463 */
  code: string | null;
  reason: string;
  /** The relay, or a report to the secret return path, says that the address takes no mail. */
  dead?: boolean;
  wentOut?: boolean;
}

export function recipientBySeq({ db }: Context, seq: number): Promise<SendRecipient | undefined> {
  return db.find(sql`SELECT * FROM send_recipients WHERE seq = ${seq}`);
}

export function recipientsOfSend({ db }: Context, deliveryId: string): Promise<SendRecipient[]> {
  return db.all(sql`SELECT * FROM send_recipients WHERE delivery_id = ${deliveryId} ORDER BY seq`);
}

export async function markSent(context: WriteContext, recipient: SendRecipient, relayId: string | null): Promise<void> {
  const delivery = (await deliveryById(context, recipient.delivery_id)) as DeliveryRow;
  const before = await recipientsOfSend(context, delivery.id);
  // Its bounce may have come back before we could record the 250.
  await context.db.run(sql`
    UPDATE send_recipients SET accepted = 1, at = ${context.now}, relay_id = ${relayId}, status = CASE status WHEN 'queued' THEN 'sent' ELSE status END,
      reason = CASE WHEN status = 'queued' AND refusals > 0 THEN NULL ELSE reason END
    WHERE seq = ${recipient.seq}`);
  if (relayId) await rememberMessageId(context, delivery.address_id, relayId, delivery.thread_id);
  const all = await showRecipients(context, delivery);
  if (!before.some(({ accepted }) => accepted)) {
    await append(context, laneOf(delivery), {
      type: "message.sent",
      object_id: delivery.id,
      address_id: delivery.address_id,
    });
    await noteDeparture(context, delivery);
    if (isMailbox(delivery)) await queueSentCopy(context, delivery);
  }
  recheck(context, sendsAreFailing, delivery.account_id);
  if (!hasMissedSomeone(before) && hasMissedSomeone(all)) await announceFailure(context, delivery, all);
}

/** A recipient bounces once, however many reports say so. */
export async function markFailed(
  context: WriteContext,
  recipient: SendRecipient,
  { status, code, reason, dead, wentOut }: Failure,
): Promise<void> {
  const { db } = context;
  const delivery = (await deliveryById(context, recipient.delivery_id)) as DeliveryRow;
  const lane = laneOf(delivery);
  if (recipient.status === "queued" || recipient.status === "sent") {
    const before = await recipientsOfSend(context, delivery.id);
    await db.run(
      sql`UPDATE send_recipients SET status = ${status}, code = ${code}, reason = ${reason}, at = ${context.now} WHERE seq = ${recipient.seq}`,
    );
    const all = await showRecipients(context, delivery);
    await append(context, lane, { type: "message.bounced", object_id: delivery.id, address_id: delivery.address_id });
    if (all.every((each) => each.status === "bounced" || each.status === "failed"))
      await dropFollowUp(context, delivery.id);
    const nothingWentOut = !wentOut && all.every((each) => !each.accepted && each.status !== "queued");
    const failed = nothingWentOut && delivery.approval_id;
    if (failed) await announce(context, { type: "send.came_to_nothing", lane, object_id: failed, reason });
    const isTold = failed && (await isSendersLane(context, delivery));
    if (!isTold && !hasMissedSomeone(before) && hasMissedSomeone(all)) await announceFailure(context, delivery, all);
  }
  if (dead && !recipient.dead) {
    await db.run(sql`UPDATE send_recipients SET dead = 1 WHERE seq = ${recipient.seq}`);
    await suppress(context, recipient.account_id, recipient.email, reason);
    await checkBounceRate(context, recipient.account_id);
  }
}

/** For a later mail that can no longer go, and so never had its recipients queued. */
export async function failUnqueued(context: WriteContext, delivery: DeliveryRow, reason: string): Promise<void> {
  const { id, address_id, approval_id } = delivery;
  const lane = laneOf(delivery);
  await show(
    context,
    delivery,
    addresseesOf(delivery).map((email) => ({ email, status: "failed", code: null, reason })),
  );
  await append(context, lane, { type: "message.bounced", object_id: id, address_id });
  if (approval_id) await announce(context, { type: "send.came_to_nothing", lane, object_id: approval_id, reason });
  if (!approval_id || !(await isSendersLane(context, delivery)))
    await announce(context, { type: "send.failed", lane, object_id: id, delivery, isChronic: false });
}

/** A failed approval tells the lane that asked, which the address may have left since. */
async function isSendersLane({ db }: Context, { key_id, lane_id }: DeliveryRow): Promise<boolean> {
  return (await db.find(sql`SELECT 1 FROM keys WHERE id = ${key_id} AND lane_id = ${lane_id}`)) !== undefined;
}

/** Only once every recipient has had their try, so that the lane hears of one send once. */
function hasMissedSomeone(all: SendRecipient[]): boolean {
  return all.every(({ status }) => status !== "queued") && all.some(({ status }) => status !== "sent");
}

async function announceFailure(context: WriteContext, delivery: DeliveryRow, all: SendRecipient[]): Promise<void> {
  const missed = all.filter(({ status }) => status !== "sent").map(({ email }) => email);
  const failedSends = await context.db.count(sql`
    FROM (SELECT DISTINCT delivery_id FROM send_recipients
      WHERE address_id = ${delivery.address_id} AND email ${among(missed)} AND status IN ('bounced', 'failed') AND at > ${context.now - DAY}) AS sends`);
  const isChronic = failedSends > MOST_TRIES;
  await announce(context, { type: "send.failed", lane: laneOf(delivery), object_id: delivery.id, delivery, isChronic });
}

/** A delay is no bounce: it changes no status and gives no event. */
export async function markDelayed(context: WriteContext, recipient: SendRecipient, reason: string): Promise<void> {
  await context.db.run(
    sql`UPDATE send_recipients SET reason = ${`Delayed: ${reason}`} WHERE seq = ${recipient.seq} AND status IN ('queued', 'sent')`,
  );
  await showRecipients(context, (await deliveryById(context, recipient.delivery_id)) as DeliveryRow);
}

/** Brings the delivery's status, `recipients` and `bounces` into line with its recipients. */
export async function showRecipients(context: WriteContext, delivery: DeliveryRow): Promise<SendRecipient[]> {
  const all = await recipientsOfSend(context, delivery.id);
  await show(context, delivery, all);
  return all;
}

async function show(
  context: WriteContext,
  delivery: DeliveryRow,
  all: Pick<SendRecipient, "email" | "status" | "code" | "reason">[],
): Promise<void> {
  const status =
    (["queued", "sent", "bounced", "failed"] as const).find((wanted) => all.some((each) => each.status === wanted)) ??
    "failed";
  const facts: DeliveryFacts = {
    ...factsOf(delivery),
    recipients: all.map(({ email, status, reason }) => ({ address: email, status, reason })),
    bounces: all
      .filter((each) => each.status === "bounced" || each.status === "failed")
      .map((each) => ({
        recipient: each.email,
        status: each.code,
        permanent: each.status === "bounced" && !each.code?.startsWith("4"),
        reason: each.reason ?? "",
      })),
  };
  await context.db.run(
    sql`UPDATE deliveries SET status = ${status}, facts = ${JSON.stringify(facts)} WHERE seq = ${delivery.seq}`,
  );
}
