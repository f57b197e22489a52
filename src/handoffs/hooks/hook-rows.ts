import type { Caller } from "../../accounts/caller.js";
import { lockLanes } from "../../accounts/lanes.js";
import type { HookKind } from "../../contract/hooks.js";
import { notFound } from "../../platform/errors.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { assignments, sql } from "../../platform/store/sql.js";
import type { Flag } from "../../platform/store/store.js";
import type { RotatingSecret } from "../../platform/vault.js";

/** The migration says what each column holds. */
export interface HookRow extends RotatingSecret {
  seq: number;
  id: string;
  account_id: number;
  lane_id: number;
  lane: string;
  name: string;
  kind: HookKind;
  conditions: string;
  instructions: string;
  needs_secret: Flag;
  created_at: number;
  last_call_at: number | null;
  last_handoff_at: number;
  owed_ms: number;
  bad_calls: number;
  last_bad_at: number;
  mended_at: number;
  turned_away_at: number;
}

export const HOOKS = sql`SELECT hooks.*, (SELECT name FROM lanes WHERE lanes.id = hooks.lane_id) AS lane FROM hooks`;

export function hookById({ db }: Context, id: string): Promise<HookRow | undefined> {
  return db.find(sql`${HOOKS} WHERE id = ${id}`);
}

export async function findHook({ db }: Context, caller: Caller, idOrName: string): Promise<HookRow> {
  const hook = await db.find<HookRow>(
    sql`${HOOKS} WHERE account_id = ${caller.account.id} AND (id = ${idOrName} OR name = ${idOrName}) ORDER BY seq LIMIT 1`,
  );
  if (!hook) throw notFound(`hook ${idOrName}`, "`wakelane hook list` shows the hooks.");
  return hook;
}

/** A hook and its log change under the lock of its lane, which a handoff needs anyway. Resolves to the hook as it is now. */
export async function lockHook(context: WriteContext, hook: HookRow, otherLanes: number[] = []): Promise<HookRow> {
  await lockLanes(context, [hook.lane_id, ...otherLanes]);
  const current = await hookById(context, hook.id);
  if (!current) throw notFound(`hook ${hook.id}`, "It has just been deleted.");
  return current.lane_id === hook.lane_id ? current : lockHook(context, current);
}

export function changeHook({ db }: WriteContext, { id }: HookRow, changes: Partial<HookRow>): Promise<void> {
  return db.run(sql`UPDATE hooks SET ${assignments(changes)} WHERE id = ${id}`);
}

export function laneOf({ lane_id, account_id, lane }: HookRow): LaneRef {
  return { id: lane_id, account_id, name: lane };
}
