import { enterLater, laterEntries, strikeLater } from "../../inbox/later.js";
import type { WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { sql } from "../../platform/store/sql.js";
import type { DeliveryRow } from "../delivery-rows.js";

/** Setting and ending the follow-up of a mail. `handoffs/follow-ups.ts` has what happens at its time. */

export interface FollowUp {
  /** Of the handoff that it will be. */
  hop: number;
}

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

export function dropFollowUp(context: WriteContext, deliveryId: string): Promise<void> {
  return strikeLater(context, sql`id = ${followUpIdOf(deliveryId)}`);
}

/** A person has written in a thread. That answers the mail which had gone out by then. */
export function endFollowUps(context: WriteContext, answer: Pick<DeliveryRow, "thread_id" | "seq">): Promise<void> {
  return strikeLater(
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
