import type { Item } from "../../inbox/item.js";
import { isOpenIn } from "../../inbox/items.js";
import { isClaimedIn } from "../../inbox/open-items.js";
import { isPaused } from "../../inbox/pause.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { laneTopic } from "../../platform/runtime/events.js";
import { among, sql } from "../../platform/store/sql.js";
import { briefingOf, wantsRun } from "./briefing.js";
import type { Running, Stop } from "./runner-rows.js";
import { findRunner, isRunning } from "./runner-rows.js";

/** We can only ask a run to stop. It keeps the lane until it has, so that two commands never work at once. */

/** Tells the lane's run, if it has one, to stop. The lane's lock must be held. */
export async function stopRun({ db }: WriteContext, lane: LaneRef, why: Stop): Promise<void> {
  // A pause can be taken back, so it must not replace a cancel.
  await db.run(sql`
    UPDATE runners SET stop = ${why} WHERE lane_id = ${lane.id} AND run_id IS NOT NULL AND (stop IS NULL OR stop = 'paused')`);
  db.signal(laneTopic(lane.id));
}

/** If the lane is resumed before its runner has heard of the pause, the run goes on. */
export async function stopInForce(context: Context, lane: LaneRef, { stop }: Running): Promise<Stop | null> {
  return stop === "paused" && !(await isPaused(context, lane)) ? null : stop;
}

/** Someone else has taken these items from the lane. They are as they were before that. */
export async function stopRunIfIdle(context: WriteContext, lane: LaneRef, taken: Item[]): Promise<void> {
  const run = await findRunner(context, lane.id);
  if (!isRunning(run) || run.stop === "cancelled") return;
  const backlogEnd = backlogEndOf(run);
  const isItsWork = (item: Item): boolean => isWorkOf(run, backlogEnd, item);
  if (!taken.some(isItsWork)) return;
  if ((await context.db.all<Item>(sql`SELECT * FROM items WHERE ${isClaimedIn(lane)}`)).some(isItsWork)) return;
  // To read a decision closes it, so a run that is carrying one out has nothing open to show for that. One about the work
  // that was taken is no longer to be carried out.
  const decided = sql`
    SELECT 1 FROM items WHERE lane_id = ${lane.id} AND closed_at >= ${run.started_at} AND kind = 'decision' AND read_at IS NOT NULL
      AND NOT EXISTS (SELECT 1 FROM approvals WHERE id = items.object_id AND about ${among(taken.map(({ object_id }) => object_id))})
    LIMIT 1`;
  if (await context.db.find(decided)) return;
  if (!(await hasUnclaimedWork(context, lane, run, backlogEnd))) await stopRun(context, lane, "cancelled");
}

function backlogEndOf(run: Running): number {
  const { hasBacklog, lastSeq } = briefingOf(run);
  return hasBacklog ? lastSeq : 0;
}

/** What it holds, has claimed, has in its backlog, or has read since it started. */
function isWorkOf(run: Running, backlogEnd: number, item: Item): boolean {
  const { state, seq, unread, read_at } = item;
  if (state === "claimed") return item.run_id === run.run_id || item.claim_key_id === run.key_id;
  if (seq <= backlogEnd && wantsRun(item)) return true;
  // `read_at` is only the first reading. Work in these states has come back since then, which made it unread.
  return !unread && ((read_at ?? 0) >= run.started_at || state === "due" || state === "woken" || state === "later");
}

/** The rest of `isWorkOf`, asked of the store, since a lane can have any amount of open work. */
async function hasUnclaimedWork({ db }: Context, lane: LaneRef, run: Running, backlogEnd: number): Promise<boolean> {
  const isInBacklog = sql`seq + 0 <= ${backlogEnd} AND (state IN ('due', 'woken') OR reason = 'no_allowance')`;
  const wasRead = sql`unread = 0 AND (read_at >= ${run.started_at} OR state IN ('due', 'woken', 'later'))`;
  const found = await db.find(
    sql`SELECT 1 FROM items WHERE ${isOpenIn(lane)} AND state <> 'claimed' AND ((${isInBacklog}) OR (${wasRead})) LIMIT 1`,
  );
  return found !== undefined;
}
