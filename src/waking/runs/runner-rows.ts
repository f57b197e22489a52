import type { Context } from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";
import { SECOND } from "../../platform/time.js";

export type Stop = "paused" | "cancelled";

/** All that a lane's runners share. It changes only under the lane's lock. */
export interface RunnerRow {
  lane_id: number;
  /** When one last asked for work, renewed its lease, ended a run or hung up. */
  seen_at: number;
  connected_until: number;
  recent_starts: string;
  capped_until: number | null;
  run_id: string | null;
  key_id: string | null;
  started_at: number | null;
  lease_until: number | null;
  /** A `Briefing` in JSON. */
  briefing: string | null;
  /** A `Verdict` in JSON, while it is being passed on to the last run's backlog. No run starts meanwhile. */
  verdict: string | null;
  /** Why the run was told to stop. A pause stays here after the lane is resumed. */
  stop: Stop | null;
}

export type Running = RunnerRow & { run_id: string; key_id: string; started_at: number; lease_until: number };

export const RUN_LEASE = 30 * SECOND;
/** A runner asks again as soon as it has an answer. This is for the time in between. */
export const RECONNECTS_WITHIN = 10 * SECOND;

export function findRunner({ db }: Context, laneId: number): Promise<RunnerRow | undefined> {
  return db.find(sql`SELECT * FROM runners WHERE lane_id = ${laneId}`);
}

export function isRunning(runner: RunnerRow | undefined): runner is Running {
  return Boolean(runner?.run_id);
}

export function isConnected({ now }: Context, runner: RunnerRow | undefined): runner is RunnerRow {
  return isRunning(runner) || (runner?.connected_until ?? 0) > now;
}
