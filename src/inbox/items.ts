import type { ItemKind } from "../contract/item-kinds.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { among, raw, type Sql, sql } from "../platform/store/sql.js";
import type { Item, Stall } from "./item.js";

/** Finding items. */

/** How far the mount counts what it leaves out. */
export const MOST_COUNTED = 1000;

export function itemAt({ db }: Context, seq: number): Promise<Item> {
  return db.one(sql`SELECT * FROM items WHERE seq = ${seq}`);
}

/** The lane's items that meet a condition, oldest first, for a change to them. */
export async function lockItems({ db }: WriteContext, lane: LaneRef, condition: Sql): Promise<Item[]> {
  await db.lock("lane", lane.id);
  // The `+ 0` leaves the choice of an index to the condition.
  return db.all(sql`SELECT * FROM items WHERE ${condition} AND lane_id + 0 = ${lane.id} ORDER BY seq + 0`);
}

/** A condition on `items`: it is in the lane's inbox. */
export function isOpenIn(lane: { id: number }): Sql {
  return sql`items.lane_id = ${lane.id} AND items.closed_at IS NULL AND items.put_off IS NULL`;
}

/** A condition on `items`. An item that was given up keeps its reason while it is claimed. */
export function isStalledIn(lane: { id: number }, stalls: readonly Stall[]): Sql {
  return sql`items.lane_id = ${lane.id} AND items.reason IS NOT NULL AND items.reason ${among(stalls)}`;
}

/** The columns of `lanes` that count open items, for the kinds whose number is shown. `move.ts` keeps them. */
export const OPEN_COUNTERS: Partial<Record<ItemKind, string>> = { handoff: "open_handoffs", mail: "open_mail" };

export async function countOpenItems({ db }: Context, lane: { id: number }, kind: ItemKind): Promise<number> {
  const counter = OPEN_COUNTERS[kind];
  if (!counter) return db.count(sql`FROM items WHERE ${isOpenIn(lane)} AND kind = ${kind}`);
  return (await db.one<{ open: number }>(sql`SELECT ${raw(counter)} AS open FROM lanes WHERE id = ${lane.id}`)).open;
}
