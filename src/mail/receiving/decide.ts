import type { Caller } from "../../accounts/caller.js";
import type { DeliverySummary } from "../../contract/deliveries.js";
import type { Input } from "../../contract/operations.js";
import type { Alert } from "../../inbox/alerts.js";
import { recheck, review } from "../../inbox/alerts.js";
import { MOST_COUNTED } from "../../inbox/items.js";
import { append } from "../../inbox/journal.js";
import { closeItem, land, landClosed } from "../../inbox/move.js";
import { markRead } from "../../inbox/reading.js";
import { normalAddress } from "../../platform/email.js";
import { conflict, invalid } from "../../platform/errors.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { announce } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { sql } from "../../platform/store/sql.js";
import { counted } from "../../platform/text.js";
import { laneOf } from "../addresses/address-rows.js";
import { addEntries, listsCovering } from "../addresses/lists.js";
import { moveToPool } from "../charges.js";
import {
  type DeliveryRow,
  factsOf,
  findDelivery,
  findReadableDelivery,
  lockDelivery,
  setOpenness,
  viewSummary,
} from "../delivery-rows.js";
import { isAnswered } from "../mailboxes/answers.js";
import { KEPT_POOL, mailQuotaIsFull } from "../quota.js";
import { endFollowUps, hasFollowUp } from "../sending/follow-ups.js";
import { judgeDraftsAgain } from "../sending/waiting-drafts.js";
import type { HeldCode } from "./held-reasons.js";

export const mailIsHeld: Alert = {
  name: "held-mail",
  async check({ db }, accountId) {
    const count = await db.countUpTo(
      MOST_COUNTED,
      sql`FROM deliveries WHERE account_id = ${accountId} AND status = 'held'`,
    );
    const newest = await db.find<{ lane: string }>(sql`
      SELECT (SELECT name FROM lanes WHERE lanes.id = lane_id) AS lane FROM deliveries
      WHERE account_id = ${accountId} AND status = 'held' ORDER BY seq DESC LIMIT 1`);
    if (!newest) return undefined;
    return {
      gist: `Mail for the lane "${newest.lane}" is held`,
      link: "/mail?status=held",
      commands: ["mail list --status held"],
      summary: "Mail is held, and waits for you to release or reject it",
      body: `${counted(count, "mail")}${count === MOST_COUNTED ? " or more" : ""} in all. This note closes when none is left.`,
    };
  },
};

type Landed = Pick<
  DeliveryRow,
  | "id"
  | "seq"
  | "account_id"
  | "lane_id"
  | "lane"
  | "address_id"
  | "local"
  | "thread_id"
  | "automated"
  | "facts"
  | "created_at"
>;

/** What a person has answered already is no work for the lane. */
export async function deliver(context: WriteContext, delivery: Landed): Promise<void> {
  const isOpen = !(await isAnswered(context, delivery));
  const answerSeq = await landMail(context, delivery, isOpen);
  if (delivery.automated === null) await endFollowUps(context, laneOf(delivery), delivery);
  if (isOpen && (await endsWait(context, delivery)))
    await announce(context, { type: "ask.ended", lane: laneOf(delivery), object_id: delivery.thread_id, answerSeq });
}

/** A program's mail may be the answer, as a sign-up code is. But a lane that has set a follow-up is waiting for a person. */
async function endsWait(context: Context, { automated, thread_id }: Landed): Promise<boolean> {
  return automated === null || (automated !== "auto_reply" && !(await hasFollowUp(context, thread_id)));
}

/** Puts the mail in its lane's inbox. Its item says nothing of it, so that no wake can carry a stranger's words. */
export async function landMail(context: WriteContext, delivery: Landed, isOpen = true): Promise<number> {
  const { id, address_id } = delivery;
  const landing = { kind: "mail", object_id: id, address_id, announced_as: "message.received" } as const;
  const { seq } = await (isOpen ? land : landClosed)(context, laneOf(delivery), landing);
  await context.db.run(sql`UPDATE deliveries SET item_seq = ${seq}, is_open = ${isOpen} WHERE seq = ${delivery.seq}`);
  return seq;
}

export async function hold(context: WriteContext, delivery: Landed): Promise<void> {
  await append(context, laneOf(delivery), {
    type: "message.held",
    object_id: delivery.id,
    address_id: delivery.address_id,
  });
  review(context, mailIsHeld, delivery.account_id, "", { isNews: true });
}

/** A held mail has been checked again, and stays held for another reason. */
export async function holdAgain(
  context: WriteContext,
  delivery: DeliveryRow,
  code: HeldCode,
  pool: string,
): Promise<void> {
  await context.db.run(sql`UPDATE deliveries SET held_code = ${code} WHERE seq = ${delivery.seq}`);
  await moveToPool(context, delivery, pool);
}

/** Mail that the owner releases counts as a known sender's, and is never refused for want of room. */
export async function release(context: WriteContext, delivery: DeliveryRow, pool = KEPT_POOL): Promise<void> {
  await context.db.run(sql`UPDATE deliveries SET status = 'delivered', held_code = NULL WHERE seq = ${delivery.seq}`);
  await moveToPool(context, delivery, pool);
  recheck(context, mailQuotaIsFull, delivery.account_id);
  await deliver(context, delivery);
  review(context, mailIsHeld, delivery.account_id);
}

export async function releaseDelivery(
  context: WriteContext,
  caller: Caller,
  input: Input<"releaseDelivery">,
): Promise<DeliverySummary> {
  const delivery = await lockHeld(context, caller, input.id);
  if (input.allow_sender) {
    await addEntries(context, delivery.address_id, "allow", [senderOf(delivery, "allow_sender")]);
    await judgeDraftsAgain(context, delivery.address_id);
  }
  await release(context, delivery);
  return viewSummary(context, await findDelivery(context, caller, delivery.id));
}

export async function rejectDelivery(
  context: WriteContext,
  caller: Caller,
  input: Input<"rejectDelivery">,
): Promise<DeliverySummary> {
  const delivery = await lockHeld(context, caller, input.id);
  if (input.block_sender) await blockSender(context, delivery);
  await context.db.run(sql`UPDATE deliveries SET status = 'rejected' WHERE seq = ${delivery.seq}`);
  review(context, mailIsHeld, delivery.account_id);
  return viewSummary(context, { ...delivery, status: "rejected" });
}

/** Anyone can write any From, so a forger could otherwise get the owner to shut out a real correspondent. */
async function blockSender(context: WriteContext, delivery: DeliveryRow): Promise<void> {
  const sender = senderOf(delivery, "block_sender");
  const lists = await listsCovering(context, delivery.address_id, sender);
  if (!factsOf(delivery).from_proven && lists.size > 0 && !lists.has("block"))
    throw conflict(
      "sender_not_proven",
      `Nothing was changed: this address knows ${sender}, and this mail may be forged in their name. Reject it without blocking. To block the real ${sender}, put them on the block list.`,
    );
  await addEntries(context, delivery.address_id, "block", [sender]);
  await judgeDraftsAgain(context, delivery.address_id);
}

export async function closeDelivery(
  context: WriteContext,
  caller: Caller,
  { id }: Input<"closeDelivery">,
): Promise<DeliverySummary> {
  await lockDelivery(context, caller, id);
  const delivery = await findReadableDelivery(context, caller, id);
  if (delivery.item_seq === null)
    throw conflict("not_delivered", `Only delivered mail can be closed, and this is ${delivery.status}.`);
  if (caller.lane.id === delivery.lane_id) await markRead(context, caller.lane, [delivery.item_seq]);
  await closeMail(context, delivery, delivery.item_seq, caller.lane);
  return viewSummary(context, { ...delivery, closed_at: delivery.closed_at ?? context.now });
}

export async function closeMail(
  context: WriteContext,
  delivery: DeliveryRow,
  itemSeq: number,
  by: LaneRef,
): Promise<void> {
  await closeItem(context, laneOf(delivery), itemSeq, by);
  await setOpenness(context, delivery.id, "closed");
}

async function lockHeld(context: WriteContext, caller: Caller, id: string): Promise<DeliveryRow> {
  const delivery = await lockDelivery(context, caller, id);
  if (delivery.status !== "held")
    throw conflict("already_decided", `Nothing was changed: this mail is not held, but ${delivery.status} already.`);
  return delivery;
}

function senderOf(delivery: DeliveryRow, field: string): string {
  const sender = normalAddress(factsOf(delivery).from.address);
  if (!sender) throw invalid(`${field} must be left out: this mail has no From address to remember.`);
  return sender;
}
