import type { Item, Stall } from "../../inbox/item.js";
import { move } from "../../inbox/move.js";
import { stalledItemsPage } from "../../inbox/open-items.js";
import type { Services, WriteContext } from "../../platform/runtime/context.js";
import { transact } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { assignments, row, sql } from "../../platform/store/sql.js";
import { welcome } from "../reconsider.js";
import { findRunner } from "./runner-rows.js";
import { ITEMS_PER_STEP } from "./verdict.js";

/** Counts a runner or a loop as connected until then, and makes work with these stalls due again. */
export async function connect(services: Services, lane: LaneRef, until: number, stalls: Stall[]): Promise<void> {
  for (let hasMore = true; hasMore; )
    hasMore = await transact(services, (context) => takeStep(context, lane, until, stalls));
}

/** Resolves to whether there may be more. */
async function takeStep(context: WriteContext, lane: LaneRef, until: number, stalls: Stall[]): Promise<boolean> {
  await context.db.lock("lane", lane.id);
  const before = await findRunner(context, lane.id);
  await setConnected(context, lane, until);
  if (!before) await welcome(context, lane, () => false);
  for (const stall of stalls) {
    const page = stalledItemsPage(lane, stall, { limit: ITEMS_PER_STEP }, sql`state = 'stalled'`);
    const freed = await move(context, lane, await context.db.all<Item>(sql`SELECT * ${page}`), { type: "unblocked" });
    if (freed.length > ITEMS_PER_STEP) return true;
  }
  return false;
}

export async function setConnected({ db, now }: WriteContext, lane: LaneRef, until: number): Promise<void> {
  await db.lock("lane", lane.id);
  const seen = { connected_until: until, seen_at: now };
  await db.run(
    sql`INSERT INTO runners ${row({ lane_id: lane.id, ...seen })} ON CONFLICT (lane_id) DO UPDATE SET ${assignments(seen)}`,
  );
}
