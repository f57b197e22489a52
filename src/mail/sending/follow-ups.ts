import { moveWait } from "../../inbox/asks.js";
import { enterLater, laterEntries, strikeLater } from "../../inbox/later.js";
import type { WriteContext } from "../../platform/runtime/context.js";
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

/** A mail that leaves this little late has left on time. */
const ON_TIME = 5 * MINUTE;

export function followUpIdOf(deliveryId: string): string {
  return deliveryId.replace("dlv_", "fup_");
}

export function setFollowUp(
  context: WriteContext,
  lane: LaneRef,
  { id, address_id, thread_id }: Pick<DeliveryRow, "id" | "address_id" | "thread_id">,
  { at, ...details }: FollowUp & { at: number },
): Promise<void> {
  return enterLater(context, lane, {
    id: followUpIdOf(id),
    kind: "follow_up",
    object_id: id,
    address_id,
    thread_id,
    at,
    details,
  });
}

/** The mail has just left, or has not left by the time of its follow-up. Its recipients get as long to answer as was meant. */
export async function restartFollowUp(context: WriteContext, mail: DeliveryRow, details: FollowUp): Promise<void> {
  const at = context.now + details.gap;
  await setFollowUp(context, laneOf(mail), mail, { ...details, at, isWait: true });
  await moveWait(context, laneOf(mail), mail.thread_id, "other", at);
}

export async function noteDeparture(context: WriteContext, mail: DeliveryRow): Promise<void> {
  const [entry] = await laterEntries<FollowUp>(context, sql`id = ${followUpIdOf(mail.id)}`);
  if (entry?.details.isWait && context.now + entry.details.gap > entry.at + ON_TIME)
    await restartFollowUp(context, mail, entry.details);
}

export async function dropFollowUp(context: WriteContext, deliveryId: string): Promise<void> {
  await strikeLater(context, sql`id = ${followUpIdOf(deliveryId)}`);
}

/** A person has written in a thread. That answers the mail which had gone out by then. */
export async function endFollowUps(
  context: WriteContext,
  answer: Pick<DeliveryRow, "thread_id" | "seq">,
): Promise<void> {
  await strikeLater(
    context,
    sql`thread_id = ${answer.thread_id} AND (
      SELECT status IN ('queued', 'sent') AND seq < ${answer.seq}
      FROM deliveries WHERE deliveries.id = later.object_id)`,
  );
}

/** They belong to the conversation, and so go where its address goes. */
export async function moveFollowUps(context: WriteContext, addressId: string, to: LaneRef): Promise<void> {
  for (const entry of await laterEntries(context, sql`address_id = ${addressId} AND kind = 'follow_up'`))
    await enterLater(context, to, entry);
}
