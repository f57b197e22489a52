import type { Caller } from "../accounts/caller.js";
import { OWNER_LANE } from "../accounts/caller.js";
import { ownerLane } from "../accounts/lanes.js";
import { latestLanded } from "../inbox/asks.js";
import type { Item } from "../inbox/item.js";
import { itemAt } from "../inbox/items.js";
import { OwnerMustHear } from "../inbox/limit-reached.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import { announce } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { type Sql, sql } from "../platform/store/sql.js";
import { HOUR } from "../platform/time.js";
import { MOST_HOPS } from "./hop-limit.js";
import type { HandoffRow } from "./inbox.js";
import { holdThread, joinThread } from "./threads.js";
import { writeNote } from "./write-note.js";

/**
 * A reminder is a later handoff or a follow-up. An agent that answers each one by setting the next would run for ever, and
 * since each may start a thread, no thread's hops would stop it. So a reminder goes on counting from the one that led to it.
 */

/** An assistant whose only handoffs are reminders also sets them because a person has asked it to, some time later. */
const LEADS_TO_NEXT_WITHIN = HOUR;

export interface Hops {
  thread_id: string;
  hops: number;
}

/** The hop of a reminder that the caller sets now, in this thread if one is given. Past the limit it is refused. */
export async function hopOfReminder(context: Context, caller: Caller, inThread?: Hops): Promise<number> {
  if (caller.isOwner) return 1;
  const [furthest] = [inThread, await reminderInHand(context, caller.lane)]
    .filter((each) => each !== undefined)
    .sort((a, b) => b.hops - a.hops);
  if (!furthest || furthest.hops < MOST_HOPS) return (furthest?.hops ?? 0) + 1;
  throw new OwnerMustHear(
    "hop_limit_reached",
    `This would be hop ${MOST_HOPS + 1} with no person in between, so nothing was sent, and the owner has been told. Do not set deliver_at or follow_up_at for this work again.`,
    (telling, lane) => tellOfStoppedReminders(telling, lane, furthest.thread_id),
  );
}

/** A handoff that a lane sends itself and then snoozes is a reminder by other means. Call it before the snooze. */
export async function countSnoozeAsReminder(context: WriteContext, caller: Caller, handoff: HandoffRow): Promise<void> {
  if (handoff.deliver_at !== null || (await itemAt(context, handoff.item_seq)).snoozes > 0) return;
  const hop = Math.max(handoff.hop ?? 1, await hopOfReminder(context, caller));
  await context.db.run(sql`UPDATE notes SET hop = ${hop} WHERE seq = ${handoff.seq}`);
}

/** An expression on `items` and its `notes`: its hop if it is a reminder, or the answer to a later handoff. Otherwise null. */
const HOP_AS_REMINDER = sql`CASE
  WHEN notes.deliver_at IS NOT NULL OR (items.snoozes > 0 AND notes.from_lane_id = items.lane_id) THEN notes.hop
  WHEN items.sender <> ${OWNER_LANE} THEN (SELECT hop FROM notes AS ask WHERE ask.id = notes.result_of AND ask.deliver_at IS NOT NULL) END`;

/**
 * A condition on `items`: it is a reminder, new work from outside, or a person's word. What else a lane sends itself, other answers
 * of agents, and the server's word of a failed send can all be steps of a loop, and are passed over.
 */
function isCauseOfWork(lane: LaneRef): Sql {
  return sql`coalesce(
    (SELECT ${HOP_AS_REMINDER} IS NOT NULL OR items.sender = ${OWNER_LANE} OR source IS NOT NULL OR (result_of IS NULL AND from_lane_id <> ${lane.id})
     FROM notes WHERE id = items.object_id), items.kind <> 'handoff')`;
}

/** The last such work that has landed, if that is a reminder which the lane has just dealt with. */
async function reminderInHand({ db, now }: Context, lane: LaneRef): Promise<Hops | undefined> {
  // By when it landed, as work that has waited for a reminder is announced again after it.
  const last = await db.find<Item>(
    sql`SELECT items.* ${latestLanded(lane)} WHERE ${isCauseOfWork(lane)} ORDER BY landed_at DESC, items.seq DESC LIMIT 1`,
  );
  if (!last) return undefined;
  const touchedAt = Math.max(
    last.landed_at,
    last.woken_at ?? 0,
    last.read_at ?? 0,
    last.claimed_at ?? 0,
    last.closed_at ?? 0,
  );
  if (last.state !== "claimed" && touchedAt < now - LEADS_TO_NEXT_WITHIN) return undefined;
  return db.find(sql`
    SELECT notes.thread_id, ${HOP_AS_REMINDER} AS hops FROM items JOIN notes ON notes.id = items.object_id
    WHERE items.seq = ${last.seq} AND ${HOP_AS_REMINDER} IS NOT NULL`);
}

/** It is no alert: the loop has ended, so there is no cause that could go, and only the owner knows whether it should go on. */
async function tellOfStoppedReminders(context: WriteContext, lane: LaneRef, threadId: string): Promise<void> {
  const owner = await ownerLane(context, lane.account_id);
  await holdThread(context, threadId);
  const untold = await context.db.find(sql`
    SELECT 1 FROM threads WHERE id = ${threadId} AND NOT EXISTS (
      SELECT 1 FROM notes WHERE thread_id = threads.id AND from_lane_id IS NULL AND to_lane_id = ${owner.id}
        AND (SELECT closed_at IS NULL FROM items WHERE seq = notes.item_seq))`);
  if (!untold) return;
  await writeNote(context, {
    accountId: lane.account_id,
    threadId,
    from: null,
    to: {
      lane: owner,
      hop: MOST_HOPS + 1,
      link: `/threads/${threadId}`,
      gist: `The lane "${lane.name}" keeps setting reminders`,
    },
    summary: `The lane "${lane.name}" keeps setting reminders, and its next one was refused`,
    body:
      `It has had ${MOST_HOPS} hops in a row with no person in between, and the last is in this thread. Nothing will wake it for that work again. ` +
      "If the work should go on, hand it to the lane on this thread, which starts the count again. If it should recur, make it a schedule.",
  });
}

/** A later handoff has come due. */
export async function welcomeReminder(context: WriteContext, lane: LaneRef, item: Item): Promise<void> {
  const note = await context.db.one<{ thread_id: string; from_lane_id: number }>(
    sql`SELECT thread_id, from_lane_id FROM notes WHERE id = ${item.object_id}`,
  );
  await joinThread(context, note.thread_id, lane.id);
  // Work that waits for the lane's own reminder has waited for the time, and not for an answer.
  if (note.from_lane_id === lane.id)
    await announce(context, { type: "ask.ended", lane, object_id: item.object_id, answerSeq: item.seq });
}
