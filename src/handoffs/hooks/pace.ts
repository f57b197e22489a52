import { accountById, planOf } from "../../accounts/accounts.js";
import { OWNER_LANE } from "../../accounts/caller.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";
import { DAY, HOUR, MINUTE, startOfDay } from "../../platform/time.js";
import { changeHook, type HookRow } from "./hook-rows.js";

/** How many handoffs a hook may make, and how soon. This is what bounds the cost of a storm. */

interface Pace {
  burst: number;
  everyMs: number;
}

const USUAL_PACE: Pace = { burst: 20, everyMs: 6 * MINUTE };
const MOST_OPEN = 20;
/** Of the 50 handoffs that a mount shows. A hook that has none open is let past it, so hooks cannot shut each other out. */
const MOST_OPEN_IN_LANE = 30;
const SHARE_OF_ALLOWANCE = 1 / 2;
const LONGEST_MONTH = 31 * DAY;

export function senderName({ name }: HookRow): string {
  return `hook:${name}`;
}

/** Why the hook may make no handoff now, if it may not. */
export async function reasonToHold(context: Context, hook: HookRow): Promise<string | undefined> {
  const open = await context.db.all<{ sender: string }>(sql`
    SELECT sender FROM items WHERE lane_id = ${hook.lane_id} AND closed_at IS NULL AND substr(sender, 1, 5) = 'hook:'`);
  const own = open.filter(({ sender }) => sender === senderName(hook)).length;
  if (own >= MOST_OPEN || (own > 0 && open.length >= MOST_OPEN_IN_LANE))
    return "It came while the lane had too many open handoffs from hooks.";
  // A hook that has been quiet for an hour is let past both of these.
  if (hook.last_handoff_at > context.now - HOUR) {
    if (await haveHadTheirRuns(context, hook))
      return "It came when hooks had had half of the lane's runs for the hour.";
    if (await isHalfOfBudgetSpent(context, hook))
      return "It came when the lane had spent half of its daily budget, so the hook makes one handoff an hour.";
  }
  const { burst, everyMs } = await paceOf(context, hook);
  if (owedMs(context, hook, { burst, everyMs }) <= (burst - 1) * everyMs) return undefined;
  return `The hook has made many handoffs, so the next comes within ${Math.ceil(everyMs / MINUTE)} minutes.`;
}

/** Each handoff may cost a run, and a runner has only so many. */
async function haveHadTheirRuns({ db, now }: Context, hook: HookRow): Promise<boolean> {
  const runner = await db.find<{ max_per_hour: number | null }>(
    sql`SELECT max_per_hour FROM runners WHERE lane_id = ${hook.lane_id}`,
  );
  if (!runner?.max_per_hour) return false;
  const lastHour = sql`FROM items WHERE lane_id = ${hook.lane_id} AND substr(sender, 1, 5) = 'hook:' AND landed_at BETWEEN ${now - HOUR + 1} AND ${now}`;
  return (await db.count(lastHour)) >= runner.max_per_hour * SHARE_OF_ALLOWANCE;
}

/** A storm could otherwise spend in minutes what other work needs for the rest of the day. */
async function isHalfOfBudgetSpent({ db, now }: Context, hook: HookRow): Promise<boolean> {
  const spent = await db.find(sql`
    SELECT 1 FROM budgets JOIN spending ON spending.lane_id = budgets.lane_id
    WHERE budgets.lane_id = ${hook.lane_id} AND spending.at >= ${startOfDay(now)}
      AND (2 * spending.micro_usd >= budgets.micro_usd OR 2 * (coalesce(input_tokens, 0) + coalesce(output_tokens, 0)) >= budgets.tokens)`);
  return spent !== undefined;
}

export async function spendTurn(context: WriteContext, hook: HookRow): Promise<void> {
  const pace = await paceOf(context, hook);
  await changeHook(context, hook, {
    last_handoff_at: context.now,
    owed_ms: owedMs(context, hook, pace) + pace.everyMs,
  });
}

/** A leaky bucket: each handoff adds its interval, and time takes it away. A debt from a slower pace is cut to this one. */
function owedMs({ now }: Context, { owed_ms, last_handoff_at }: HookRow, { burst, everyMs }: Pace): number {
  return Math.max(0, Math.min(owed_ms, burst * everyMs) - Math.max(0, now - last_handoff_at));
}

/** Where wakes are counted, an account's hooks divide a share of them. A runner's runs and the owner's wakes are not counted. */
async function paceOf(context: Context, hook: HookRow): Promise<Pace> {
  const { db } = context;
  const allowance = planOf(context, await accountById(context, hook.account_id)).wakes_per_month;
  if (!allowance) return USUAL_PACE;
  const counted = await db.all<{ id: string }>(sql`
    SELECT hooks.id FROM hooks JOIN lanes ON lanes.id = hooks.lane_id JOIN wake_targets ON wake_targets.lane_id = lanes.id
    WHERE hooks.account_id = ${hook.account_id} AND lanes.name <> ${OWNER_LANE}`);
  if (!counted.some(({ id }) => id === hook.id)) return USUAL_PACE;
  const share = (allowance * SHARE_OF_ALLOWANCE) / counted.length;
  const burst = Math.min(USUAL_PACE.burst, Math.ceil(share / 4));
  return { burst, everyMs: Math.max(USUAL_PACE.everyMs, Math.ceil(LONGEST_MONTH / Math.max(1, share - burst))) };
}
