import type { Caller } from "../accounts/caller.js";
import { laneById } from "../accounts/lanes.js";
import type { Snoozed, Snoozing } from "../contract/later.js";
import { lockHandoff, requireRecipientOrOwner } from "../handoffs/inbox.js";
import { moveWait, whoIs } from "../inbox/asks.js";
import { snoozeItem } from "../inbox/snoozing.js";
import { findReadableDelivery, lockDelivery, setOpenness } from "../mail/delivery-rows.js";
import { conflict } from "../platform/errors.js";
import type { WriteContext } from "../platform/runtime/context.js";

/** Finds the item behind a handoff or a mail. The rules of a snooze are the same for both. */

export async function snoozeHandoff(context: WriteContext, caller: Caller, { id, until }: Snoozing): Promise<Snoozed> {
  const { handoff } = await lockHandoff(context, caller, id);
  requireRecipientOrOwner(caller, handoff, "snooze");
  const { from_lane_id, to_lane } = handoff;
  const snoozed = await snoozeItem(context, caller, handoff.item_seq, until);
  // Its sender would otherwise be woken each day to hear that there is no answer yet.
  if (from_lane_id !== null)
    await moveWait(context, await laneById(context, from_lane_id), id, whoIs(to_lane), Date.parse(snoozed.until));
  return snoozed;
}

export async function snoozeDelivery(context: WriteContext, caller: Caller, { id, until }: Snoozing): Promise<Snoozed> {
  await lockDelivery(context, caller, id);
  const { item_seq, status } = await findReadableDelivery(context, caller, id);
  if (item_seq === null) throw conflict("not_delivered", `Only delivered mail can be snoozed, and this is ${status}.`);
  const snoozed = await snoozeItem(context, caller, item_seq, until);
  await setOpenness(context, id, "snoozed");
  return snoozed;
}
