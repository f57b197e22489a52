import type { LaterWork } from "../contract/later.js";
import { FURTHEST_AHEAD, momentOf } from "../contract/when.js";
import type { JobKind } from "../jobs/job.js";
import { cancelJobs, enqueue } from "../jobs/outbox.js";
import { invalid } from "../platform/errors.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { row, type Sql, sql } from "../platform/store/sql.js";
import { MINUTE } from "../platform/time.js";
import { timeInWords } from "./wording.js";

/**
 * The list of all that is set for a time and has yet to come, from which it can be called off. A later handoff and a
 * snooze come by their item's deadline. A later mail and a follow-up have no item, so each has a job.
 */

/** Two clocks differ, and a request takes a while. */
const STILL_NOW = 5 * MINUTE;

export interface Entry<Details = unknown> extends Pick<LaterWork, "id" | "kind" | "object_id"> {
  seq: number;
  account_id: number;
  lane_id: number;
  address_id: string | null;
  thread_id: string | null;
  /** The work that the send named, for a mail or a follow-up. */
  about: string | null;
  at: number;
  details: Details;
}

type NewEntry<Details> = Pick<Entry, "kind" | "object_id" | "at"> & Partial<Entry<Details>>;

/** The time that a caller means by `when`. A wait is counted from `start`. */
export function timeAhead({ now }: Context, field: string, when: string, start = now): number {
  const at = momentOf(when, start);
  // A model that takes it for last year would otherwise get at once what it meant for next week.
  if (at < now - STILL_NOW)
    throw invalid(`${field} is in the past: it is now ${timeInWords(now)}. Give a later time, or a wait such as 3d.`);
  if (at > now + FURTHEST_AHEAD) throw invalid(`${field} must be within a year of now, which is ${timeInWords(now)}.`);
  return Math.max(at, now);
}

export async function enterLater<Details>(
  context: WriteContext,
  lane: LaneRef,
  entry: NewEntry<Details>,
): Promise<void> {
  const { kind, object_id, at, id = object_id, details = null } = entry;
  const { address_id = null, thread_id = null, about = null } = entry;
  const place = { account_id: lane.account_id, lane_id: lane.id };
  const columns = { id, kind, object_id, at, address_id, thread_id, about, details: JSON.stringify(details), ...place };
  await context.db.run(sql`DELETE FROM later WHERE id = ${id}`);
  await context.db.run(sql`INSERT INTO later ${row(columns)}`);
  if (!hasJob(entry)) return;
  await cancelJobs(context, jobOf(id));
  await enqueue(context, { id: jobOf(id), kind: jobKindOf(kind), queue: jobOf(id), payload: id, ...place }, at);
}

export async function laterEntries<Details>({ db }: Context, condition: Sql): Promise<Entry<Details>[]> {
  const rows = await db.all<Entry<string>>(sql`SELECT * FROM later WHERE ${condition}`);
  return rows.map((entry) => ({ ...entry, details: JSON.parse(entry.details) }));
}

/** Takes entries off the list. The lock of the lane whose work they are must be held. Resolves to how many. */
export async function strikeLater(context: WriteContext, condition: Sql): Promise<number> {
  const struck = await context.db.all<Entry>(sql`DELETE FROM later WHERE ${condition} RETURNING id, kind`);
  for (const { id } of struck.filter(hasJob)) await cancelJobs(context, jobOf(id));
  return struck.length;
}

/** A kind of job that takes an entry off the list at its time, and then carries it out. That may enter it anew. */
export function whenDue<Details>(
  kind: "mail" | "follow_up",
  carryOut: (context: WriteContext, entry: Entry<Details>) => Promise<void>,
): JobKind<string> {
  return {
    name: jobKindOf(kind),
    async prepare(context, { payload: id }) {
      const [entry] = await laterEntries<Details>(context, sql`id = ${id}`);
      if (!entry) return { action: "finish" };
      // Jobs move with a clock that is set back, and a time that someone has named does not.
      if (entry.at > context.now) return { action: "postpone", until: entry.at };
      await context.db.run(sql`DELETE FROM later WHERE seq = ${entry.seq}`);
      await carryOut(context, entry);
      const [again] = await laterEntries(context, sql`id = ${id}`);
      return again ? { action: "postpone", until: again.at } : { action: "finish" };
    },
  };
}

function hasJob({ kind }: Pick<Entry, "kind">): boolean {
  return kind === "mail" || kind === "follow_up";
}

function jobKindOf(kind: Entry["kind"]): string {
  return `later_${kind}`;
}

function jobOf(id: string): string {
  return `later:${id}`;
}
