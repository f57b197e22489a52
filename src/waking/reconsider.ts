import { OWNER_LANE } from "../accounts/caller.js";
import type { Item } from "../inbox/item.js";
import { BLOCKED } from "../inbox/item.js";
import { isOpenIn, isStalledIn, itemAt, lockItems } from "../inbox/items.js";
import { move } from "../inbox/move.js";
import { reviewStall } from "../inbox/stalls.js";
import type { Happening, Happenings } from "../inbox/transitions.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { sql } from "../platform/store/sql.js";
import { prospectOf } from "./prospect.js";
import { isConnected } from "./runs/runner-rows.js";
import { canBeCalledFor, waysOf } from "./ways.js";

/** What becomes of a lane's work when something changes about how the lane is woken. */

/** Work is due again if what blocked it is gone. Call it after any such change: it leaves alone what is still blocked. */
export async function reconsider(context: WriteContext, lane: LaneRef): Promise<void> {
  const blocked = await lockItems(context, lane, isStalledIn(lane, BLOCKED));
  if (blocked.length === 0) return;
  const ways = await waysOf(context, lane);
  // Its resuming does this again.
  if (ways.isPaused) return;
  const freed: Item[] = [];
  const reworded = new Map<Item, Happening>();
  for (const item of blocked) {
    if (item.reason === "unread") {
      if (!canBeCalledFor(ways, item)) freed.push(item);
      continue;
    }
    const { stall, detail = null } = await prospectOf(context, ways, item);
    if (stall !== item.reason) freed.push(item);
    else if (detail !== item.detail) reworded.set(item, { type: "still_blocked", detail });
  }
  await move(context, lane, [...reworded.keys()], (item) => reworded.get(item) as Happening);
  for (const { reason } of reworded.keys()) reviewStall(context, lane, reason);
  await move(context, lane, freed, { type: "unblocked" });
}

/**
 * An endpoint was saved or started, and whoever did that may have mended it. So stalled work that it `takes` gets one more
 * try, and work that nothing has carried yet is offered to it. A subscriber can only hear of work that is announced again.
 */
export async function welcome(
  context: WriteContext,
  lane: LaneRef,
  takes: (item: Item) => boolean,
  { announce = false } = {},
): Promise<void> {
  await context.db.lock("lane", lane.id);
  const wasUnwatched = await context.db.change(
    sql`UPDATE lanes SET was_wakeable = 1 WHERE id = ${lane.id} AND was_wakeable = 0`,
  );
  const idle = await lockItems(
    context,
    lane,
    sql`${isOpenIn(lane)} AND state IN ('due', 'stalled') AND batch_id IS NULL`,
  );
  // What landed while the lane was unwatched gets its deadline now.
  const wanted = idle
    .filter((item) => item.reason !== "paused")
    .filter((item) => takes(item) || (wasUnwatched && item.state === "due"));
  await move(context, lane, wanted, (item) => ({ type: "unblocked", announce: announce && takes(item) }));
}

/**
 * A subscriber hears of the work that has waited for one. It gives no further try to work that was given up, because many
 * agents subscribe each time that they start.
 */
export async function welcomeSubscriber(context: WriteContext, lane: LaneRef, id: string): Promise<void> {
  const ways = await waysOf(context, lane);
  const subscriber = ways.subscribers.find((each) => each.id === id);
  if (!subscriber) return;
  const missed = new Set<number>();
  // A lane that has had no way to be woken found its earlier work by itself.
  const unread = sql`${isOpenIn(lane)} AND unread = 1 AND (state = 'due' OR reason = 'unreached')`;
  for (const item of ways.isWatched ? await lockItems(context, lane, unread) : [])
    if (subscriber.covers(item) && (await prospectOf(context, ways, item)).stall === "unreached") missed.add(item.seq);
  await welcome(context, lane, ({ seq }) => missed.has(seq), { announce: true });
  await reconsider(context, lane);
}

/** A lane that was woken while it had no key that worked could not read. It is woken again. */
export async function afterKeyResumed(context: WriteContext, lane: LaneRef): Promise<void> {
  await context.db.lock("lane", lane.id);
  const isOnlyKey = (await waysOf(context, lane)).workingKeys === 1 && lane.name !== OWNER_LANE;
  const unheard = sql`${isOpenIn(lane)} AND unread = 1 AND (state = 'woken' OR reason = 'unread')`;
  if (isOnlyKey)
    await move(context, lane, await lockItems(context, lane, unheard), { type: "unblocked", announce: true });
  await reconsider(context, lane);
}

/** An ask has been closed, decided or answered. The work that waited for it goes on. */
export async function stopWaiting(
  context: WriteContext,
  lane: LaneRef,
  askId: string,
  answerSeq: number | null,
): Promise<void> {
  const waiting = await lockItems(context, lane, sql`waits_for = ${askId}`);
  if (waiting.length === 0) return;
  const answer = answerSeq === null ? "none" : await howAnswerWakes(context, lane, await itemAt(context, answerSeq));
  await move(context, lane, waiting, { type: "answered", answer });
}

async function howAnswerWakes(
  context: Context,
  lane: LaneRef,
  answer: Item,
): Promise<Happenings["answered"]["answer"]> {
  const ways = await waysOf(context, lane);
  if (!ways.isWatched || ways.isPaused || isConnected(context, ways.runner)) return "wakes_with_it";
  // The answer came earlier, in a handoff of its own, and the agent has been woken for that.
  if (answer.state !== "due") return "wakes_alone";
  // The generic webhook names one handoff above the others, and that must be the answer.
  if (ways.target && ways.target.kind !== "webhook") return "wakes_with_it";
  return (await prospectOf(context, ways, answer)).by ? "wakes_alone" : "unheard";
}
