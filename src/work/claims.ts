import type { Caller } from "../accounts/caller.js";
import { OWNER_LANE } from "../accounts/caller.js";
import { laneById } from "../accounts/lanes.js";
import type { Claim, Claiming } from "../api/claims.js";
import { conflict } from "../base/errors.js";
import { newId } from "../base/ids.js";
import { isoTime, isoTimeOrNull, SECOND } from "../base/time.js";
import type { WriteContext } from "../core/context.js";
import type { LaneRef, Notice } from "../core/events.js";
import type { JobKind } from "../dispatch/job.js";
import { enqueue, laneJob } from "../dispatch/outbox.js";
import type { ItemRow } from "../inbox/items.js";
import { isClaimed, itemAt } from "../inbox/items.js";
import { append } from "../inbox/journal.js";
import { raiseNotice } from "../inbox/notices.js";
import { sql } from "../store/sql.js";

/** A claim is a lease on an item, so that two runs of one agent never do the same work. */

const USUAL_LEASE_SECONDS = 300;
export const MOST_LAPSES = 3;

export async function claimItem(context: WriteContext, caller: Caller, seq: number, input: Claiming): Promise<Claim> {
  const { db, now } = context;
  await db.lock("lane", caller.lane.id);
  const item = await itemAt(context, seq);
  if (item.closed_at !== null)
    throw conflict("already_closed", "This has been closed, so there is nothing left to do.");
  const isHeld = isClaimed(item, now);
  if (isHeld && item.claim_id !== input.claim_id) {
    throw conflict(
      "already_claimed",
      `A run of this lane has claimed this until ${isoTimeOrNull(item.claim_until)}. If the claim is yours, add its claim_id to renew it or give it back. Otherwise leave the work to that run.`,
    );
  }

  const claimId = isHeld && item.claim_id ? item.claim_id : newId("clm");
  const until = now + (input.lease_seconds ?? USUAL_LEASE_SECONDS) * SECOND;
  if (until === now) {
    if (isHeld) await releaseClaim(context, seq);
  } else {
    await db.run(sql`
      UPDATE items SET claim_id = ${claimId}, claim_key_id = ${caller.keyId}, claim_until = ${until},
        claimed_at = ${isHeld ? item.claimed_at : now}
      WHERE seq = ${seq}`);
    await enqueue(context, laneJob(claimLapse, caller.lane, seq, seq), until);
  }
  return { id: item.object_id, claim_id: claimId, expires_at: isoTime(until) };
}

export async function releaseClaim({ db }: WriteContext, seq: number): Promise<void> {
  await db.run(sql`UPDATE items SET claim_id = NULL, claim_key_id = NULL, claim_until = NULL WHERE seq = ${seq}`);
}

/** A claim that runs out on open work means that its run died. */
export const claimLapse: JobKind<number> = {
  name: "claim",
  async prepare(context, job) {
    const item = await itemAt(context, job.payload);
    if (item.closed_at !== null || item.claim_until === null) return { action: "finish" };
    if (item.claim_until > context.now) return { action: "postpone", until: item.claim_until };

    await releaseClaim(context, item.seq);
    await context.db.run(sql`UPDATE items SET lapses = lapses + 1 WHERE seq = ${item.seq}`);
    const lane = await laneById(context, item.lane_id);
    if (item.lapses < MOST_LAPSES) await wakeAgain(context, lane, item);
    else if (lane.name !== OWNER_LANE) await raiseNotice(context, lane.account_id, abandoned(lane, item));
    return { action: "finish" };
  },
};

/** As when it landed, so that it reaches the lane by whichever way the lane is woken. */
export async function wakeAgain(context: WriteContext, lane: LaneRef, item: ItemRow): Promise<void> {
  await context.db.run(sql`UPDATE items SET woken_at = NULL WHERE seq = ${item.seq}`);
  const type = item.kind === "mail" ? "message.received" : "handoff.received";
  await append(context, { type, lane, object_id: item.object_id, address_id: item.address_id ?? undefined, item });
}

function abandoned(lane: LaneRef, item: ItemRow): Notice {
  return {
    cause: `claims-lapse:${lane.id}`,
    summary: `The lane "${lane.name}" keeps claiming work that it does not finish`,
    body:
      `Its claim on ${item.object_id} has run out ${item.lapses + 1} times, so it is not woken for that again. ` +
      "The work is still open. The agent may be crashing, or may need a longer lease.",
  };
}
