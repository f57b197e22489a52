import { OWNER_LANE } from "../accounts/caller.js";
import { laneById } from "../accounts/lanes.js";
import { itemBehind, startWaiting, whoIs } from "../inbox/asks.js";
import type { Item } from "../inbox/item.js";
import { isGivenUp } from "../inbox/item.js";
import { itemAt, lockItems } from "../inbox/items.js";
import { move } from "../inbox/move.js";
import type { JobKind } from "../jobs/job.js";
import { enqueue, laneJob } from "../jobs/outbox.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import { announce } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { sql } from "../platform/store/sql.js";
import { answerInThread } from "./close.js";
import type { HandoffRow } from "./inbox.js";
import { NOTE_IN_FULL } from "./note-rows.js";
import { threadTopic } from "./threads.js";
import { writeNote } from "./write-note.js";

/**
 * A lane that has handed work on must hear when that work has used up its tries. Like the owner's alert, its notice is open
 * only while that is true.
 */

/** The work has been given up, or is no longer. A job sees to its sender, whose lock cannot be taken behind the recipient's. */
export async function reviewStallNotice(context: WriteContext, item: Item): Promise<void> {
  const handoff = await handoffOf(context, item.object_id);
  if (!handoff) return;
  context.db.signal(threadTopic(handoff.thread_id));
  const { id, from_lane_id, from_lane, result_of } = handoff;
  if (from_lane_id === null || from_lane === OWNER_LANE || from_lane_id === item.lane_id || result_of !== null) return;
  await enqueue(context, laneJob(stallNotice, await laneById(context, from_lane_id), id, id), context.now);
}

export const stallNotice: JobKind<string> = {
  name: "stall_notice",
  async prepare(context, { lane_id, payload: id }) {
    const handoff = await handoffOf(context, id);
    if (!handoff) return { action: "finish" };
    const sender = await laneById(context, lane_id);
    const item = await itemAt(context, handoff.item_seq);
    const isNotice = sql`seq IN (
      SELECT item_seq FROM notes WHERE thread_id = ${handoff.thread_id} AND from_lane_id IS NULL AND about = ${id})`;
    const notices = await lockItems(context, sender, sql`${isNotice} AND closed_at IS NULL`);
    if (!isGivenUp(item)) {
      await move(context, sender, notices, { type: "closed" });
      if (item.state !== "closed") await waitAgain(context, sender, handoff, Math.max(context.now, item.landed_at));
    } else if (notices.length === 0 && !(await wasAnswered(context, handoff, item)))
      await tell(context, sender, handoff);
    return { action: "finish" };
  },
};

/** The sender's own work waits for this handoff from now on, also if the news of a stall had released it. */
export async function waitAgain(
  context: WriteContext,
  sender: LaneRef,
  { id, about, to_lane }: Pick<HandoffRow, "id" | "about" | "to_lane">,
  askedAt: number,
): Promise<void> {
  const released = about ? await lockItems(context, sender, sql`seq = ${itemBehind(about)} AND waits_for IS NULL`) : [];
  const waiting = await lockItems(context, sender, sql`waits_for = ${id}`);
  await startWaiting(context, sender, [...waiting, ...released], id, whoIs(to_lane), askedAt);
}

/** An agent that answers on the thread and never closes anything has done the work. */
async function wasAnswered(context: Context, handoff: HandoffRow, { reason }: Item): Promise<boolean> {
  return reason === "left_open" && (await answerInThread(context, handoff)) !== undefined;
}

async function tell(context: WriteContext, lane: LaneRef, { id, thread_id, to_lane, hop }: HandoffRow): Promise<void> {
  const { item_seq } = await writeNote(context, {
    accountId: lane.account_id,
    threadId: thread_id,
    from: null,
    to: { lane, hop: hop ?? 1, about: id },
    summary: `Your handoff to ${to_lane} has stalled: ${id}`,
    body:
      `${to_lane} has used up its tries on ${id}, and is not woken for it again. The owner has been told, and may give it ` +
      "another. You can reassign it to another lane, or cancel it. If work of yours cannot be done without it, close that as failed. " +
      "Then close this notice without a result.",
  });
  context.db.signal(threadTopic(thread_id));
  await announce(context, { type: "ask.ended", lane, object_id: id, answerSeq: item_seq });
}

function handoffOf({ db }: Context, id: string): Promise<HandoffRow | undefined> {
  return db.find(sql`SELECT ${NOTE_IN_FULL} FROM notes WHERE id = ${id}`);
}
