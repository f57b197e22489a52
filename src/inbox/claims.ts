import type { Caller } from "../accounts/caller.js";
import type { Claim, Claiming } from "../contract/work.js";
import { WORKER_CLAIM_PREFIX } from "../contract/workers.js";
import { conflict } from "../platform/errors.js";
import { newId } from "../platform/ids.js";
import type { WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { sql } from "../platform/store/sql.js";
import { isoTime, isoTimeOrNull, SECOND } from "../platform/time.js";
import { askedSince, latestLooseAsk, wasAnsweredSince } from "./asks.js";
import type { Item } from "./item.js";
import { itemAt, lockItems } from "./items.js";
import { move } from "./move.js";
import { isClaimedIn } from "./open-items.js";
import { isPaused, lanePaused } from "./pause.js";
import { markRead } from "./reading.js";
import { notDue } from "./snoozing.js";
import type { Happenings } from "./transitions.js";

/** A claim is a lease on an item, so that two runs of one agent never do the same work. */

const USUAL_LEASE_SECONDS = 300;

export async function claimItem(context: WriteContext, caller: Caller, seq: number, input: Claiming): Promise<Claim> {
  const { now } = context;
  const { lane, keyId } = caller;
  await markRead(context, lane, [seq]);
  const item = await itemAt(context, seq);
  if (item.state === "closed")
    throw conflict("already_closed", "This has been closed, so there is nothing left to do.");
  if (input.lease_seconds !== 0 && (await isPaused(context, lane))) throw lanePaused();
  if (item.put_off !== null && input.lease_seconds !== 0) throw notDue(item);
  const heldAs = (item.deadline ?? 0) > now ? item.claim_id : null;
  if (heldAs !== null && heldAs !== input.claim_id) {
    throw conflict(
      "already_claimed",
      `A run of this lane has claimed this until ${isoTimeOrNull(item.deadline)}. If the claim is yours, add its claim_id to renew it or give it back. Otherwise leave the work to that run.`,
    );
  }

  const claimId = heldAs ?? newId("clm");
  const until = now + (input.lease_seconds ?? USUAL_LEASE_SECONDS) * SECOND;
  if (until > now) await move(context, lane, [item], { type: "claimed", claimId, keyId, until });
  else if (heldAs !== null) await endClaim(context, lane, item, "given_back");
  return { id: item.object_id, claim_id: claimId, expires_at: isoTime(until) };
}

export async function endClaim(
  context: WriteContext,
  lane: LaneRef,
  item: Item,
  how: Happenings["claim_ended"]["how"],
): Promise<void> {
  const since = item.claimed_at ?? context.now;
  // A loop has several pieces in hand at once, so an ask that names none of them says nothing about this one.
  const mayGuess = how !== "key_revoked" && !item.claim_id?.startsWith(WORKER_CLAIM_PREFIX);
  await move(context, lane, [item], {
    type: "claim_ended",
    // An agent that stops because of a pause has not failed, and must be woken again after it.
    how: how !== "key_revoked" && (await isPaused(context, lane)) ? "lane_paused" : how,
    guess: mayGuess ? askedSince(await latestLooseAsk(context, lane), since) : undefined,
    wasAnswered: how === "given_back" && (await wasAnsweredSince(context, lane, since)),
  });
}

/** A key that is revoked will never finish its work, so its successor need not wait. */
export async function endClaimsOfKey(context: WriteContext, lane: LaneRef, keyId: string): Promise<void> {
  for (const item of await lockItems(context, lane, sql`${isClaimedIn(lane)} AND claim_key_id = ${keyId}`))
    await endClaim(context, lane, item, "key_revoked");
}
