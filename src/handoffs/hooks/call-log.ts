import type { Caller } from "../../accounts/caller.js";
import type { HookCall } from "../../contract/hooks.js";
import type { Input, Output } from "../../contract/operations.js";
import { newId } from "../../platform/ids.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { pageAlong, toPage, type Walk } from "../../platform/store/paging.js";
import { among, insertInto, sql } from "../../platform/store/sql.js";
import { isoTime } from "../../platform/time.js";
import { findHook, type HookRow } from "./hook-rows.js";

/** The log keeps the latest calls of each outcome apart, so that no flood of one sort pushes out another. */
const OUTCOMES = {
  delivered: { status: "delivered", kept: 1000 },
  held: { status: "held", kept: null },
  filtered: { status: "filtered", kept: 1000 },
  repeat: { status: "filtered", kept: 100 },
  turned_away: { status: "refused", kept: 1000 },
  unverified: { status: "refused", kept: 100 },
} as const;

export type Outcome = keyof typeof OUTCOMES;

export interface CallRow {
  id: string;
  outcome: Outcome;
  reason: string | null;
  event: string | null;
  /** The same for each delivery of one call. Null if the sender gives no way to tell. */
  mark: string | null;
  file_id: string | null;
  size: number;
  handoff_id: string | null;
  at: number;
}

/** `file_id` is null once the payload has been deleted. */
export const CALL_COLUMNS = sql`
  seq, id, outcome, reason, event, mark, size, handoff_id, at, (SELECT id FROM files WHERE files.id = file_id) AS file_id`;

export async function logCall(
  context: WriteContext,
  hook: HookRow,
  facts: Partial<CallRow> & { outcome: Outcome },
): Promise<CallRow> {
  const blank = { reason: null, event: null, mark: null, file_id: null, size: 0, handoff_id: null };
  const call = { id: newId("call"), at: context.now, ...blank, ...facts };
  await context.db.run(insertInto("hook_calls", { account_id: hook.account_id, hook_id: hook.id, ...call }));
  await trimLog(context, hook, call.outcome);
  return call;
}

export async function trimLog({ db }: WriteContext, hook: HookRow, outcome: Outcome): Promise<void> {
  const { kept } = OUTCOMES[outcome];
  if (kept === null) return;
  const alike = sql`hook_calls WHERE hook_id = ${hook.id} AND outcome = ${outcome}`;
  await db.run(
    sql`DELETE FROM ${alike} AND seq <= (SELECT seq FROM ${alike} ORDER BY seq DESC LIMIT 1 OFFSET ${kept})`,
  );
}

export function heldBy({ db }: Context, hook: HookRow): Promise<{ count: number; bytes: number }> {
  return db.one(sql`
    SELECT count(*) AS count, coalesce(sum(size), 0) AS bytes FROM hook_calls WHERE hook_id = ${hook.id} AND outcome = 'held'`);
}

export function oldestHeld({ db }: Context, hook: HookRow, count: number): Promise<CallRow[]> {
  return db.all(
    sql`SELECT ${CALL_COLUMNS} FROM hook_calls WHERE hook_id = ${hook.id} AND outcome = 'held' ORDER BY seq LIMIT ${count}`,
  );
}

export async function listHookCalls(
  context: Context,
  caller: Caller,
  input: Input<"listHookCalls">,
): Promise<Output<"listHookCalls">> {
  const hook = await findHook(context, caller, input.id);
  const outcomes = Object.entries(OUTCOMES).flatMap(([outcome, { status }]) =>
    (input.status ?? status) === status ? [outcome] : [],
  );
  const where = sql`outcome ${among(outcomes)}`;
  const walk: Walk = { table: "hook_calls", index: "hook_calls_by_hook", key: ["hook_id", hook.id], where };
  const calls = await context.db.all<CallRow & { seq: number }>(sql`SELECT ${CALL_COLUMNS} ${pageAlong(walk, input)}`);
  return toPage(calls, input, viewCall);
}

export function viewCall({ id, outcome, reason, event, handoff_id, file_id, at }: CallRow): HookCall {
  return { id, status: OUTCOMES[outcome].status, reason, event, handoff_id, file_id, at: isoTime(at) };
}
