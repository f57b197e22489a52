import type { Caller } from "../../accounts/caller.js";
import { MAIL_EVENTS } from "../../contract/mail-fields.js";
import type { Subscription } from "../../contract/subscriptions.js";
import type { JournalType } from "../../inbox/journal.js";
import { fullAddress, inReach, type MailAccount } from "../../mail/addresses/address-rows.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { raw, type Sql, sql } from "../../platform/store/sql.js";
import type { Flag } from "../../platform/store/store.js";
import { isoTime } from "../../platform/time.js";
import type { RotatingSecret } from "../../platform/vault.js";
import { ROTATION_OVERLAP, signingIdOf } from "../../platform/vault.js";
import type { Subscriber } from "../ways.js";

/** A subscription changes only under the lock of its address's lane. */
export interface SubscriptionRow extends RotatingSecret, MailAccount {
  seq: number;
  id: string;
  account_id: number;
  lane_id: number;
  key_id: string;

  key_paused: Flag;
  address_id: string;
  local: string;
  url: string;
  events: string | null;
  in_order: Flag;
  /** These three are from its outage. */
  failing_since: number | null;
  failures: number;
  paused_at: number | null;
  expired: number;
  created_at: number;
}

export const SUBSCRIPTIONS = sql`
  SELECT subscriptions.*,  keys.paused AS key_paused, addresses.local, accounts.slug, accounts.domain,
    outages.since AS failing_since, coalesce(outages.failures, 0) AS failures, outages.paused_at
  FROM subscriptions
  LEFT JOIN outages ON outages.endpoint_id = subscriptions.id
  JOIN keys ON keys.id = subscriptions.key_id
  JOIN addresses ON addresses.id = subscriptions.address_id
  JOIN accounts ON accounts.id = subscriptions.account_id`;

export function subscriptionById({ db }: Context, id: string): Promise<SubscriptionRow | undefined> {
  return db.find(sql`${SUBSCRIPTIONS} WHERE subscriptions.id = ${id}`);
}

/** A lane sees what its own keys made. One that the owner made on its address is the owner's business. */
export function isVisibleTo(caller: Caller): Sql {
  const reach = inReach(caller, "subscriptions");
  return caller.isOwner ? reach : sql`${reach} AND keys.lane_id = ${caller.lane.id}`;
}

export function eventTypesOf({ events }: { events: string | null }): Subscription["events"] {
  return events === null ? [...MAIL_EVENTS] : JSON.parse(events);
}

export function hearsOf(subscription: { events: string | null }, type: JournalType): boolean {
  return eventTypesOf(subscription).some((each) => each === type);
}

const WAKING_TYPES = ["message.received", "approval.approved", "approval.rejected", "approval.failed"] as const;

export async function subscriptionsThatWake({ db }: Context, lane: LaneRef): Promise<Omit<Subscriber, "outage">[]> {
  const all = await db.all<SubscriptionRow>(
    sql`${SUBSCRIPTIONS} WHERE subscriptions.lane_id = ${lane.id}  ORDER BY subscriptions.seq`,
  );
  // One that hears only of held mail or of sends is watching, and wakes nobody.
  const waking = all.filter((each) => WAKING_TYPES.some((type) => hearsOf(each, type)));
  return waking.map((subscription) => ({
    id: subscription.id,
    noun: "subscription",
    keyPaused: subscription.key_paused === 1,
    covers: (item) => item.address_id === subscription.address_id && hearsOf(subscription, item.announced_as),
  }));
}

export function viewSubscription(context: Context, subscription: SubscriptionRow): Subscription {
  const { id, address_id, url, failures, key_id } = subscription;
  return {
    id,
    address: fullAddress(context, subscription),
    address_id,
    url,
    events: eventTypesOf(subscription),
    status: subscription.paused_at === null ? "active" : "paused",
    failures,
    signing_id: signingIdOf(subscription),
    key_id,
    created_at: isoTime(subscription.created_at),
  };
}

/** The old one goes on signing for a while. */
export async function replaceSecret(
  { db, now, services }: WriteContext,
  table: "subscriptions" | "callbacks",
  id: string,
  secret: string,
): Promise<void> {
  const present = await db.one<{ secret: string }>(sql`SELECT secret FROM ${raw(table)} WHERE id = ${id}`);
  if (services.vault.open(present.secret) === secret) return;
  await db.run(sql`
    UPDATE ${raw(table)} SET old_secret = secret, old_secret_until = ${now + ROTATION_OVERLAP}, secret = ${services.vault.seal(secret)}
    WHERE id = ${id}`);
}
