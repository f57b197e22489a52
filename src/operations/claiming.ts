import type { Caller } from "../accounts/caller.js";
import type { Claim, Claiming } from "../contract/work.js";
import { findHandoff } from "../handoffs/inbox.js";
import { claimItem } from "../inbox/claims.js";
import { findReadableDelivery, lockDelivery } from "../mail/delivery-rows.js";
import { conflict, Refusal } from "../platform/errors.js";
import type { WriteContext } from "../platform/runtime/context.js";

/** Finds the item behind a handoff or a mail. The rules of a claim are the same for both. */

export async function claimHandoff(context: WriteContext, caller: Caller, input: Claiming): Promise<Claim> {
  // First, so that it cannot be moved or cancelled between our reading it and claiming it.
  await context.db.lock("lane", caller.lane.id);
  const handoff = await findHandoff(context, caller, input.id);
  requireRecipient(caller, handoff.to_lane_id, handoff.to_lane);
  if (handoff.outcome === "cancelled" && handoff.result_of === null) {
    const message = "This has been cancelled. Stop working on it. Its thread has the reason, if one was given.";
    throw new Refusal(409, "already_closed", message, { outcome: "cancelled" });
  }
  return claimItem(context, caller, handoff.item_seq, input);
}

export async function claimDelivery(context: WriteContext, caller: Caller, input: Claiming): Promise<Claim> {
  await lockDelivery(context, caller, input.id);
  const { lane_id, lane, item_seq, status } = await findReadableDelivery(context, caller, input.id);
  if (item_seq === null) throw conflict("not_delivered", `Only delivered mail can be claimed, and this is ${status}.`);
  requireRecipient(caller, lane_id, lane);
  return claimItem(context, caller, item_seq, input);
}

function requireRecipient(caller: Caller, laneId: number, name: string | null): void {
  if (laneId !== caller.lane.id)
    throw new Refusal(
      403,
      "not_recipient",
      `Only "${name}", to whom it is addressed, can claim this. If it was yours, it has been moved: stop working on it.`,
    );
}
