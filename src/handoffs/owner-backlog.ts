import { accountById, planOf } from "../accounts/accounts.js";
import { laneById, ownerLane } from "../accounts/lanes.js";
import type { Alert } from "../inbox/alerts.js";
import { REMINDED_EVERY } from "../inbox/alerts.js";
import { isOpenIn } from "../inbox/items.js";
import { LimitReached } from "../inbox/limit-reached.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { sql } from "../platform/store/sql.js";
import { counted } from "../platform/text.js";

/** Hops bound one thread. This keeps a lane from burying the owner with many threads. */

const MOST_WAITING = 1000;
const IN_WORDS = counted(MOST_WAITING, "open handoff");

async function isFull(context: Context, account: { plan: string }, from: LaneRef, owner: LaneRef): Promise<boolean> {
  if (!planOf(context, account).rate_limits) return false;
  const waiting = sql`FROM (
    SELECT 1 FROM items WHERE ${isOpenIn(owner)} AND kind = 'handoff' AND sender = ${from.name} UNION ALL
    SELECT 1 FROM items WHERE lane_id = ${owner.id} AND closed_at IS NULL AND put_off IS NOT NULL AND sender = ${from.name}) AS waiting`;
  return (await context.db.countUpTo(MOST_WAITING, waiting)) === MOST_WAITING;
}

/** The owner's lane must be locked. */
export async function requireRoomWithOwner(
  context: WriteContext,
  { account, lane }: { account: { plan: string }; lane: LaneRef },
  owner: LaneRef,
): Promise<void> {
  if (await isFull(context, account, lane, owner))
    throw new LimitReached(
      `The owner has ${IN_WORDS} from this lane, and has been told to close some. A note without "to" still works.`,
      ownerBacklogIsFull,
    );
}

export const ownerBacklogIsFull: Alert = {
  name: "owner-backlog",
  paceMs: REMINDED_EVERY,
  async check(context, accountId, laneId) {
    const lane = await laneById(context, Number(laneId));
    if (!(await isFull(context, await accountById(context, accountId), lane, await ownerLane(context, accountId))))
      return undefined;
    return {
      summary: `You have ${IN_WORDS} from ${lane.name}, and more are being refused`,
      body: "Close some to let it send again. If it has run away, pause its key, and delete the threads begun since then.",
      link: `/lanes/${lane.name}`,
      commands: [`thread delete --lane ${lane.name} --since DATE --include-open`],
    };
  },
};
