import type { Caller } from "../accounts/caller.js";
import { confirm } from "../accounts/caller.js";
import type { Note } from "../contract/handoffs.js";
import type { Input, Output } from "../contract/operations.js";
import { requireListable } from "../files/listings.js";
import { hasStalledForGood } from "../inbox/item.js";
import { itemAt } from "../inbox/items.js";
import { noteRead } from "../inbox/reading.js";
import { notFound } from "../platform/errors.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import { watch } from "../platform/runtime/watch.js";
import {
  amongRows,
  countWithin,
  joinPages,
  newestFirst,
  oldestFirst,
  pageAlong,
  toAwaitedPage,
  toPage,
  type Walk,
} from "../platform/store/paging.js";
import { type Sql, sql } from "../platform/store/sql.js";
import type { Reader } from "../platform/store/store.js";
import { SECOND } from "../platform/time.js";
import { excerptOf } from "./excerpt.js";
import {
  NOTE_COLUMNS,
  NOTE_IN_FULL,
  type NoteRow,
  type NoteSummaryRow,
  noteIndex,
  viewNote,
  viewSummary,
} from "./note-rows.js";
import { readBytesUsed, requireRoom } from "./quota.js";
import { findThread, lockThread, maySee, startThread, threadTopic } from "./threads.js";
import { writeNote } from "./write-note.js";

/** Fewer notes than this are quicker to look through than to find by another index. */
const MANY_NOTES = 2000;
/** A page of a thread ends early at this much body text. */
const LARGEST_PAGE_BYTES = 2 * 2 ** 20;

function isVisibleTo(caller: Caller): Sql {
  return maySee(caller, sql`notes.account_id`, sql`notes.thread_id`);
}

export function findNote({ db }: Context, caller: Caller, id: string): Promise<NoteRow | undefined> {
  return db.find(sql`SELECT ${NOTE_IN_FULL} FROM notes WHERE notes.id = ${id} AND ${isVisibleTo(caller)}`);
}

export async function storePlainNote(context: WriteContext, caller: Caller, input: Input<"storeNote">): Promise<Note> {
  const accountId = caller.account.id;
  const thread = input.thread_id ? await lockThread(context, caller, input.thread_id) : undefined;
  requireRoom(await readBytesUsed(context, caller));
  const files = input.files ?? [];
  await requireListable(context, caller, files);
  const threadId = thread?.id ?? (await startThread(context, accountId, 0));
  return viewNote(
    context,
    await writeNote(context, {
      accountId,
      threadId,
      from: caller.lane,
      summary: input.summary,
      body: input.body ?? "",
      files,
    }),
  );
}

export async function getNote(context: Context, caller: Caller, { id }: Input<"getNote">): Promise<Note> {
  const note = await findNote(context, caller, id);
  if (!note) throw notFound(`note ${id}`);
  await noteRead(context, caller, [note.item_seq]);
  return viewNote(context, note);
}

export async function listNotes(
  { db }: Context,
  caller: Caller,
  input: Input<"listNotes">,
): Promise<Output<"listNotes">> {
  const notes = await db.all<NoteSummaryRow>(
    sql`SELECT ${NOTE_COLUMNS} FROM notes WHERE notes.seq ${amongRows(await pageOfNotes(db, caller, input))} ORDER BY notes.seq DESC`,
  );
  const page: Output<"listNotes"> = toPage(notes, input, viewSummary);
  // An agent gets no body from a list: it reads a note by asking for it.
  if (input.q === undefined || !caller.isOwner) return page;
  for (const hit of page.data) {
    // One at a time, as a body can be large.
    const note = await db.find<{ body: string }>(sql`SELECT body FROM notes WHERE id = ${hit.id}`);
    hit.excerpt = excerptOf(note?.body ?? "", input.q);
  }
  return page;
}

/**
 * Yields the `seq` of each note on the page. It starts from whichever is fewest: the notes of the lane's threads, those that
 * hold the search terms, or the account's.
 */
async function pageOfNotes(db: Reader, caller: Caller, input: Input<"listNotes">): Promise<Sql> {
  const rowid = sql`${noteIndex.table}.rowid`;
  const matches =
    input.q === undefined
      ? undefined
      : sql`FROM ${noteIndex.table} WHERE ${noteIndex.matches(caller.account.id, input.q)}`;
  const areMany = async (rows: Sql): Promise<boolean> => (await db.countUpTo(MANY_NOTES, rows)) === MANY_NOTES;
  const threads = sql`
    FROM (SELECT thread_id FROM thread_lanes WHERE lane_id = ${caller.lane.id} ORDER BY thread_id LIMIT ${MANY_NOTES}) AS mine`;
  const ofThread: Walk = { table: "notes", index: "notes_by_thread", key: ["thread_id", sql`mine.thread_id`] };
  const ofLane = sql`${threads} ${joinPages(ofThread, { limit: MANY_NOTES })}`;
  const hasFewThreads = !caller.isOwner && !(await areMany(threads));

  if (hasFewThreads && !matches)
    return sql`SELECT found.seq ${threads} ${joinPages(ofThread, input)} ORDER BY found.seq DESC LIMIT ${input.limit + 1}`;
  if (hasFewThreads && matches && (await areMany(matches)) && !(await areMany(ofLane))) {
    // Sorted first, so that the search stops when the page is full.
    return sql`
      SELECT seq FROM (SELECT found.seq ${ofLane} ORDER BY found.seq DESC LIMIT ${MANY_NOTES}) AS own
      WHERE (SELECT 1 ${matches} AND ${rowid} = own.seq) = 1 ${newestFirst(sql`seq`, input)}`;
  }
  // As a subquery of its own, this is asked of one note at a time. As a join, it can read all of the lane's threads first.
  const isVisible = (seq: Sql): Sql =>
    sql`(SELECT ${maySee(caller, sql`seen.account_id`, sql`seen.thread_id`)} FROM notes AS seen WHERE seen.seq = ${seq})`;
  if (matches) return sql`SELECT ${rowid} ${matches} AND ${isVisible(rowid)} ${newestFirst(rowid, input)}`;
  const where = isVisible(sql`notes.seq`);
  return sql`SELECT seq ${pageAlong({ table: "notes", index: "notes_by_account", key: ["account_id", caller.account.id], where }, input)}`;
}

export async function getThread(
  context: Context,
  caller: Caller,
  input: Input<"getThread">,
): Promise<Output<"getThread">> {
  await findThread(context, caller, input.id);
  const after = input.after === undefined ? undefined : await findNote(context, caller, input.after);
  if (input.after !== undefined && after?.thread_id !== input.id)
    throw notFound(`note ${input.after} in this thread`, "after takes the id of one of its notes.");
  const inThread = sql`FROM notes WHERE notes.thread_id = ${input.id} AND notes.seq > ${Math.max(after?.seq ?? 0, Number(input.cursor ?? 0))}`;
  await waitForNews(context, caller, input, inThread, after);

  const sizes = await context.db.all<{ size: number }>(
    sql`SELECT octet_length(body) AS size ${inThread} ${oldestFirst(sql`seq`, input)}`,
  );
  const page = {
    ...input,
    limit: Math.min(
      input.limit,
      countWithin(
        sizes.map(({ size }) => size),
        LARGEST_PAGE_BYTES,
      ) || input.limit,
    ),
  };
  const notes = await context.db.all<NoteRow>(
    sql`SELECT ${NOTE_IN_FULL} ${inThread} ${oldestFirst(sql`notes.seq`, page)}`,
  );
  await noteRead(
    context,
    caller,
    notes.slice(0, page.limit).map(({ item_seq }) => item_seq),
  );
  return {
    ...(await findThread(context, caller, input.id)),
    ...(await toAwaitedPage(notes, page, (note) => viewNote(context, note))),
  };
}

/** It also ends when the handoff that it waits after is closed, moved or given up, or the thread is deleted, as no answer may ever come. */
async function waitForNews(
  context: Context,
  caller: Caller,
  { id, wait }: Input<"getThread">,
  news: Sql,
  after: NoteRow | undefined,
): Promise<void> {
  if (wait === 0) return;
  const awaited = after?.closed_at === null ? after.item_seq : null;
  // Only a new stall ends the wait, or a caller that asks again would spin.
  const wasStalled = awaited !== null && hasStalledForGood(await itemAt(context, awaited));
  for await (const _ of watch(context, threadTopic(id), wait * SECOND)) {
    if (awaited !== null && !wasStalled && hasStalledForGood(await itemAt(context, awaited))) break;
    if (
      await context.db.find(
        sql`SELECT 1 ${news}
          UNION ALL SELECT 1 FROM items WHERE seq = ${awaited} AND closed_at IS NOT NULL
          UNION ALL SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM threads WHERE id = ${id}) LIMIT 1`,
      )
    )
      break;
  }
  // The key may have been paused or revoked while we waited.
  await confirm(context, caller);
}
