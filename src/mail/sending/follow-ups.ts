import { moveWait } from "../../inbox/asks.js";
import { type Entry, enterLater, laterEntries, strikeLater } from "../../inbox/later.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { sql } from "../../platform/store/sql.js";
import { MINUTE } from "../../platform/time.js";
import { laneOf } from "../addresses/address-rows.js";
import type { DeliveryRow } from "../delivery-rows.js";

/** Setting and ending the follow-up of a mail. `handoffs/follow-ups.ts` has what happens at its time. */

export interface FollowUp {
  /** Of the handoff that it will be. */
  hop: number;
  /** How long after the mail it was meant to come. */
  gap: number;
  /** It counts from when the mail really leaves, which approval or a relay can put off. Otherwise it has a named time. */
  isWait: boolean;
}

export type Plan<Details> = Pick<Entry<Details>, "at" | "about" | "details">;

/** A mail that leaves this little late has left on time. */
const ON_TIME = 5 * MINUTE;

export function followUpIdOf(deliveryId: string): string {
  return deliveryId.replace("dlv_", "fup_");
}

export function setFollowUp(
  context: WriteContext,
  lane: LaneRef,
  { id, address_id, thread_id }: Pick<DeliveryRow, "id" | "address_id" | "thread_id">,
  { at, about, details }: Plan<FollowUp>,
): Promise<void> {
  return enterLater(context, lane, {
    id: followUpIdOf(id),
    kind: "follow_up",
    object_id: id,
    address_id,
    thread_id,
    about,
    at,
    details,
  });
}

/** The mail has just left, or has not left by the time of its follow-up. Its recipients get as long to answer as was meant. */
export async function restartFollowUp(
  context: WriteContext,
  mail: DeliveryRow,
  { about, details }: Plan<FollowUp>,
  gap = details.gap,
): Promise<void> {
  const at = context.now + gap;
  await setFollowUp(context, laneOf(mail), mail, { at, about, details: { ...details, gap, isWait: true } });
  await moveWait(context, laneOf(mail), mail.thread_id, "other", at);
}

export async function noteDeparture(context: WriteContext, mail: DeliveryRow): Promise<void> {
  const [entry] = await laterEntries<FollowUp>(context, sql`id = ${followUpIdOf(mail.id)}`);
  if (entry?.details.isWait && context.now + entry.details.gap > entry.at + ON_TIME)
    await restartFollowUp(context, mail, entry);
}

export async function dropFollowUp(context: WriteContext, deliveryId: string): Promise<void> {
  await strikeLater(context, sql`id = ${followUpIdOf(deliveryId)}`);
}

/** A person has written in a thread. That answers the mail which had gone out by then. */
export async function endFollowUps(
  context: WriteContext,
  lane: LaneRef,
  answer: Pick<DeliveryRow, "thread_id" | "seq">,
): Promise<void> {
  const ended = await strikeLater(
    context,
    sql`thread_id = ${answer.thread_id} AND (
      SELECT status IN ('queued', 'sent') AND seq < ${answer.seq}
      FROM deliveries WHERE deliveries.id = later.object_id)`,
  );
  // Not every such mail is work for the lane, as when its owner wrote it. Nothing may go on waiting for the follow-up.
  if (ended > 0) await moveWait(context, lane, answer.thread_id, "other", context.now);
}

export async function hasFollowUp({ db }: Context, threadId: string): Promise<boolean> {
  return (await db.find(sql`SELECT 1 FROM later WHERE thread_id = ${threadId} LIMIT 1`)) !== undefined;
}

/** They belong to the conversation, and so go where its address goes. */
export async function moveFollowUps(context: WriteContext, addressId: string, to: LaneRef): Promise<void> {
  for (const entry of await laterEntries(context, sql`address_id = ${addressId} AND kind = 'follow_up'`))
    await enterLater(context, to, entry);
}
