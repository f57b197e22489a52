import type { Caller } from "../accounts/caller.js";
import { notFound } from "../platform/errors.js";
import { newId } from "../platform/ids.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import { insertInto, type Sql, sql, update } from "../platform/store/sql.js";

export interface Thread {
  id: string;
  /** Handoffs since it began, or since the owner last sent one. */
  hops: number;
}

/** A condition: the caller may see this thread. The owner sees all; a lane, those that it takes part in. */
export function maySee(caller: Caller, accountId: Sql, threadId: Sql): Sql {
  if (caller.isOwner) return sql`${accountId} = ${caller.account.id}`;
  return sql`EXISTS (SELECT 1 FROM thread_lanes WHERE lane_id = ${caller.lane.id} AND thread_id = ${threadId})`;
}

export async function findThread({ db }: Context, caller: Caller, id: string): Promise<Thread> {
  const thread = await db.find<Thread>(
    sql`SELECT id, hops FROM threads WHERE id = ${id} AND ${maySee(caller, sql`account_id`, sql`threads.id`)}`,
  );
  if (!thread)
    throw notFound(
      `thread ${id}`,
      id.startsWith("note_") ? "That is a note's id. Its thread_id starts with thr_." : undefined,
    );
  return thread;
}

/** Signalled whenever a thread gains or loses a note, or one of its handoffs is closed. */
export function threadTopic(id: string): string {
  return `thread:${id}`;
}

/** Writers take turns, which keeps the hop count exact and the thread's pages in order. */
export async function holdThread({ db }: WriteContext, id: string): Promise<void> {
  await db.lock("thread", id);
  db.signal(threadTopic(id));
}

export async function lockThread(context: WriteContext, caller: Caller, id: string): Promise<Thread> {
  await holdThread(context, id);
  return findThread(context, caller, id);
}

export async function startThread({ db }: WriteContext, accountId: number, hops: number): Promise<string> {
  const id = newId("thr");
  await db.run(insertInto("threads", { id, account_id: accountId, hops }));
  return id;
}

export async function setHops({ db }: WriteContext, id: string, hops: number): Promise<string> {
  await db.run(update("threads", sql`hops = ${hops}`, sql`id = ${id}`));
  return id;
}

export function joinThread({ db }: WriteContext, thread_id: string, lane_id: number): Promise<void> {
  return db.run(insertInto("thread_lanes", { lane_id, thread_id }, sql`ON CONFLICT DO NOTHING`));
}
