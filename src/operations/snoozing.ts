import type { Caller } from "../accounts/caller.js";
import { laneById } from "../accounts/lanes.js";
import type { Snoozed, Snoozing } from "../contract/later.js";
import type { Input } from "../contract/operations.js";
import { type HandoffRow, lockHandoff, requireOpenWith, requireRecipientOrOwner } from "../handoffs/inbox.js";
import { countSnoozeAsReminder } from "../handoffs/reminders.js";
import { moveWait, whoIs } from "../inbox/asks.js";
import { snoozeItem } from "../inbox/snoozing.js";
import { findReadableDelivery, lockDelivery, setOpenness } from "../mail/delivery-rows.js";
import { conflict } from "../platform/errors.js";
import type { WriteContext } from "../platform/runtime/context.js";

/** Finds the item behind a handoff or a mail. The rules of a snooze are the same for both. */

export async function snoozeHandoff(
  context: WriteContext,
  caller: Caller,
  { id, until, if_open_with }: Input<"snoozeHandoff">,
): Promise<Snoozed> {
  const { handoff } = await lockHandoff(context, caller, id);
  requireRecipientOrOwner(caller, handoff, "snooze");
  requireOpenWith(if_open_with, handoff);
  if (caller.lane.id === handoff.from_lane_id) await countSnoozeAsReminder(context, caller, handoff);
  const snoozed = await snoozeItem(context, caller, handoff.item_seq, until);
  await moveSendersWait(context, handoff, Date.parse(snoozed.until));
  return snoozed;
}

/** The handoff is in its inbox from `backAt`. Its sender would otherwise be woken each day to hear that there is no answer yet. */
export async function moveSendersWait(
  context: WriteContext,
  { id, from_lane_id, to_lane }: HandoffRow,
  backAt: number,
): Promise<void> {
  if (from_lane_id !== null) await moveWait(context, await laneById(context, from_lane_id), id, whoIs(to_lane), backAt);
}

export async function snoozeDelivery(context: WriteContext, caller: Caller, { id, until }: Snoozing): Promise<Snoozed> {
  await lockDelivery(context, caller, id);
  const { item_seq, status } = await findReadableDelivery(context, caller, id);
  if (item_seq === null) throw conflict("not_delivered", `Only delivered mail can be snoozed, and this is ${status}.`);
  const snoozed = await snoozeItem(context, caller, item_seq, until);
  await setOpenness(context, id, "snoozed");
  return snoozed;
}
