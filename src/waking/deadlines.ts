import { laneById } from "../accounts/lanes.js";
import { endClaim } from "../inbox/claims.js";
import type { Item, ItemState } from "../inbox/item.js";
import { lockItems } from "../inbox/items.js";
import { DEADLINES, move } from "../inbox/move.js";
import { earliestIn } from "../inbox/open-items.js";
import type { Happening, Outlook } from "../inbox/transitions.js";
import { PATIENCE } from "../inbox/transitions.js";
import type { JobKind } from "../jobs/job.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { sql } from "../platform/store/sql.js";
import { removeLapsedCallbacks } from "./events/mcp/lapse.js";
import { prospectOf } from "./prospect.js";
import type { Ways } from "./ways.js";
import { canBeCalledFor, waysOf } from "./ways.js";

/** What happens when an item's deadline comes. Each lane has one job for this, due at the earliest of them. */

const AT_A_TIME = 200;
const NEVER = Number.POSITIVE_INFINITY;
const WITH_A_DEADLINE: ItemState[] = ["later", "due", "woken", "claimed", "waiting"];

export const deadlines: JobKind<null> = {
  name: DEADLINES,
  async prepare(context, job) {
    const lane = await laneById(context, job.lane_id);
    const nextLapse = await removeLapsedCallbacks(context, lane);
    const isOverdue = sql`deadline <= ${context.now}`;
    const overdue = await context.db.all<Item>(earliestIn(lane, WITH_A_DEADLINE, AT_A_TIME, isOverdue));
    if (overdue.length > 0) await timeOut(context, await waysOf(context, lane), overdue);
    const next = await context.db.find<Item>(earliestIn(lane, WITH_A_DEADLINE, 1));
    const until = Math.min(next?.deadline ?? NEVER, nextLapse ?? NEVER);
    return until === NEVER ? { action: "finish" } : { action: "postpone", until };
  },
};

async function timeOut(context: WriteContext, ways: Ways, overdue: Item[]): Promise<void> {
  const happenings = new Map<Item, Happening>();
  for (const item of overdue) {
    // A claim that runs out on open work means that its run died.
    if (item.claim_id !== null) await endClaim(context, ways.lane, item, "lapsed");
    else happenings.set(item, { type: "timed_out", outlook: await outlookFor(context, ways, item) });
  }
  await move(context, ways.lane, [...happenings.keys()], (item) => happenings.get(item) as Happening);
}

async function outlookFor(context: Context, ways: Ways, item: Item): Promise<Outlook> {
  // Its wake is yet to be tried.
  if (item.state === "later") return { is: "in_hand", until: context.now + PATIENCE };
  // A run ends by its own lease.
  if (item.run_id !== null) return { is: "in_hand", until: context.now + PATIENCE };
  if (ways.isPaused) return { is: "stuck", stall: "paused" };
  if (item.state !== "due") {
    if (!ways.isWatched) return { is: "unwatched" };
    if (!item.unread || hasLookedSinceWake(ways, item)) return { is: "heard" };
    if (canBeCalledFor(ways, item)) return { is: "stuck", stall: "unread" };
  }
  const { by, at = 0, stall = "unreached", detail } = await prospectOf(context, ways, item);
  if (by) return { is: "in_hand", until: Math.max(at, context.now + PATIENCE) };
  return ways.isWatched ? { is: "stuck", stall, detail } : { is: "unwatched" };
}

export function hasLookedSinceWake({ unreadSince }: Ways, { woken_at }: Item): boolean {
  return unreadSince === null || unreadSince > (woken_at ?? 0);
}

/** Their waits start again from now. What is put off keeps the time that was named for it. */
export async function restartDeadlines(context: WriteContext, setAfter: number): Promise<void> {
  const isFromFuture = sql`closed_at IS NULL AND put_off IS NULL AND (since > ${setAfter} OR woken_at > ${setAfter} OR read_at > ${setAfter})`;
  const lanes = await context.db.all<LaneRef>(
    sql`SELECT id, account_id, name FROM lanes WHERE id IN (SELECT lane_id FROM items WHERE ${isFromFuture}) ORDER BY id DESC`,
  );
  for (const lane of lanes) {
    const items = await lockItems(context, lane, sql`lane_id = ${lane.id} AND ${isFromFuture}`);
    await move(context, lane, items, { type: "clock_set_back" });
  }
}
