import { OWNER_LANE } from "../accounts/caller.js";
import { laneById } from "../accounts/lanes.js";
import type { Item } from "../inbox/item.js";
import { hasStalledForGood } from "../inbox/item.js";
import { itemAt } from "../inbox/items.js";
import type { JobKind } from "../jobs/job.js";
import { enqueue, laneJob } from "../jobs/outbox.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import { announce } from "../platform/runtime/context.js";
import { sql } from "../platform/store/sql.js";
import { answerInThread } from "./close.js";
import type { HandoffRow } from "./inbox.js";
import { NOTE_IN_FULL } from "./note-rows.js";
import { threadTopic } from "./threads.js";
import { writeNote } from "./write-note.js";

/** A lane that has handed work on must hear when that work has used up its tries. The owner has an alert for it. */

/** The sender is told by a job, since its lock cannot be taken while the recipient's is held. */
export async function noteStall(context: WriteContext, item: Item): Promise<void> {
  const handoff = await handoffOf(context, item.object_id);
  if (!handoff) return;
  context.db.signal(threadTopic(handoff.thread_id));
  const { from_lane_id, from_lane, to_lane_id, result_of } = handoff;
  if (from_lane_id === null || from_lane === OWNER_LANE || from_lane_id === to_lane_id || result_of !== null) return;
  await enqueue(
    context,
    laneJob(stallNotice, await laneById(context, from_lane_id), handoff.id, handoff.id),
    context.now,
  );
}

export const stallNotice: JobKind<string> = {
  name: "stall_notice",
  async prepare(context, { lane_id, payload: id }) {
    const handoff = await handoffOf(context, id);
    if (!handoff || !(await isNews(context, handoff))) return { action: "finish" };
    const lane = await laneById(context, lane_id);
    const { item_seq } = await writeNote(context, {
      accountId: lane.account_id,
      threadId: handoff.thread_id,
      from: null,
      to: { lane, hop: handoff.hop ?? 1, about: id },
      summary: summaryFor(handoff),
      body:
        `${handoff.to_lane} has used up its tries on ${id}, and is not woken for it again. The owner has been told, and may give it ` +
        "another. You can reassign it to another lane, or cancel it. If work of yours cannot be done without it, close that as failed. " +
        "Then close this notice without a result.",
    });
    context.db.signal(threadTopic(handoff.thread_id));
    await announce(context, { type: "ask.ended", lane, object_id: id, answerSeq: item_seq });
    return { action: "finish" };
  },
};

/** Each restart of a runner gives the work a try, and the sender need not be woken for each. */
async function isNews(context: Context, handoff: HandoffRow): Promise<boolean> {
  const item = await itemAt(context, handoff.item_seq);
  // An agent that answers on the thread and never closes anything has done the work.
  if (!hasStalledForGood(item) || (item.reason === "left_open" && (await answerInThread(context, handoff))))
    return false;
  const told = await context.db.find(sql`
    SELECT 1 FROM notes WHERE thread_id = ${handoff.thread_id} AND item_seq > ${item.seq} AND from_lane_id IS NULL AND about = ${handoff.id} LIMIT 1`);
  return told === undefined;
}

function summaryFor({ id, to_lane }: HandoffRow): string {
  return `Your handoff to ${to_lane} has stalled: ${id}`;
}

function handoffOf({ db }: Context, id: string): Promise<HandoffRow | undefined> {
  return db.find(sql`SELECT ${NOTE_IN_FULL} FROM notes WHERE id = ${id}`);
}
