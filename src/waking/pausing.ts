import type { Caller } from "../accounts/caller.js";
import { OWNER_LANE } from "../accounts/caller.js";
import { laneNamed } from "../accounts/lanes.js";
import type { Input, Output } from "../contract/operations.js";
import { isOpenIn, lockItems } from "../inbox/items.js";
import { move } from "../inbox/move.js";
import { hurry } from "../jobs/outbox.js";
import { invalid } from "../platform/errors.js";
import type { WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { laneTopic } from "../platform/runtime/events.js";
import { type Sql, sql } from "../platform/store/sql.js";
import { rejoinLine } from "./events/backlog.js";
import { reconsider } from "./reconsider.js";
import { stopRun } from "./runs/stopping.js";
import { wakeQueue } from "./targets/batches.js";

/** While a lane is paused, its calls and events wait where they are, and new work is offered to nothing. */

export async function pauseLane(
  context: WriteContext,
  caller: Caller,
  input: Input<"pauseLane">,
): Promise<Output<"pauseLane">> {
  const lane = await laneNamed(context, caller.account.id, input.lane);
  if (lane.name === OWNER_LANE) throw invalid(`lane must not be "${OWNER_LANE}", which is where your alerts arrive.`);
  if (await setPaused(context, lane, true)) await stopRun(context, lane, "paused");
  return { lane: lane.name, paused: true };
}

export async function resumeLane(
  context: WriteContext,
  caller: Caller,
  input: Input<"resumeLane">,
): Promise<Output<"resumeLane">> {
  const { db } = context;
  const lane = await laneNamed(context, caller.account.id, input.lane);
  if (!(await setPaused(context, lane, false))) return { lane: lane.name, paused: false };

  const isIdle = sql`(state = 'woken' OR (state = 'due' AND batch_id IS NULL) OR (state = 'stalled' AND reason = 'paused'))`;
  // An agent that was woken for it may have been turned away since. The event of any other work has yet to go out.
  await move(context, lane, await lockItems(context, lane, sql`${isOpenIn(lane)} AND ${isIdle}`), ({ woken_at }) => ({
    type: "unblocked",
    announce: woken_at !== null,
  }));
  await reconsider(context, lane);

  const idsIn = (table: Sql): Promise<{ id: string }[]> =>
    db.all<{ id: string }>(sql`SELECT id FROM ${table} WHERE lane_id = ${lane.id}`);
  for (const { id } of await idsIn(sql`subscriptions`)) await rejoinLine(context, id);
  for (const { id } of await idsIn(sql`callbacks`)) await hurry(context, { queue: id });
  await hurry(context, { queue: wakeQueue(lane.id) });
  return { lane: lane.name, paused: false };
}

/** Resolves to whether that is a change. */
async function setPaused({ db, now }: WriteContext, lane: LaneRef, paused: boolean): Promise<boolean> {
  await db.lock("lane", lane.id);
  db.signal(laneTopic(lane.id));
  const wasOtherwise = paused ? sql`paused_at IS NULL` : sql`paused_at IS NOT NULL`;
  return (
    (await db.change(
      sql`UPDATE lanes SET paused_at = ${paused ? now : null} WHERE id = ${lane.id} AND ${wasOtherwise}`,
    )) > 0
  );
}
