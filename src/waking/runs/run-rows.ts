import type { Caller } from "../../accounts/caller.js";
import { kindOfId, workOf } from "../../contract/item-kinds.js";
import type { RunRecord } from "../../contract/runs.js";
import { notFound } from "../../platform/errors.js";
import { randomHex } from "../../platform/ids.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { assignments, row, type Sql, sql } from "../../platform/store/sql.js";
import { isoTime, isoTimeOrNull } from "../../platform/time.js";
import type { Briefing } from "./briefing.js";
import type { Spent } from "./spending.js";
import { viewSpent } from "./spending.js";

/** The record of a run, from its start. It changes only under its lane's lock. */
export interface RunRow extends Spent {
  seq: number;
  id: string;
  asked_as: string;
  lane_id: number;
  lane: string;
  at: number;
  ended_at: number | null;
  status: RunRecord["status"];
  exit_code: number | null;
  error: string | null;
  briefing: string;
  printed: number;
}

export type RunWithOutput = RunRow & { output: Buffer | null };

export const RUN_COLUMNS = sql`
  seq, id, asked_as, lane_id, (SELECT name FROM lanes WHERE lanes.id = runs.lane_id) AS lane, at, ended_at, status,
  exit_code, error, briefing, micro_usd, input_tokens, output_tokens, printed`;

/** Signalled when the lane's run has printed more, or has ended. */
export function outputTopic(laneId: number): string {
  return `output:${laneId}`;
}

/**
 * Resolves to the run's id. If the account has had the one that was asked for, the run gets another, so that it can neither
 * replace nor pose as the earlier run. To refuse would end a runner that asks again after a long gap.
 */
export async function recordStart(
  { db, now }: WriteContext,
  lane: LaneRef,
  askedAs: string,
  { work }: Briefing,
): Promise<string> {
  const run = { asked_as: askedAs, account_id: lane.account_id, lane_id: lane.id, at: now, status: "running" };
  for (let id = askedAs; ; id = `run_${randomHex(20)}`) {
    const columns = row({ id, ...run, briefing: JSON.stringify({ work }) });
    if (await db.change(sql`INSERT INTO runs ${columns} ON CONFLICT DO NOTHING`)) return id;
  }
}

export async function recordEnd(
  { db, now }: WriteContext,
  lane: LaneRef,
  id: string,
  end: Pick<RunRow, "at" | "status" | "exit_code" | "error">,
): Promise<void> {
  await db.run(sql`UPDATE runs SET ${assignments({ ended_at: now, ...end })} WHERE ${isRunOf(lane, id)}`);
  db.signal(outputTopic(lane.id));
}

export function isRunOf(lane: LaneRef, id: string): Sql {
  return sql`account_id = ${lane.account_id} AND id = ${id} AND lane_id + 0 = ${lane.id}`;
}

export function findRun({ db }: Context, lane: LaneRef, id: string): Promise<RunRow | undefined> {
  return db.find(sql`SELECT ${RUN_COLUMNS} FROM runs WHERE ${isRunOf(lane, id)}`);
}

/** For the owner and the run's lane. A grant reaches only some of that lane's mail, and a run may name or print any of it. */
export async function runInReach({ db }: Context, caller: Caller, id: string): Promise<RunWithOutput> {
  const run = await db.find<RunWithOutput>(
    sql`SELECT ${RUN_COLUMNS}, output FROM runs WHERE account_id = ${caller.account.id} AND id = ${id}`,
  );
  if (run && !caller.isGrant && (caller.isOwner || run.lane_id === caller.lane.id)) return run;
  throw notFound(`run ${id}`, "Only the owner and the keys of its lane see a run, for 90 days.");
}

export function viewRun(run: RunRow): RunRecord {
  const { id, lane, at, ended_at, exit_code, status, error } = run;
  const times = { started_at: isoTime(at), ended_at: isoTimeOrNull(ended_at) };
  return { id, lane, ...times, exit_code, status, error, work: workOfRun(run), ...viewSpent(run) };
}

/** Of a run from before these records, only the ids in the delivery log are known. */
function workOfRun({ briefing }: RunRow): RunRecord["work"] {
  const { work, batch }: Partial<Briefing> = JSON.parse(briefing);
  const ids = batch?.object_ids ?? [];
  return work ?? workOf(ids.map((object_id) => ({ object_id, kind: kindOfId(object_id) ?? "handoff" })));
}
