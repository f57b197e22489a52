import { OWNER_LANE } from "../accounts/caller.js";
import type { Item } from "../inbox/item.js";
import type { Context } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { sql } from "../platform/store/sql.js";
import type { Flag } from "../platform/store/store.js";
import { callbacksThatWake } from "./events/mcp/callback-rows.js";
import { subscriptionsThatWake } from "./events/subscription-rows.js";
import type { Outage } from "./outages.js";
import type { OverBudget } from "./runs/budgets.js";
import { overBudget } from "./runs/budgets.js";
import type { RunnerRow } from "./runs/runner-rows.js";
import { findRunner } from "./runs/runner-rows.js";
import { wakeQueue } from "./targets/batches.js";
import type { Target } from "./targets/target-rows.js";
import { findTarget } from "./targets/target-rows.js";
import { transportOf } from "./transports/index.js";

/** All the ways in which one lane can be woken, as they are now. */
export interface Ways {
  lane: LaneRef;
  /** It is an agent's lane, and has had some way to be woken. Otherwise it reads when it likes. */
  isWatched: boolean;
  isPaused: boolean;
  workingKeys: number;
  unreadSince: number | null;
  target: Target | undefined;
  targetOutage: Outage | undefined;
  runner: RunnerRow | undefined;
  /** Set while the budget holds its runner back. */
  overBudget: OverBudget | undefined;
  subscribers: Subscriber[];
}

/** An event endpoint that hears of some of the lane's work. */
export interface Subscriber {
  id: string;
  noun: "subscription" | "MCP host";
  keyPaused: boolean;
  outage: Outage | undefined;
  covers(item: Item): boolean;
}

export async function waysOf(context: Context, lane: LaneRef): Promise<Ways> {
  const facts = await context.db.one<{
    was_wakeable: Flag;
    paused_at: number | null;
    unread_since: number | null;
    keys: number;
  }>(sql`
    SELECT was_wakeable, paused_at, unread_since,
      (SELECT count(*) FROM keys WHERE lane_id = lanes.id AND paused = 0 AND revoked_at IS NULL AND expires_at IS NULL) AS keys
    FROM lanes WHERE id = ${lane.id}`);
  const outages = await context.db.all<Outage>(sql`SELECT * FROM outages WHERE lane_id = ${lane.id}`);
  const outageOf = (id: string): Outage | undefined => outages.find(({ endpoint_id }) => endpoint_id === id);
  const subscribers = [...(await subscriptionsThatWake(context, lane)), ...(await callbacksThatWake(context, lane))];
  const runner = await findRunner(context, lane.id);
  return {
    lane,
    isWatched: facts.was_wakeable === 1 && lane.name !== OWNER_LANE,
    isPaused: facts.paused_at !== null,
    workingKeys: facts.keys,
    unreadSince: facts.unread_since,
    target: await findTarget(context, lane.id),
    targetOutage: outageOf(wakeQueue(lane.id)),
    runner,
    overBudget: runner && (await overBudget(context, lane)),
    subscribers: subscribers.map((subscriber) => ({ ...subscriber, outage: outageOf(subscriber.id) })),
  };
}

export function targetCarries({ target }: Ways, item: Item): boolean {
  return target !== undefined && transportOf(target).carries.includes(item.kind);
}

/** Whether an endpoint that we call is there for this item, however it is doing. */
export function canBeCalledFor(ways: Ways, item: Item): boolean {
  return targetCarries(ways, item) || ways.subscribers.some(({ covers }) => covers(item));
}
