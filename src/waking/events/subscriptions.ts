import { spendRate } from "../../accounts/accounts.js";
import type { Caller } from "../../accounts/caller.js";
import { lockLanes } from "../../accounts/lanes.js";
import type { Input, Output } from "../../contract/operations.js";
import type { EventAttempt, Subscription } from "../../contract/subscriptions.js";
import { EVENT_KEPT_FOR } from "../../inbox/journal.js";
import { attemptsOfQueue, viewReport } from "../../jobs/attempt-log.js";
import { countJobsIn } from "../../jobs/outbox.js";
import { findAddressIfGiven } from "../../mail/addresses/address-rows.js";
import { notFound } from "../../platform/errors.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import type { Rate } from "../../platform/runtime/rate-limiter.js";
import { oldestFirst, toPage } from "../../platform/store/paging.js";
import { given, sql } from "../../platform/store/sql.js";
import { MINUTE } from "../../platform/time.js";
import { EVENT, rejoinLine } from "./backlog.js";
import { newStandardSecret } from "./calls.js";
import type { EventCall } from "./event-jobs.js";
import { removeSubscription, resume } from "./pausing.js";
import {
  isVisibleTo,
  replaceSecret,
  SUBSCRIPTIONS,
  type SubscriptionRow,
  viewSubscription,
} from "./subscription-rows.js";

const RESUMES: Rate = { what: "resumes for one account", count: 120, perMs: MINUTE };

export async function listSubscriptions(
  context: Context,
  caller: Caller,
  input: Input<"listSubscriptions">,
): Promise<Output<"listSubscriptions">> {
  const address = await findAddressIfGiven(context, caller, input.address);
  const subscriptions = await context.db.all<SubscriptionRow>(sql`
    ${SUBSCRIPTIONS} WHERE subscriptions.account_id = ${caller.account.id} AND ${isVisibleTo(caller)}
    ${given(address, ({ id }) => sql`AND subscriptions.address_id = ${id}`)} ${oldestFirst(sql`subscriptions.seq`, input)}`);
  return toPage(subscriptions, input, (subscription) => viewSubscription(context, subscription));
}

export async function getSubscription(
  context: Context,
  caller: Caller,
  { id }: Input<"getSubscription">,
): Promise<Subscription> {
  return viewSubscription(context, await findSubscription(context, caller, id));
}

export async function deleteSubscription(
  context: WriteContext,
  caller: Caller,
  { id }: Input<"deleteSubscription">,
): Promise<Output<"deleteSubscription">> {
  await removeSubscription(context, await lockSubscription(context, caller, id));
  return { deleted: true };
}

export async function resumeSubscription(
  context: WriteContext,
  caller: Caller,
  { id }: Input<"resumeSubscription">,
): Promise<Output<"resumeSubscription">> {
  const subscription = await lockSubscription(context, caller, id);
  spendRate(context, caller.account, RESUMES, caller.account.id);
  await resume(context, subscription);
  await context.db.run(sql`UPDATE subscriptions SET expired = 0 WHERE id = ${id}`);
  return {
    ...viewSubscription(context, { ...subscription, paused_at: null, failures: 0 }),
    pending_events: await countJobsIn(context, id, EVENT),
    expired_events: subscription.expired,
  };
}

export async function rotateSubscriptionSecret(
  context: WriteContext,
  caller: Caller,
  { id }: Input<"rotateSubscriptionSecret">,
): Promise<Output<"rotateSubscriptionSecret">> {
  await lockSubscription(context, caller, id);
  const secret = newStandardSecret();
  await replaceSecret(context, "subscriptions", id, secret);
  return { ...(await getSubscription(context, caller, { id })), secret };
}

export async function listSubscriptionAttempts(
  context: Context,
  caller: Caller,
  input: Input<"listSubscriptionAttempts">,
): Promise<Output<"listSubscriptionAttempts">> {
  const { id } = await findSubscription(context, caller, input.id);
  return toPage(await attemptsOfQueue<Partial<EventCall>>(context, id, input), input, (attempt): EventAttempt => {
    const { event } = attempt.payload;
    // An event that sleeps is due only when it expires, which is no attempt.
    const sleeps = event && attempt.next_attempt_at === event.at + EVENT_KEPT_FOR;
    const report = viewReport(sleeps ? { ...attempt, next_attempt_at: null } : attempt);
    return { event_id: event?.id ?? null, type: event?.type ?? "subscription.challenge", ...report };
  });
}

/** Resolves to the ids of those that ended. */
export async function endSubscriptionsOfKey(context: WriteContext, keyId: string): Promise<string[]> {
  const made = await lockSubscriptionsOfKey(context, keyId);
  for (const subscription of made) await removeSubscription(context, subscription);
  return made.map(({ id }) => id);
}

/** The address's lane must be locked. */
export async function endSubscriptionsAt(context: WriteContext, addressId: string): Promise<void> {
  const all = await context.db.all<SubscriptionRow>(
    sql`${SUBSCRIPTIONS} WHERE subscriptions.address_id = ${addressId}`,
  );
  for (const subscription of all) await removeSubscription(context, subscription);
}

export async function addressesHeardBy({ db }: Context, keyId: string): Promise<string[]> {
  return (await db.all<{ address_id: string }>(sql`SELECT address_id FROM subscriptions WHERE key_id = ${keyId}`)).map(
    ({ address_id }) => address_id,
  );
}

/** What collected while the key was paused goes out now. */
export async function wakeSubscriptionsOfKey(context: WriteContext, keyId: string): Promise<void> {
  for (const { id } of await lockSubscriptionsOfKey(context, keyId)) await rejoinLine(context, id);
}

async function lockSubscriptionsOfKey(context: WriteContext, keyId: string): Promise<SubscriptionRow[]> {
  const made = await context.db.all<SubscriptionRow>(
    sql`${SUBSCRIPTIONS} WHERE subscriptions.key_id = ${keyId} ORDER BY subscriptions.seq`,
  );
  await lockLanes(
    context,
    made.map(({ lane_id }) => lane_id),
  );
  return made;
}

async function findSubscription({ db }: Context, caller: Caller, id: string): Promise<SubscriptionRow> {
  const subscription = await db.find<SubscriptionRow>(
    sql`${SUBSCRIPTIONS} WHERE subscriptions.id = ${id} AND ${isVisibleTo(caller)}`,
  );
  if (!subscription) throw notFound(`subscription ${id}`);
  return subscription;
}

async function lockSubscription(context: WriteContext, caller: Caller, id: string): Promise<SubscriptionRow> {
  await context.db.lock("lane", (await findSubscription(context, caller, id)).lane_id);
  return findSubscription(context, caller, id);
}
