import { itemAt } from "../../inbox/items.js";
import { EVENT_KEPT_FOR } from "../../inbox/journal.js";
import { isPaused } from "../../inbox/pause.js";
import type { Job, JobKind, Step } from "../../jobs/job.js";
import { changeKind } from "../../jobs/outbox.js";
import type { CallResult } from "../../platform/net/call-result.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";
import { MINUTE } from "../../platform/time.js";
import type { Outage } from "../outages.js";
import { endOutage, recordFailure } from "../outages.js";
import { advance, EVENT, goInOrder, oldestWaiting, rejoinLine, STRAGGLER } from "./backlog.js";
import { postEvent } from "./calls.js";
import type { EventCall } from "./event-jobs.js";
import { acknowledge, SNOOZED_SINCE, SUBSCRIBERS } from "./event-jobs.js";
import { endpointOfSubscription, receiverOf, startProbing } from "./pausing.js";
import { eventBody } from "./stream.js";
import type { SubscriptionRow } from "./subscription-rows.js";
import { subscriptionById } from "./subscription-rows.js";

/**
 * Each event is a job. While a subscription is healthy, its jobs run side by side. After a failure they stand in line: only
 * the oldest is called, the others sleep, and each that ends wakes the next.
 */

export const subscriptionEvent: JobKind<EventCall> = { name: EVENT, prepare, calls: { pool: SUBSCRIBERS, record } };

/**
 * An event that has failed a whole schedule, and once more after a resume. The receiver may be refusing just this one, so it
 * steps out of the line, and is tried by itself until it expires.
 */
export const stragglingEvent: JobKind<EventCall> = { name: STRAGGLER, prepare, calls: { pool: SUBSCRIBERS, record } };

async function prepare(context: WriteContext, job: Job<EventCall>): Promise<Step<EventCall>> {
  const subscription = await subscriptionById(context, job.queue);
  if (!subscription) return { action: "finish" };
  const { event } = job.payload;
  if (context.now >= expiryOf(job)) {
    await context.db.run(sql`UPDATE subscriptions SET expired = expired + 1 WHERE id = ${subscription.id}`);
    await advance(context, subscription.id, job.id);
    return {
      action: "decline",
      outcome: "skipped",
      reason: "The event waited 30 days, and expired.",
      payload: job.payload,
    };
  }
  if (await mustSleep(context, subscription, job)) {
    await goInOrder(context, subscription.id);
    return { action: "postpone", until: expiryOf(job) };
  }
  if (event.item_seq && (await itemAt(context, event.item_seq)).put_off) {
    await advance(context, subscription.id, job.id);
    return { action: "decline", outcome: "skipped", reason: SNOOZED_SINCE, payload: job.payload };
  }
  return {
    action: "call",
    payload: { event, failures_before: subscription.failures },
    call: () => postEvent(context.services, receiverOf(context, subscription), event.id, eventBody(event)),
  };
}

async function mustSleep(context: Context, subscription: SubscriptionRow, job: Job<EventCall>): Promise<boolean> {
  if (subscription.paused_at !== null) return true;
  if (await isPaused(context, { id: subscription.lane_id })) return true;
  // A paused key hears of its pause, and of nothing else until it is resumed.
  if (subscription.key_paused) return job.payload.event.type !== "binding.paused";
  // Once calls get through again, new events do not queue behind the backlog, which might then never end.
  const isInLine = job.kind === EVENT && subscription.in_order === 1 && (subscription.failures > 0 || job.attempts > 1);
  return isInLine && (await oldestWaiting(context, subscription.id)) !== job.id;
}

async function record(context: WriteContext, job: Job<EventCall>, { error }: CallResult): Promise<number | null> {
  const subscription = await subscriptionById(context, job.queue);
  if (!subscription) return null;
  if (error === null) {
    await acknowledge(context, job.lane_id, job.payload.event);
    if (subscription.failing_since !== null) await endOutage(context, endpointOfSubscription(subscription));
    if (subscription.paused_at !== null) await rejoinLine(context, subscription.id, job.id);
    else if (subscription.in_order) await advance(context, subscription.id, job.id);
    return null;
  }

  const waits = context.services.settings.eventRetryWaits;
  const isStraggler = job.failures > waits.length + 1;
  // Calls that fail together count as one. And once another event has got through, a straggler's failures are its own.
  const counts =
    subscription.failures <= (job.payload.failures_before ?? 0) &&
    !(job.kind === STRAGGLER && subscription.failing_since === null);
  const stepsAside = isStraggler && job.kind === EVENT;
  if (stepsAside) await changeKind(context, { id: job.id }, STRAGGLER);
  const hasNext = stepsAside && (await oldestWaiting(context, subscription.id)) !== undefined;
  const { failures, paused_at } = counts ? await countFailure(context, subscription, error, hasNext) : subscription;
  if (hasNext) await advance(context, subscription.id);
  if (paused_at !== null) return expiryOf(job);
  // A straggler that fails by itself goes through the schedule again, and then keeps to the last wait.
  const step = (isStraggler && !counts ? job.failures - waits.length - 1 : failures) - 1;
  return context.now + (waits[step] ?? Math.max(MINUTE, ...waits));
}

/** One that was resumed too early pauses again at once, unless the next event has yet to show whether only this one fails. */
async function countFailure(
  context: WriteContext,
  subscription: SubscriptionRow,
  error: string,
  hasNext: boolean,
): Promise<Outage> {
  const { length } = context.services.settings.eventRetryWaits;
  const outage = await recordFailure(context, endpointOfSubscription(subscription), error, ({ failures, down_at }) =>
    failures > length || (down_at !== null && !hasNext) ? "paused" : "failing",
  );
  await goInOrder(context, subscription.id);
  if (outage.paused_at !== null) await startProbing(context, subscription);
  return outage;
}

function expiryOf({ payload }: Job<EventCall>): number {
  return payload.event.at + EVENT_KEPT_FOR;
}
