import type { JournalEntry } from "../../inbox/journal.js";
import type { Context } from "../../platform/runtime/context.js";
import type { Sql } from "../../platform/store/sql.js";
import { sql } from "../../platform/store/sql.js";

/** Reading a lane's journal from a cursor. */

export const JOURNAL_COLUMNS = sql`position, id, type, object_id, address_id, item_seq, at`;

/** The `cursor` is past everything that was looked at, also what `wanted` left out. */
export async function readAfter(
  context: Context,
  laneId: number,
  after: number,
  wanted: Sql,
  limit: number,
): Promise<{ entries: JournalEntry[]; cursor: string; hasMore: boolean }> {
  const end = await journalEnd(context, laneId);
  const found = await context.db.all<JournalEntry>(sql`
    SELECT ${JOURNAL_COLUMNS} FROM events
    WHERE lane_id = ${laneId} AND position > ${after} AND position <= ${end.position} AND ${wanted}
    ORDER BY position LIMIT ${limit + 1}`);
  const hasMore = found.length > limit;
  return { entries: found.slice(0, limit), cursor: cursorAt((hasMore && found[limit - 1]) || end), hasMore };
}

/** Events commit in the order of their positions, so all up to this one can be read. */
export function journalEnd({ db }: Context, laneId: number): Promise<{ position: number; id: string | null }> {
  return db.one(sql`
    SELECT last_position AS position,
      (SELECT events.id FROM events WHERE lane_id = lanes.id AND position = last_position) AS id
    FROM lanes WHERE lanes.id = ${laneId}`);
}

/** Stands before the oldest event that is kept. */
export async function firstCursor(context: Context, laneId: number): Promise<string> {
  const first = await context.db.find<JournalEntry>(
    sql`SELECT position FROM events WHERE lane_id = ${laneId} ORDER BY position LIMIT 1`,
  );
  return first ? String(first.position - 1) : cursorAt(await journalEnd(context, laneId));
}

/** A position, and enough of its event's id to tell it from the event that takes its place after a restore. */
export function cursorAt({ position, id }: { position: number; id: string | null }): string {
  return id === null ? String(position) : `${position}.${id.slice(-8)}`;
}

/** Undefined if reading on from this cursor might miss an event. */
export async function findPosition(
  { db }: Context,
  laneId: number,
  cursor: string,
  end: number,
): Promise<number | undefined> {
  const [, digits, mark = ""] = /^(\d{1,15})(?:\.(\w+))?$/.exec(cursor) ?? [];
  if (digits === undefined) return undefined;
  const position = Number(digits);
  const nearest = await db.find<JournalEntry>(
    sql`SELECT position, id FROM events WHERE lane_id = ${laneId} AND position >= ${position} ORDER BY position LIMIT 1`,
  );
  const isGood =
    nearest?.position === position ? nearest.id.endsWith(mark) : (nearest?.position ?? end + 1) === position + 1;
  return isGood ? position : undefined;
}
