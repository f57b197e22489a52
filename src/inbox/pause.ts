import { conflict, type Refusal } from "../platform/errors.js";
import type { Context } from "../platform/runtime/context.js";
import { sql } from "../platform/store/sql.js";

/** The owner has paused the lane. Nothing wakes it, and it may take no work. That changes under the lane's lock. */
export async function isPaused({ db }: Context, lane: { id: number }): Promise<boolean> {
  return (await db.find(sql`SELECT 1 FROM lanes WHERE id = ${lane.id} AND paused_at IS NOT NULL`)) !== undefined;
}

export function lanePaused(): Refusal {
  return conflict(
    "lane_paused",
    "The owner has paused this lane. Give back what you have claimed, and stop. You are woken when it is resumed.",
  );
}
