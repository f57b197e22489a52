import { accountById, planOf } from "../accounts/accounts.js";
import { laneById } from "../accounts/lanes.js";
import type { Alert, Notice } from "../inbox/alerts.js";
import { REMINDED_EVERY } from "../inbox/alerts.js";
import { LimitReached } from "../inbox/limit-reached.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { insertInto, row, type Sql, sql } from "../platform/store/sql.js";

/** Each lane has a quota of its own for what it writes, so one that runs away fills nobody else's. */

const NOTE_QUOTA = 2 ** 30;
const QUOTA_IN_WORDS = "1 GiB";
/** Room past the quota for what ends work: results, and the handoff that brings a stopped thread to the owner. */
const RESERVE = 2 ** 28;
/** An ending this short is taken even then. There is one for each handoff at most, so they cannot run away. */
const SHORT_ENDING = 1000;
/** For a note's rows and index entries, so that empty notes fill the quota too. */
const BYTES_PER_NOTE = 1024;

/** An expression on `notes`: what `sizeOf` gave when the note was written. */
export const NOTE_SIZE = sql`(octet_length(notes.summary) + octet_length(notes.body) + ${BYTES_PER_NOTE})`;

export function sizeOf(summary: string, body: string): number {
  return Buffer.byteLength(summary) + Buffer.byteLength(body) + BYTES_PER_NOTE;
}

/**
 * An author has a row for each recipient, which the recipient's lock guards. A handoff holds that lock already. With one
 * row for the author, its handoffs would queue for that row, and take it in no fixed order with the lanes' locks.
 */
export function charge(
  { db }: WriteContext,
  fromLaneId: number,
  toLaneId: number | null,
  bytes: number,
): Promise<void> {
  const orAdd = sql`ON CONFLICT (lane_id, to_lane_id) DO UPDATE SET bytes = note_usage.bytes + excluded.bytes`;
  const usage = { lane_id: fromLaneId, to_lane_id: toLaneId ?? 0, bytes };
  // No lock guards the row for plain notes, so its writes cannot share a statement.
  return db.run(
    toLaneId === null ? sql`INSERT INTO note_usage ${row(usage)} ${orAdd}` : insertInto("note_usage", usage, orAdd),
  );
}

interface Author {
  account: { plan: string };
  lane: LaneRef;
}

/** An expression: the bytes that count against a lane's quota. A plan without rate limits has none. */
export function bytesUsedBy(context: Context, { account, lane }: Author): Sql {
  if (!planOf(context, account).rate_limits) return sql`0`;
  return sql`(SELECT CAST(coalesce(sum(bytes), 0) AS BIGINT) FROM note_usage WHERE lane_id = ${lane.id})`;
}

export async function readBytesUsed(context: Context, author: Author): Promise<number> {
  return (await context.db.one<{ used: number }>(sql`SELECT ${bytesUsedBy(context, author)} AS used`)).used;
}

function quotaFull(advice: string): LimitReached {
  return new LimitReached(`This lane's notes have filled its quota of ${QUOTA_IN_WORDS}. ${advice}`, noteQuotaIsFull);
}

/** The note that crosses the line is still taken, and so are those that race with it. */
export function requireRoom(used: number): void {
  if (used >= NOTE_QUOTA)
    throw quotaFull("The owner has been told, and can delete threads. Closing a handoff still works.");
}

export function requireRoomToEnd(used: number, body: string): void {
  if (used >= NOTE_QUOTA + RESERVE && Buffer.byteLength(body) > SHORT_ENDING)
    throw quotaFull(`Shorten the text to ${SHORT_ENDING} bytes, and it will be taken.`);
}

export const noteQuotaIsFull: Alert = { name: "note-quota", paceMs: REMINDED_EVERY, check: describeFullQuota };

async function describeFullQuota(context: Context, accountId: number, laneId: string): Promise<Notice | undefined> {
  const [account, lane] = [await accountById(context, accountId), await laneById(context, Number(laneId))];
  if ((await readBytesUsed(context, { account, lane })) < NOTE_QUOTA) return undefined;
  const latest = await context.db.find<{ thread_id: string }>(
    sql`SELECT thread_id FROM notes WHERE from_lane_id = ${lane.id} ORDER BY seq DESC LIMIT 1`,
  );
  return {
    summary: `${lane.name} has filled its quota of notes, and can send no more handoffs`,
    body:
      `What ${lane.name} wrote has reached ${QUOTA_IN_WORDS}. It can still receive and close work. If it has run away, pause its key first.\n\n` +
      `Make room by deleting threads, with all that any lane wrote in them: old ones that are finished, or those begun since it ran away.${latest ? ` It last wrote in ${latest.thread_id}.` : ""}`,
    link: "/notes",
    commands: [
      `thread delete --lane ${lane.name} --before DATE`,
      `thread delete --lane ${lane.name} --since DATE --include-open`,
      ...(latest ? [`thread delete ${latest.thread_id}`] : []),
    ],
  };
}
