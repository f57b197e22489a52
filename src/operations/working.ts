import type { Caller } from "../accounts/caller.js";
import type { Input, Output } from "../contract/operations.js";
import { closeHandoff } from "../handoffs/close.js";
import { lockHandoff } from "../handoffs/inbox.js";
import { askOf, whoIs } from "../inbox/asks.js";
import type { Item } from "../inbox/item.js";
import { closeItem, move } from "../inbox/move.js";
import { lockDelivery } from "../mail/delivery-rows.js";
import { closeDelivery } from "../mail/receiving/decide.js";
import { codeOf } from "../platform/errors.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import { announce } from "../platform/runtime/context.js";
import { giveBack, heldItem, takeItem } from "../waking/workers/holding.js";
import { missingAnswer, viewPiece } from "./pieces.js";

/** A loop serves handoffs, mail and decisions alike, so reading and closing its pieces stands above those domains. */

export async function takeWork(
  context: Context,
  caller: Caller,
  input: Input<"takeWork">,
): Promise<Output<"takeWork">> {
  const item = await takeItem(context, caller, input);
  try {
    return { piece: item ? await viewPiece(context, caller, item) : null };
  } catch (error) {
    // It was deleted or moved just after the claim.
    if (codeOf(error) === "not_found") return { piece: null };
    throw error;
  }
}

export async function finishWork(
  context: WriteContext,
  caller: Caller,
  { claim_id, ended, ...answer }: Input<"finishWork">,
): Promise<Output<"finishWork">> {
  const { lane } = caller;
  const seen = await heldItem(context, lane, claim_id);
  if (!seen) return { status: "claim_lost" };
  const takesResult = await lockToClose(context, caller, seen);
  const item = await heldItem(context, lane, claim_id);
  if (!item) return { status: "claim_lost" };

  // Where no sender can be told of a failure, it uses a try, so that the owner is told in the end.
  const hasFailed = ended === "threw" || (ended === "returned" && answer.outcome === "failed" && !takesResult);
  // A result is the handler's word that it is done. What it sent in the thread meanwhile was then no question.
  const isSilent = !answer.result?.trim() && !answer.files?.length && !answer.outcome;
  if (hasFailed || ended === "stopped" || (item.waits_for !== null && (isSilent || !takesResult))) {
    await giveBack(context, lane, item, { hasFailed });
    return { status: "left_open" };
  }
  // The handler asked and returned nothing, and the ask ended before this call arrived.
  if (isSilent && (item.reason === "answered" || item.reason === "ask_closed")) {
    await move(context, lane, [item], { type: "claim_ended", how: "given_back" });
    return { status: "left_open" };
  }

  const id = item.object_id;
  // The handler may have asked only under an old idempotency key, which starts no wait. To close the piece would lose it.
  const missing = isSilent ? await missingAnswer(context, caller, id) : undefined;
  if (missing) {
    await giveBack(context, lane, item, {
      waitsFor: askOf(missing.id, whoIs(missing.asked), missing.not_before ?? context.now),
    });
    if (missing.closed_at !== null)
      await announce(context, { type: "ask.ended", lane, object_id: missing.id, answerSeq: null });
    return { status: "left_open" };
  }

  if (item.kind === "handoff") await closeHandoff(context, caller, { id, ...(takesResult && answer) });
  else if (item.kind === "mail") await closeDelivery(context, caller, { id });
  else await closeItem(context, lane, item.seq);
  return { status: "closed" };
}

/** Takes the locks in the order that a close does. Resolves to whether the piece takes a result. */
async function lockToClose(context: WriteContext, caller: Caller, { kind, object_id }: Item): Promise<boolean> {
  const locked = kind === "handoff" ? await lockHandoff(context, caller, object_id, caller.lane) : undefined;
  if (kind === "mail") await lockDelivery(context, caller, object_id);
  await context.db.lock("lane", caller.lane.id);
  if (!locked) return false;
  const { result_of, from_lane_id, source } = locked.handoff;
  return result_of === null && (from_lane_id !== null || source !== null);
}
