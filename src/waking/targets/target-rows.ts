import type { WakeKind } from "../../contract/wake.js";
import type { Context, Services } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { sql } from "../../platform/store/sql.js";
import { SECOND } from "../../platform/time.js";
import type { RotatingSecret } from "../../platform/vault.js";

export const DEFAULT_QUIET_SECONDS = 120;

/** A target changes only under its lane's lock. */
export interface Target extends RotatingSecret {
  lane_id: number;
  lane: string;
  /** Its account's. */
  plan: string;
  /** Its lane's. */
  paused_at: number | null;
  kind: WakeKind;
  url: string;
  /** Sealed, as `Name: value`. */
  auth_header: string | null;
  slow_until: number | null;
  quiet_seconds: number;
  period_started_at: number | null;
  period_batch_id: string | null;
  held_batch_id: string | null;
  /** New with each save, so that the answer to a call can be matched to the target that it went to. */
  edition: number;
  updated_at: number;
}

export function findTarget({ db }: Context, laneId: number): Promise<Target | undefined> {
  return db.find(sql`
    SELECT wake_targets.*, lanes.name AS lane, lanes.paused_at, accounts.plan
    FROM wake_targets JOIN lanes ON lanes.id = lane_id JOIN accounts ON accounts.id = lanes.account_id WHERE lane_id = ${laneId}`);
}

/** The end of the quiet period, if one is running. */
export function quietUntil({ now }: Context, target: Target): number | null {
  if (target.period_started_at === null || target.quiet_seconds === 0) return null;
  const end = Math.min(target.period_started_at, now) + target.quiet_seconds * SECOND;
  return end > now ? end : null;
}

export async function quietPeriodMs(context: Context, lane: LaneRef): Promise<number> {
  return ((await findTarget(context, lane.id))?.quiet_seconds ?? DEFAULT_QUIET_SECONDS) * SECOND;
}

export function authHeaderOf(services: Services, { auth_header }: Target): [name: string, value: string] | undefined {
  const [, name, value = ""] = /^(.*?): *(.*)$/.exec(auth_header ? services.vault.open(auth_header) : "") ?? [];
  return name ? [name, value] : undefined;
}
