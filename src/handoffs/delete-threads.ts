import { setImmediate } from "node:timers/promises";
import type { Caller } from "../accounts/caller.js";
import { laneById, laneFilter, lockLanes } from "../accounts/lanes.js";
import type { Input, Output } from "../contract/operations.js";
import { unlist } from "../files/listings.js";
import { review } from "../inbox/alerts.js";
import { lockItems } from "../inbox/items.js";
import { move } from "../inbox/move.js";
import { invalid } from "../platform/errors.js";
import { type Context, transact, type WriteContext } from "../platform/runtime/context.js";
import { countWithin } from "../platform/store/paging.js";
import { among, given, nothing, type Sql, sql } from "../platform/store/sql.js";
import { announceClosed, endHandoff } from "./close.js";
import { endLooseEnds } from "./loose-ends.js";
import { NOTE_COLUMNS, type NoteSummaryRow, noteIndex } from "./note-rows.js";
import { charge, NOTE_SIZE, noteQuotaIsFull } from "./quota.js";
import { findThread, holdThread } from "./threads.js";

/**
 * Threads are deleted in small transactions, so that no wake waits long. Notes go oldest first and the thread goes last.
 * A deletion that is cut short therefore leaves a shorter thread that still works, and can be run again.
 */

const THREADS_AT_A_TIME = 25;
const NOTES_AT_A_TIME = 100;
const BYTES_AT_A_TIME = 4 * 2 ** 20;

type SizedNote = NoteSummaryRow & { size: number };
type Handoff = NoteSummaryRow & { to_lane_id: number; item_seq: number };

export async function deleteThread(
  context: Context,
  caller: Caller,
  { id }: Input<"deleteThread">,
): Promise<Output<"deleteThread">> {
  await findThread(context, caller, id);
  await eraseThreads(context, caller, [id], sql`1 = 1`);
  return { deleted: true };
}

export async function deleteThreads(
  context: Context,
  caller: Caller,
  input: Input<"deleteThreads">,
): Promise<Output<"deleteThreads">> {
  if (!(input.lane ?? input.before ?? input.since))
    throw invalid("lane, before or since is required, so that nothing is deleted by accident.");
  const lane = await laneFilter(context, caller, input.lane);
  const written = lane ? sql`from_lane_id = ${lane.id}` : sql`account_id = ${caller.account.id}`;
  const timeOf = (end: Sql): Sql =>
    sql`(SELECT created_at FROM notes WHERE thread_id = threads.id ORDER BY seq ${end} LIMIT 1)`;
  const isInPeriod = sql`1 = 1
    ${given(input.since, (since) => sql`AND ${timeOf(sql`ASC`)} >= ${Date.parse(since)}`)}
    ${given(input.before, (before) => sql`AND ${timeOf(sql`DESC`)} < ${Date.parse(before)}`)}`;
  const isFinished = sql`NOT EXISTS (
    SELECT 1 FROM notes JOIN items ON items.seq = notes.item_seq WHERE notes.thread_id = threads.id AND items.closed_at IS NULL)`;
  const isChosen = sql`${isInPeriod} ${input.include_open ? nothing : sql`AND ${isFinished}`}`;

  let deleted = 0;
  const spared = new Set<string>();
  for (let after = 0; ; ) {
    // By time, as SQLite gives the `seq` of a deleted note to a new one: threads begun meanwhile are left alone.
    const notes = await context.db.all<{ seq: number; thread_id: string }>(sql`
      SELECT seq, thread_id FROM notes WHERE ${written} AND seq > ${after} AND created_at <= ${context.now}
      ORDER BY seq LIMIT ${THREADS_AT_A_TIME}`);
    const last = notes.at(-1);
    if (!last) return { deleted, spared: spared.size };
    after = last.seq;
    const unseen = notes.map(({ thread_id }) => thread_id).filter((id) => !spared.has(id));
    const ids = await threadsAmong(context, unseen, isInPeriod);
    const gone = await eraseThreads(context, caller, ids, isChosen);
    deleted += gone.length;
    for (const id of ids) if (!gone.includes(id)) spared.add(id);
    // SQLite answers without a pause, so a long walk past other threads would keep the event loop from wakes.
    await setImmediate();
  }
}

async function threadsAmong({ db }: Context, ids: string[], condition: Sql): Promise<string[]> {
  const threads = await db.all<{ id: string }>(sql`SELECT id FROM threads WHERE id ${among(ids)} AND (${condition})`);
  return threads.map(({ id }) => id);
}

/** Resolves to those that it deleted. `isChosen` is a condition on `threads`, which is judged under each one's lock. */
async function eraseThreads({ services }: Context, caller: Caller, ids: string[], isChosen: Sql): Promise<string[]> {
  const gone: string[] = [];
  let left = ids;
  let begun: string | null = null;
  while (left.length > 0) {
    const step = await transact(services, async (context) => {
      for (const id of left.toSorted()) await holdThread(context, id);
      const chosen = await threadsAmong(context, left, sql`id = ${begun} OR (${isChosen})`);
      const notes = await firstNotes(context, chosen);
      await eraseNotes(context, caller, notes);
      return { chosen, emptied: await removeEmpty(context, caller, chosen), last: notes.at(-1) };
    });
    gone.push(...step.emptied);
    left = step.chosen.filter((id) => !step.emptied.includes(id));
    begun = step.last?.thread_id ?? null;
  }
  return gone;
}

async function firstNotes({ db }: Context, threadIds: string[]): Promise<SizedNote[]> {
  const notes = await db.all<SizedNote>(sql`
    SELECT ${NOTE_COLUMNS}, ${NOTE_SIZE} AS size FROM notes WHERE notes.thread_id ${among(threadIds)}
    ORDER BY notes.thread_id, notes.seq LIMIT ${NOTES_AT_A_TIME}`);
  const sizes = notes.map(({ size }) => size);
  return notes.slice(0, countWithin(sizes, BYTES_AT_A_TIME));
}

async function eraseNotes(context: WriteContext, caller: Caller, notes: SizedNote[]): Promise<void> {
  await endHandoffs(context, caller, notes);
  await context.db.run(sql`DELETE FROM notes WHERE seq ${among(notes.map(({ seq }) => seq))}`);
  await unlist(context, notes);
  const authors = new Set<number>();
  for (const { seq, from_lane_id, to_lane_id, size } of notes) {
    noteIndex.remove(context.db, seq);
    if (from_lane_id === null) continue;
    await charge(context, from_lane_id, to_lane_id, -size);
    authors.add(from_lane_id);
  }
  for (const id of authors) {
    const author = await laneById(context, id);
    review(context, noteQuotaIsFull, author.account_id, id);
  }
}

/** Their items stay, closed and without words. Journals and notices name them by a `seq` that SQLite would use again. */
async function endHandoffs(context: WriteContext, caller: Caller, notes: NoteSummaryRow[]): Promise<void> {
  const handoffs = notes.filter((note): note is Handoff => note.item_seq !== null);
  await lockLanes(
    context,
    handoffs.flatMap(({ from_lane_id, to_lane_id }) => [from_lane_id ?? to_lane_id, to_lane_id]),
  );
  for (const laneId of new Set(handoffs.map(({ to_lane_id }) => to_lane_id))) {
    const lane = await laneById(context, laneId);
    const items = await lockItems(context, lane, sql`seq ${among(handoffs.map(({ item_seq }) => item_seq))}`);
    await move(context, lane, items, { type: "erased" });
  }
  const open = handoffs.filter(({ closed_at }) => closed_at === null);
  // All are closed first, so that none is woken again because it waited for another.
  for (const handoff of open) await endHandoff(context, handoff, { by: caller.lane });
  for (const handoff of open) {
    await endLooseEnds(context, await laneById(context, handoff.to_lane_id), handoff.id, caller.lane);
    await announceClosed(context, handoff, undefined);
  }
}

async function removeEmpty(context: WriteContext, { account }: Caller, ids: string[]): Promise<string[]> {
  const empty = await threadsAmong(context, ids, sql`NOT EXISTS (SELECT 1 FROM notes WHERE thread_id = threads.id)`);
  await context.db.run(sql`DELETE FROM threads WHERE id ${among(empty)}`);
  await context.db.run(sql`
    DELETE FROM thread_lanes WHERE lane_id IN (SELECT id FROM lanes WHERE account_id = ${account.id}) AND thread_id ${among(empty)}`);
  return empty;
}
