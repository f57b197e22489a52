import type { Caller } from "../../accounts/caller.js";
import { laneById } from "../../accounts/lanes.js";
import type { Input, Output } from "../../contract/operations.js";
import { closeItem } from "../../inbox/move.js";
import { conflict, invalid } from "../../platform/errors.js";
import type { WriteContext } from "../../platform/runtime/context.js";
import { announce } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { sql } from "../../platform/store/sql.js";
import { DELIVERY_COLUMNS, type DeliveryRow, IS_NOT_CLOSED } from "../delivery-rows.js";
import { landMail } from "../receiving/decide.js";
import { moveFollowUps } from "../sending/follow-ups.js";
import { failLaterMail } from "../sending/later-mail.js";
import { type AddressRow, findAddress, fullAddress, laneOf, lockAddress, ROLE_NAMES } from "./address-rows.js";
import { deselectEverywhere } from "./selection.js";

/** An address leaves its lane, for another or for good. */

/** Its mail goes with it, so that the new lane can read each conversation and answer it. Open and snoozed mail lands there anew. */
export async function moveAddress(context: WriteContext, address: AddressRow, to: LaneRef): Promise<void> {
  const { db } = context;
  if (address.lane_id === to.id) return;
  await leaveLane(context, address, "address_moved");
  await db.run(sql`UPDATE addresses SET lane_id = ${to.id} WHERE id = ${address.id}`);
  await db.run(sql`UPDATE deliveries SET lane_id = ${to.id} WHERE address_id = ${address.id}`);
  // Now, so that the lane which is told is the one that can read that mail.
  await failLaterMail(context, to, ["address_id", address.id], "Its address moved to another lane before it went out.");
  await moveFollowUps(context, address.id, to);
  const open = await db.all<DeliveryRow & { item_seq: number }>(
    sql`SELECT ${DELIVERY_COLUMNS} FROM deliveries WHERE address_id = ${address.id} AND ${IS_NOT_CLOSED} ORDER BY seq`,
  );
  for (const delivery of open) {
    await closeItem(context, await laneById(context, address.lane_id), delivery.item_seq, to);
    await landMail(context, delivery);
  }
}

/** Its mail stays with its lane, to be read, closed or deleted. */
export async function giveUpAddress(
  context: WriteContext,
  caller: Caller,
  { id }: Input<"giveUpAddress">,
): Promise<Output<"giveUpAddress">> {
  const { db, now } = context;
  const address = await lockAddress(context, await findAddress(context, caller, id));
  if (ROLE_NAMES.has(address.local))
    throw invalid(`id must not be "${address.local}", for which every domain takes mail. You can move it instead.`);
  if (await db.find(sql`SELECT 1 FROM deliveries WHERE address_id = ${address.id} AND status = 'queued' LIMIT 1`)) {
    throw conflict(
      "still_sending",
      `${fullAddress(context, address)} has mail queued. Wait until that has gone, or call it back by deleting it.`,
    );
  }
  await leaveLane(context, address, "address_given_up");
  await failLaterMail(
    context,
    laneOf(address),
    ["address_id", address.id],
    "Its address was given up before it went out.",
  );
  await db.run(sql`UPDATE addresses SET given_up_at = ${now} WHERE id = ${address.id}`);
  await announce(context, { type: "address.given_up", lane: laneOf(address), object_id: address.id });
  return { deleted: true };
}

/** Nothing that the lane or its keys set up for the address outlasts its stay there. */
async function leaveLane(
  context: WriteContext,
  address: AddressRow,
  reason: "address_moved" | "address_given_up",
): Promise<void> {
  const lane = laneOf(address);
  await context.db.run(sql`DELETE FROM expectations WHERE address_id = ${address.id}`);
  // A question is filed under the lane's first address, and the lane must still be able to read its answer.
  await context.db.run(
    sql`UPDATE approvals SET address_id = NULL WHERE lane_id = ${lane.id} AND status = 'pending' AND address_id = ${address.id} AND delivery_id IS NULL`,
  );
  // No answer will reach this lane, so its work must not wait on for a time that may be months away.
  const awaited = await context.db.all<{ thread_id: string }>(sql`
    SELECT (SELECT thread_id FROM deliveries WHERE id = object_id) AS thread_id FROM later
    WHERE address_id = ${address.id} AND kind IN ('mail', 'follow_up')`);
  for (const { thread_id } of awaited)
    await announce(context, { type: "ask.ended", lane, object_id: thread_id, answerSeq: null });
  await deselectEverywhere(context, lane, address.id, reason === "address_given_up");
  await announce(context, { type: "address.left", lane, object_id: address.id, reason });
}
