import { cronInWords } from "../../contract/cron.js";
import type { Outcome } from "../../contract/handoffs.js";
import type { Schedule } from "../../contract/schedules.js";
import type { Item } from "../../inbox/item.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { assignments, sql } from "../../platform/store/sql.js";
import { isoTime, isoTimeOrNull } from "../../platform/time.js";

export interface ScheduleRow {
  seq: number;
  id: string;
  account_id: number;
  lane_id: number;
  lane: string;
  summary: string;
  body: string;
  cron: string;
  timezone: string;
  /** Null while it is paused. */
  next_at: number | null;
  /** Every tick up to this time has been sent or skipped. */
  ticked_at: number | null;
  handoff_id: string | null;
  /** Ticks skipped since that handoff. */
  skips: number;
  created_at: number;
}

export const SCHEDULES = sql`SELECT schedules.*, (SELECT name FROM lanes WHERE id = lane_id) AS lane FROM schedules`;

export function scheduleById({ db }: Context, accountId: number, id: string): Promise<ScheduleRow | undefined> {
  return db.find(sql`${SCHEDULES} WHERE id = ${id} AND account_id = ${accountId}`);
}

/** The lock of the schedule's lane must be held. */
export function changeSchedule({ db }: WriteContext, id: string, changes: Partial<ScheduleRow>): Promise<void> {
  return db.run(sql`UPDATE schedules SET ${assignments(changes)} WHERE id = ${id}`);
}

interface LastHandoff extends Pick<Item, "closed_at" | "put_off"> {
  id: string;
  thread_id: string;
  outcome: Outcome | null;
  result_id: string | null;
  created_at: number;
}

async function lastHandoff({ db }: Context, { handoff_id }: ScheduleRow): Promise<LastHandoff | undefined> {
  if (handoff_id === null) return undefined;
  return db.find(sql`
    SELECT notes.id, notes.thread_id, notes.outcome, notes.created_at, items.closed_at, items.put_off,
      (SELECT id FROM notes AS result WHERE result.result_of = notes.id AND result.round = notes.round ORDER BY result.seq DESC LIMIT 1) AS result_id
    FROM notes JOIN items ON items.seq = notes.item_seq WHERE notes.id = ${handoff_id}`);
}

/** The last handoff, while it is open or snoozed and so holds back the next. */
export async function unfinishedHandoff(context: Context, schedule: ScheduleRow): Promise<LastHandoff | undefined> {
  const last = await lastHandoff(context, schedule);
  return last?.closed_at === null ? last : undefined;
}

export async function viewSchedule(context: Context, schedule: ScheduleRow): Promise<Schedule> {
  const { id, lane, summary, body, cron, timezone, next_at, ticked_at, handoff_id, skips } = schedule;
  const last = await lastHandoff(context, schedule);
  const why = `The last handoff, ${handoff_id}, had not been closed.`;
  return {
    id,
    to: lane,
    summary,
    body,
    cron,
    timezone,
    in_words: cronInWords(cron),
    paused: next_at === null,
    next_at: isoTimeOrNull(next_at),
    last_handoff: last ? viewLastHandoff(last) : null,
    skipped: skips > 0 && ticked_at !== null ? { count: skips, last_at: isoTime(ticked_at), why } : null,
    created_at: isoTime(schedule.created_at),
  };
}

function viewLastHandoff({ closed_at, put_off, outcome, created_at, ...ids }: LastHandoff): Schedule["last_handoff"] {
  const status = closed_at !== null ? "closed" : put_off ? "snoozed" : "open";
  return { ...ids, status, outcome: closed_at === null ? null : (outcome ?? "done"), created_at: isoTime(created_at) };
}
