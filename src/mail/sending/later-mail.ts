import { accountById } from "../../accounts/accounts.js";
import { OWNER_LANE } from "../../accounts/caller.js";
import { itemBehind, startWaiting } from "../../inbox/asks.js";
import type { Item } from "../../inbox/item.js";
import { lockItems } from "../../inbox/items.js";
import { type Entry, enterLater, laterEntries, strikeLater, whenDue } from "../../inbox/later.js";
import type { JobKind } from "../../jobs/job.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { announce } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { raw, type Sql, sql } from "../../platform/store/sql.js";
import { addressById, laneOf } from "../addresses/address-rows.js";
import { IS_NOT_AN_AGENTS } from "../conversation.js";
import { DELIVERY_COLUMNS, type DeliveryRow, deliveryById } from "../delivery-rows.js";
import { askOwner } from "./ask-owner.js";
import { followUpIdOf, type Plan } from "./follow-ups.js";
import { failUnqueued } from "./outcomes.js";
import { reasonsToAsk } from "./policy.js";
import { queueSend, recipientsOf } from "./queue.js";

/** A mail for later is judged twice: when it is written, so that the owner can decide in good time, and when it leaves. */

export const MAY_HAVE_GONE =
  "This comes from a restored backup. You may have decided it since, and it may have gone out.";
const THREAD_HAS_CHANGED = "Mail has reached this thread since you approved this one, which was set for now.";

interface LaterMail {
  /** The delivery that it answers. */
  parentId: string | undefined;
  /** What the owner knew when they approved it, if they have. */
  approved?: { at: number; reasons: string[]; lastSeq: number };
}

export function setMailForLater(
  context: WriteContext,
  lane: LaneRef,
  { id, address_id }: Pick<DeliveryRow, "id" | "address_id">,
  { at, about, details }: Plan<LaterMail>,
): Promise<void> {
  return enterLater(context, lane, { kind: "mail", object_id: id, address_id, about, at, details });
}

/** For a mail that has just been approved. Resolves to whether its time is yet to come. */
export async function keepUntilItsTime(context: WriteContext, mail: DeliveryRow, reasons: string[]): Promise<boolean> {
  const [entry] = await laterEntries<LaterMail>(context, sql`id = ${mail.id}`);
  if (!entry) return false;
  const approved = { at: context.now, reasons, lastSeq: await lastWrittenIn(context, mail) };
  await setMailForLater(context, laneOf(mail), mail, { ...entry, details: { ...entry.details, approved } });
  await context.db.run(sql`UPDATE deliveries SET status = 'scheduled' WHERE seq = ${mail.seq}`);
  return true;
}

/** An approval answers only whether the mail may go. The work that it is for goes on waiting, for its time or its follow-up. */
export async function waitPastApproval(context: WriteContext, mailId: string, approvalId: string): Promise<void> {
  const [last] = (await laterEntries(context, isPlanOf(mailId))).sort((a, b) => b.at - a.at);
  if (!last) return;
  const mail = (await deliveryById(context, mailId)) as DeliveryRow;
  const work = await workWaiting(context, laneOf(mail), last.about, approvalId);
  await startWaiting(context, laneOf(mail), work, mail.thread_id, "other", last.at);
}

async function workWaiting(context: WriteContext, lane: LaneRef, about: string | null, askId: string): Promise<Item[]> {
  return about ? lockItems(context, lane, sql`seq = ${itemBehind(about)} AND waits_for = ${askId}`) : [];
}

function isPlanOf(mailId: string): Sql {
  return sql`id IN (${mailId}, ${followUpIdOf(mailId)})`;
}

export const laterMail: JobKind<string> = whenDue<LaterMail>("mail", async (context, { object_id, about, details }) => {
  const mail = (await deliveryById(context, object_id)) as DeliveryRow;
  // It still awaits approval, and goes as soon as it has that.
  if (mail.status !== "scheduled") return;
  const reasons = await newReasonsToAsk(context, mail, details);
  if (reasons.length === 0) return queueSend(context, mail.id);
  const work = await workWaiting(context, laneOf(mail), about, mail.thread_id);
  await askOwner(context, mail.id, reasons, work, about ?? undefined);
});

async function newReasonsToAsk(
  context: Context,
  mail: DeliveryRow,
  { parentId, approved }: LaterMail,
): Promise<string[]> {
  const { restored_at } = await accountById(context, mail.account_id);
  const doubts = restored_at !== null && restored_at > (approved?.at ?? mail.created_at) ? [MAY_HAVE_GONE] : [];
  if (mail.lane === OWNER_LANE) return doubts;
  if (approved && (await lastWrittenIn(context, mail)) > approved.lastSeq) doubts.push(THREAD_HAS_CHANGED);
  const address = await addressById(context, mail.address_id);
  const parent = parentId ? await deliveryById(context, parentId) : undefined;
  const reasons = await reasonsToAsk(context, address, recipientsOf(mail), parent);
  return [...doubts, ...reasons.filter((reason) => !approved?.reasons.includes(reason))];
}

async function lastWrittenIn({ db }: Context, { thread_id }: DeliveryRow): Promise<number> {
  const last = await db.find<{ seq: number }>(
    sql`SELECT seq FROM deliveries WHERE thread_id = ${thread_id} AND ${IS_NOT_AN_AGENTS} ORDER BY seq DESC LIMIT 1`,
  );
  return last?.seq ?? 0;
}

/** For a mail that is rejected or deleted. Work that had been waiting for its time, or its follow-up's, goes on. */
export async function dropPlansFor(context: WriteContext, mail: DeliveryRow): Promise<void> {
  const isItsPlan = isPlanOf(mail.id);
  const plans = await laterEntries(context, isItsPlan);
  if (plans.length === 0) return;
  await strikeLater(context, isItsPlan);
  await context.db.run(sql`UPDATE deliveries SET dropped_plans = ${JSON.stringify(plans)} WHERE seq = ${mail.seq}`);
  await announce(context, { type: "ask.ended", lane: laneOf(mail), object_id: mail.thread_id, answerSeq: null });
}

/** For a rejected mail that is brought back. An entry whose time has passed comes due at once, and finds that the mail has not left. */
export async function restorePlansOf(context: WriteContext, mail: DeliveryRow): Promise<void> {
  const { db } = context;
  const { dropped_plans } = await db.one<{ dropped_plans: string | null }>(
    sql`SELECT dropped_plans FROM deliveries WHERE seq = ${mail.seq}`,
  );
  for (const plan of JSON.parse(dropped_plans ?? "[]") as Entry[]) await enterLater(context, laneOf(mail), plan);
  await db.run(sql`UPDATE deliveries SET dropped_plans = NULL WHERE seq = ${mail.seq}`);
}

/** Mail whose key or address the lane has lost fails now, so that the lane can set it again in good time. */
export async function failLaterMail(
  context: WriteContext,
  lane: LaneRef,
  [column, id]: ["key_id" | "address_id", string],
  reason: string,
): Promise<void> {
  await context.db.lock("lane", lane.id);
  const mails = await context.db.all<DeliveryRow>(sql`
    SELECT ${DELIVERY_COLUMNS} FROM deliveries
    WHERE account_id = ${lane.account_id} AND status = 'scheduled' AND ${raw(column)} = ${id} ORDER BY seq`);
  for (const mail of mails) {
    await failUnqueued(context, mail, reason);
    await dropPlansFor(context, mail);
  }
}
