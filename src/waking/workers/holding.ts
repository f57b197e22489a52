import type { Caller } from "../../accounts/caller.js";
import type { Input, Output } from "../../contract/operations.js";
import type { Ask, Item } from "../../inbox/item.js";
import { move } from "../../inbox/move.js";
import { isClaimedIn } from "../../inbox/open-items.js";
import { isPaused } from "../../inbox/pause.js";
import { markRead } from "../../inbox/reading.js";
import { MOST_TRIES } from "../../inbox/transitions.js";
import { watchLane } from "../../inbox/watch-lane.js";
import { Refusal } from "../../platform/errors.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { readContext, transact } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { sql } from "../../platform/store/sql.js";
import { SECOND } from "../../platform/time.js";
import { itemsThatWantRun } from "../runs/briefing.js";
import { disconnect, stayConnected } from "./presence.js";

/** How a loop takes a piece of work, keeps it and gives it back. The rules are here, so that a loop in any language is small. */

type Lease = Pick<Input<"takeWork">, "claim_id" | "lease_seconds">;

/** The worker's own error is never sent to us, since it may quote a stranger. */
const FAILURE = "The handler of the lane's loop failed. The loop's own output has the cause.";

export function heldItem({ db, now }: Context, lane: LaneRef, claimId: string): Promise<Item | undefined> {
  return db.find(sql`SELECT * FROM items WHERE ${isClaimedIn(lane)} AND deadline > ${now} AND claim_id = ${claimId}`);
}

/** Waits for work and claims one piece. Resolves to its item as it was before. */
export async function takeItem(context: Context, caller: Caller, input: Input<"takeWork">): Promise<Item | undefined> {
  requireLaneKey(caller);
  const { services } = context;
  const { lane } = caller;
  const endsAt = context.now + input.wait * SECOND;
  for await (const _ of watchLane(context, caller, lane.id, input.wait * SECOND)) {
    await stayConnected(context, lane, endsAt);
    if (!(await nextItem(readContext(services), lane, input))) continue;
    const taken = await transact(services, async (writing) => {
      await writing.db.lock("lane", lane.id);
      const item = context.hangUp?.().aborted ? undefined : await nextItem(writing, lane, input);
      if (!item) return undefined;
      await extend(writing, caller, item, input);
      await markRead(writing, lane, [item.seq]);
      return item;
    });
    if (taken) return taken;
  }
  if (context.hangUp?.().aborted) await transact(services, (writing) => disconnect(writing, lane));
  return undefined;
}

async function nextItem(context: Context, lane: LaneRef, { claim_id }: Lease): Promise<Item | undefined> {
  if (await isPaused(context, lane)) return undefined;
  // If the claim holds something already, the answer that told the loop of it was lost.
  return (await heldItem(context, lane, claim_id)) ?? (await itemsThatWantRun(context, lane, 1))[0];
}

export async function renewWork(
  context: Context,
  caller: Caller,
  input: Input<"renewWork">,
): Promise<Output<"renewWork">> {
  const { services } = context;
  const { lane } = caller;
  const endsAt = context.now + input.wait * SECOND;
  await transact(services, async (writing) => {
    await writing.db.lock("lane", lane.id);
    const item = await heldItem(writing, lane, input.claim_id);
    if (item) await extend(writing, caller, item, input);
  });
  for await (const _ of watchLane(context, caller, lane.id, endsAt - services.clock.now())) {
    if (!(await heldItem(readContext(services), lane, input.claim_id))) return { stop: "claim_lost" };
    if (await isPaused(context, lane)) return { stop: "lane_paused" };
    // A loop whose slots are all busy asks for no work, so this is the only sign of it.
    await stayConnected(context, lane, endsAt);
  }
  return { stop: null };
}

async function extend(context: WriteContext, { lane, keyId }: Caller, item: Item, lease: Lease): Promise<void> {
  const until = context.now + lease.lease_seconds * SECOND;
  await move(context, lane, [item], { type: "claimed", claimId: lease.claim_id, keyId, until });
}

/** The piece goes on as after a run: it waits for its ask, is due again, or uses a try. The lane's lock must be held. */
export async function giveBack(
  context: WriteContext,
  lane: LaneRef,
  item: Item,
  { hasFailed = false, waitsFor }: { hasFailed?: boolean; waitsFor?: Ask } = {},
): Promise<void> {
  const waits = context.services.settings.wakeRetryWaits.slice(0, MOST_TRIES);
  const failure = hasFailed && !(await isPaused(context, lane)) ? { error: FAILURE, waits } : undefined;
  await move(context, lane, [item], { type: "run_ended", keepsClaim: false, guess: waitsFor, failure });
}

function requireLaneKey({ isOwner }: Caller): void {
  if (isOwner)
    throw new Refusal(
      403,
      "lane_key_required",
      "A loop closes all that is in its inbox, and the owner's inbox has your alerts. Use a lane's key.",
    );
}
