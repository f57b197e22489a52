import { type Caller, OWNER_LANE } from "../accounts/caller.js";
import { spendDailyCap } from "../accounts/daily-cap.js";
import { lockLanes } from "../accounts/lanes.js";
import type { Note } from "../contract/handoffs.js";
import type { Input } from "../contract/operations.js";
import { requireListable } from "../files/listings.js";
import { findAskingWork, startWaiting, whoIs } from "../inbox/asks.js";
import { timeAhead } from "../inbox/later.js";
import { invalid, notFound } from "../platform/errors.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { sql } from "../platform/store/sql.js";
import { MOST_HOPS, requireEscalation } from "./hop-limit.js";
import { viewNote } from "./note-rows.js";
import { storePlainNote } from "./notes.js";
import { requireRoomWithOwner } from "./owner-backlog.js";
import { bytesUsedBy, requireRoom, requireRoomToEnd } from "./quota.js";
import { hopOfReminder } from "./reminders.js";
import { lockThread, setHops, startThread } from "./threads.js";
import { writeNote } from "./write-note.js";

export async function sendHandoff(context: WriteContext, caller: Caller, input: Input<"sendHandoff">): Promise<Note> {
  const accountId = caller.account.id;
  const at = input.deliver_at ? timeAhead(context, "deliver_at", input.deliver_at) : undefined;
  const { used, ...lane } = await recipientAndBytesUsed(context, caller, input.to);
  const thread = input.thread_id ? await lockThread(context, caller, input.thread_id) : undefined;
  const hopsSoFar = thread?.hops ?? 0;
  // Ahead of the cap, so that a send which must wait for its lane does not hold up the key's others.
  await lockLanes(context, thread || input.about ? [lane.id, caller.lane.id] : [lane.id]);
  const work = await findAskingWork(context, caller, {
    about: input.about,
    inThread:
      thread && (at || lane.id !== caller.lane.id)
        ? sql`SELECT item_seq FROM notes WHERE thread_id = ${thread.id}`
        : undefined,
  });

  // A person in the loop is what the limit is there to ensure, so theirs starts the count again.
  let hop = caller.isOwner ? 1 : hopsSoFar + 1;
  if (at && lane.name !== OWNER_LANE)
    hop = await hopOfReminder(context, caller, thread && { thread_id: thread.id, hops: thread.hops });
  if (thread && hop > MOST_HOPS) {
    await requireEscalation(context, caller, thread.id, lane);
    requireRoomToEnd(used, input.body ?? "");
  } else {
    requireRoom(used);
    if (lane.name === OWNER_LANE) await requireRoomWithOwner(context, caller, lane);
  }
  const files = input.files ?? [];
  if (files.length > 0) await requireListable(context, caller, files);
  // The last check, as it writes. A refusal after a write would undo all that shares the transaction.
  if (hopsSoFar === 0) await spendDailyCap(context, caller);

  const threadId = thread ? await setHops(context, thread.id, hop) : await startThread(context, accountId, hop);
  const { summary, body } = input;
  const to = { lane, hop, about: work[0]?.object_id, at };
  const note = await writeNote(context, {
    accountId,
    threadId,
    from: caller.lane,
    to,
    summary,
    body: body ?? "",
    files,
  });
  await startWaiting(context, caller.lane, work, note.id, whoIs(lane.name), at);
  return viewNote(context, note);
}

/** One statement for both, because this is the path that sets our throughput. */
async function recipientAndBytesUsed(
  context: Context,
  caller: Caller,
  name: string,
): Promise<LaneRef & { used: number }> {
  const found = await context.db.find<LaneRef & { used: number }>(sql`
    SELECT id, account_id, name, ${bytesUsedBy(context, caller)} AS used FROM lanes
    WHERE account_id = ${caller.account.id} AND name = ${name}`);
  if (!found) throw notFound(`lane named "${name}"`, "List the lanes to see their names.");
  return found;
}

export function storeNote(context: WriteContext, caller: Caller, input: Input<"storeNote">): Promise<Note> {
  if (input.about && !input.to) throw invalid("to is required with about: only a handoff can be answered.");
  if (input.deliver_at && !input.to)
    throw invalid(`to is required with deliver_at. To remind yourself, give your own lane, "${caller.lane.name}".`);
  return input.to ? sendHandoff(context, caller, { ...input, to: input.to }) : storePlainNote(context, caller, input);
}
