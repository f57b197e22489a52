import type { Input } from "../../contract/operations.js";
import type { RunRecord } from "../../contract/runs.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { assignments, row, sql } from "../../platform/store/sql.js";
import { DAY, startOfDay } from "../../platform/time.js";

/** What each lane's runs have cost on each UTC day. A cost counts on the day that it is reported. */

/** Each is null until a host reports it. Dollars are whole millionths, so that sums are exact. */
export interface Spent {
  micro_usd: number | null;
  input_tokens: number | null;
  output_tokens: number | null;
}

export interface Day extends Spent {
  at: number;
  runs: number;
}

type Payer = Pick<LaneRef, "id" | "account_id">;

const MEASURES = ["micro_usd", "input_tokens", "output_tokens"] as const;
const UNREPORTED: Spent = { micro_usd: null, input_tokens: null, output_tokens: null };

export function toMicroUsd(usd: number | null | undefined): number | null {
  return typeof usd === "number" ? Math.round(usd * 1e6) : null;
}

export function toUsd(microUsd: number | null): number | null {
  return microUsd === null ? null : microUsd / 1e6;
}

export function viewSpent(spent: Spent): Pick<RunRecord, "cost_usd" | "input_tokens" | "output_tokens"> {
  return { cost_usd: toUsd(spent.micro_usd), input_tokens: spent.input_tokens, output_tokens: spent.output_tokens };
}

/** A report gives a run's totals so far, so one that comes twice or late adds nothing. */
export function growthOf(
  known: Spent,
  { cost_usd, input_tokens = null, output_tokens = null }: NonNullable<Input<"finishRun">["spent"]>,
): { total: Partial<Spent>; added: Partial<Spent> } | undefined {
  const reported: Spent = { micro_usd: toMicroUsd(cost_usd), input_tokens, output_tokens };
  const grown = MEASURES.filter((measure) => (reported[measure] ?? -1) > (known[measure] ?? -1));
  if (grown.length === 0) return undefined;
  return {
    total: Object.fromEntries(grown.map((measure) => [measure, reported[measure]])),
    added: Object.fromEntries(grown.map((measure) => [measure, (reported[measure] ?? 0) - (known[measure] ?? 0)])),
  };
}

/** A day that a lane has begun goes on if the clock is set back over midnight. */
export async function currentDay({ db, now }: Context, lane: Payer): Promise<Day> {
  const today = startOfDay(now);
  const day = await db.find<Day>(
    sql`SELECT * FROM spending WHERE lane_id = ${lane.id} AND at BETWEEN ${today} AND ${today + DAY} ORDER BY at DESC LIMIT 1`,
  );
  return day ?? { at: today, runs: 0, ...UNREPORTED };
}

/** The lane's lock must be held. */
export async function addToDay(context: WriteContext, lane: Payer, added: Partial<Day>): Promise<void> {
  const day = await currentDay(context, lane);
  const sums = { runs: day.runs + (added.runs ?? 0), ...UNREPORTED };
  for (const measure of MEASURES) {
    const more = added[measure] ?? null;
    sums[measure] = more === null ? day[measure] : Math.min((day[measure] ?? 0) + more, Number.MAX_SAFE_INTEGER);
  }
  await context.db.run(sql`
    INSERT INTO spending ${row({ account_id: lane.account_id, lane_id: lane.id, at: day.at, ...sums })}
    ON CONFLICT (lane_id, at) DO UPDATE SET ${assignments(sums)}`);
}

/** The clock was days ahead, so what was spent "then" was spent today. Resolves to the lanes that this concerns. */
export async function bringSpendingBack(context: WriteContext): Promise<LaneRef[]> {
  const { db, now } = context;
  const isFromFuture = sql`at > ${startOfDay(now) + DAY}`;
  const lanes = await db.all<LaneRef>(
    sql`SELECT id, account_id, name FROM lanes WHERE id IN (SELECT lane_id FROM spending WHERE ${isFromFuture}) ORDER BY id DESC`,
  );
  for (const lane of lanes) {
    await db.lock("lane", lane.id);
    const days = await db.all<Day>(
      sql`DELETE FROM spending WHERE lane_id = ${lane.id} AND ${isFromFuture} RETURNING *`,
    );
    for (const day of days) await addToDay(context, lane, day);
  }
  return lanes;
}
