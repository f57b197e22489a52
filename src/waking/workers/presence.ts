import type { Item } from "../../inbox/item.js";
import { move } from "../../inbox/move.js";
import { stalledItemsPage } from "../../inbox/open-items.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { transact } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { laneTopic } from "../../platform/runtime/events.js";
import { assignments, row, sql } from "../../platform/store/sql.js";
import { welcome } from "../reconsider.js";
import { findRunner, RECONNECTS_WITHIN } from "../runs/runner-rows.js";
import { ITEMS_PER_STEP } from "../runs/verdict.js";

/** A loop wakes its lane as a runner does, so it shows that it is there in the row that the lane's runners share. */

/** Counts a loop as connected for a request that waits until `endsAt`. It writes only if that is news. */
export async function stayConnected(context: Context, lane: LaneRef, endsAt: number): Promise<void> {
  if (((await findRunner(context, lane.id))?.connected_until ?? 0) > endsAt) return;
  for (let hasMore = true; hasMore; )
    hasMore = await transact(context.services, (writing) => connect(writing, lane, endsAt + RECONNECTS_WITHIN));
}

/** Any other loop of the lane hears the signal, and connects again. */
export async function disconnect(context: WriteContext, lane: LaneRef): Promise<void> {
  await context.db.lock("lane", lane.id);
  await setConnected(context, lane, context.now);
  context.db.signal(laneTopic(lane.id));
}

/** Frees the work that nothing could wake the lane for, a step at a time. Resolves to whether there may be more. */
async function connect(context: WriteContext, lane: LaneRef, until: number): Promise<boolean> {
  await context.db.lock("lane", lane.id);
  const before = await findRunner(context, lane.id);
  await setConnected(context, lane, Math.max(until, before?.connected_until ?? 0));
  if (!before) await welcome(context, lane, () => false);
  for (const stall of ["target_failing", "unreached", "unread"] as const) {
    const page = stalledItemsPage(lane, stall, { limit: ITEMS_PER_STEP }, sql`state = 'stalled'`);
    const freed = await move(context, lane, await context.db.all<Item>(sql`SELECT * ${page}`), { type: "unblocked" });
    if (freed.length > ITEMS_PER_STEP) return true;
  }
  return false;
}

async function setConnected({ db, now }: WriteContext, lane: LaneRef, until: number): Promise<void> {
  const seen = { connected_until: until, seen_at: now };
  await db.run(
    sql`INSERT INTO runners ${row({ lane_id: lane.id, ...seen })} ON CONFLICT (lane_id) DO UPDATE SET ${assignments(seen)}`,
  );
}
