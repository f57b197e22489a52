import type { AccountRow } from "../../accounts/accounts.js";
import { accountById, hasOverage, planOf } from "../../accounts/accounts.js";
import type { Caller } from "../../accounts/caller.js";
import { OWNER_LANE } from "../../accounts/caller.js";
import type { Output } from "../../contract/operations.js";
import type { Alert } from "../../inbox/alerts.js";
import { REMINDED_EVERY, review } from "../../inbox/alerts.js";
import { timeInWords } from "../../inbox/wording.js";
import { enqueue, laneJob } from "../../jobs/outbox.js";
import type { Plan } from "../../platform/config/plans.js";
import { OVERAGE_WAKES_PER_USD } from "../../platform/config/plans.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { insertInto, sql } from "../../platform/store/sql.js";
import { counted } from "../../platform/text.js";
import { isoTime, monthOf, startOfNextMonth } from "../../platform/time.js";

/** Usage is the sum of several rows, so that the lanes of an account without a limit do not queue for one. */
const SHARDS = 64;

export function isPullOnly(plan: Plan): boolean {
  return plan.wakes_per_month === 0 && plan.overage === "none";
}

/** Where an account stands with its plan. */
interface Standing {
  account: AccountRow;
  plan: Plan;
  /** The allowance is spent, so each further wake is either metered or withheld. */
  isSpent: boolean;
  isLast: boolean;
}

async function standingOf(context: Context, account: AccountRow): Promise<Standing> {
  const plan = planOf(context, account);
  const left =
    plan.wakes_per_month === null
      ? Number.POSITIVE_INFINITY
      : plan.wakes_per_month - (await usedThisMonth(context, account.id)).wakes;
  return { account, plan, isSpent: left <= 0, isLast: left === 1 };
}

function objectionFrom({ now }: Context, { account, plan, isSpent }: Standing, lane: LaneRef): string | undefined {
  if (isPullOnly(plan)) return `The ${account.plan} plan has no wakes, so the work waits in the inbox.`;
  if (!isSpent || lane.name === OWNER_LANE || hasOverage(account, plan)) return undefined;
  return `This month's allowance of ${counted(plan.wakes_per_month ?? 0, "wake")} is used up until ${timeInWords(startOfNextMonth(now))}.`;
}

/** Why the lane may not be called now, if it may not. */
export async function objectionToWaking(context: Context, lane: LaneRef): Promise<string | undefined> {
  return objectionFrom(context, await standingOf(context, await accountById(context, lane.account_id)), lane);
}

/** Counts one batch. Resolves to the reason if it may not be called. */
export async function spendAllowance(
  context: WriteContext,
  lane: LaneRef,
  terms: { plan: string },
): Promise<string | undefined> {
  if (planOf(context, terms).wakes_per_month === null) {
    if (lane.name !== OWNER_LANE) await count(context, lane, false);
    return undefined;
  }
  if (lane.name !== OWNER_LANE) await context.db.lock("allowance", lane.account_id);
  // Overage may have been switched on, or the plan changed, while we waited for the lock.
  const account = await accountById(context, lane.account_id);
  const standing = await standingOf(context, account);
  const objection = objectionFrom(context, standing, lane);
  if (objection) await enqueue(context, laneJob(catchUp, lane, lane.id, null), startOfNextMonth(context.now));
  else if (lane.name !== OWNER_LANE) await count(context, lane, standing.isSpent);
  if (standing.isSpent || standing.isLast)
    review(context, allowanceIsSpent, account.id, "", { isNews: objection !== undefined && lane.name !== OWNER_LANE });
  return objection;
}

/** The job in `catch-up.ts`. */
export const catchUp = { name: "catch_up" };

export const allowanceIsSpent: Alert = {
  name: "allowance",
  paceMs: REMINDED_EVERY,
  async check(context, accountId) {
    const { account, plan, isSpent } = await standingOf(context, await accountById(context, accountId));
    if (!isSpent) return undefined;
    if (isPullOnly(plan)) {
      const isWithheld = await context.db.find(sql`
        SELECT 1 FROM lanes JOIN items ON items.lane_id = lanes.id
        WHERE lanes.account_id = ${accountId} AND items.reason IS NOT NULL AND items.reason = 'no_allowance' LIMIT 1`);
      const body = "Work waits in the inboxes of lanes that have a wake target. The operator can change the plan.";
      return isWithheld
        ? { summary: `Wakes are withheld, as the ${account.plan} plan has none`, body, link: "/account" }
        : undefined;
    }
    const allowance = counted(plan.wakes_per_month ?? 0, "wake");
    if (hasOverage(account, plan)) {
      return {
        summary: `Wakes are metered now, past this month's allowance of ${allowance}`,
        body: `Overage is on, so wakes go on at $1 per ${counted(OVERAGE_WAKES_PER_USD, "wake")}.`,
        link: "/account",
      };
    }
    return {
      summary: `This month's allowance of ${allowance} is used up`,
      body:
        `Wakes have stopped, and work waits in its inboxes. It is woken at ${isoTime(startOfNextMonth(context.now))}, ` +
        "or as soon as you switch overage on or the plan changes.",
      link: "/account",
      commands: ["usage --overage on"],
    };
  },
};

export async function getUsage(context: Context, caller: Caller): Promise<Output<"getUsage">> {
  const account = await accountById(context, caller.account.id);
  const plan = planOf(context, account);
  const { wakes, overage_wakes } = await usedThisMonth(context, account.id);
  return {
    month: monthOf(context.now),
    wakes,
    allowance: plan.wakes_per_month,
    overage_wakes,
    overage_usd: overage_wakes / OVERAGE_WAKES_PER_USD,
    plan: account.plan,
    overage: hasOverage(account, plan),
  };
}

function usedThisMonth({ db, now }: Context, accountId: number): Promise<{ wakes: number; overage_wakes: number }> {
  return db.one(sql`
    SELECT coalesce(sum(wakes), 0) AS wakes, coalesce(sum(overage_wakes), 0) AS overage_wakes
    FROM wake_usage WHERE account_id = ${accountId} AND month = ${monthOf(now)}`);
}

async function count({ db, now }: WriteContext, lane: LaneRef, isOverage: boolean): Promise<void> {
  const usage = {
    account_id: lane.account_id,
    month: monthOf(now),
    shard: lane.id % SHARDS,
    wakes: 1,
    overage_wakes: isOverage,
  };
  const orAdd = sql`
    ON CONFLICT (account_id, month, shard)
    DO UPDATE SET wakes = wake_usage.wakes + 1, overage_wakes = wake_usage.overage_wakes + excluded.overage_wakes`;
  await db.run(insertInto("wake_usage", usage, orAdd));
}
