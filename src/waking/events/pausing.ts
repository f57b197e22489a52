import { laneById } from "../../accounts/lanes.js";
import type { Alert } from "../../inbox/alerts.js";
import type { JobKind } from "../../jobs/job.js";
import { cancelJobs, enqueue } from "../../jobs/outbox.js";
import { fullAddress } from "../../mail/addresses/address-rows.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";
import { DAY, HOUR } from "../../platform/time.js";
import type { Endpoint } from "../outages.js";
import { endOutage, findOutage, unpause } from "../outages.js";
import { reconsider } from "../reconsider.js";
import { oldestWaiting, rejoinLine } from "./backlog.js";
import type { Receiver } from "./calls.js";
import { challenge } from "./calls.js";
import type { SubscriptionRow } from "./subscription-rows.js";
import { subscriptionById } from "./subscription-rows.js";

const PROBED_EVERY = HOUR;
const PROBED_FOR = 7 * DAY;

export function receiverOf({ services }: Context, subscription: SubscriptionRow): Receiver {
  return {
    subscriptionId: subscription.id,
    url: subscription.url,
    secrets: services.vault.openCurrent(subscription, services.clock.now()),
  };
}

export function endpointOfSubscription({ id, lane_id, account_id }: Place): Endpoint {
  return { id, lane: { id: lane_id, account_id }, alert: subscriptionIsDown, subject: id };
}

type Place = Pick<SubscriptionRow, "id" | "lane_id" | "account_id">;

export const subscriptionIsDown: Alert = {
  name: "subscription-paused",
  async check(context, _accountId, id) {
    const [subscription, outage] = [await subscriptionById(context, id), await findOutage(context, id)];
    if (!subscription || !outage?.down_at) return undefined;
    const now =
      outage.paused_at === null
        ? "It was resumed, but no call has got through since."
        : "It is paused. For 7 days from then, it resumes by itself once its URL answers the hourly challenge. " +
          "You can resume it sooner.";
    return {
      summary: `The subscription ${id} was paused, because its calls keep failing`,
      body: `It is for ${fullAddress(context, subscription)}. The last call ended so: ${outage.last_error}\n\n${now} Its events keep collecting for 30 days.`,
      link: `/mail/subscriptions/${id}`,
      commands: [`subscriptions resume ${id}`],
    };
  },
};

export async function resume(context: WriteContext, subscription: Place): Promise<void> {
  await rejoinLine(context, subscription.id);
  // With nothing to send, no call could show that it works again.
  const hasEvents = await oldestWaiting(context, subscription.id);
  await (hasEvents ? unpause : endOutage)(context, endpointOfSubscription(subscription));
}

export async function removeSubscription(context: WriteContext, subscription: Place): Promise<void> {
  await context.db.run(sql`DELETE FROM subscriptions WHERE id = ${subscription.id}`);
  await cancelJobs(context, subscription.id);
  await endOutage(context, endpointOfSubscription(subscription));
  await reconsider(context, await laneById(context, subscription.lane_id));
}

export function startProbing(context: WriteContext, { id, account_id, lane_id }: Place): Promise<void> {
  const kind = subscriptionProbe.name;
  return enqueue(
    context,
    { id: `${kind}:${id}`, kind, account_id, lane_id, queue: id, payload: {} },
    context.now + PROBED_EVERY,
  );
}

/** Challenges a paused subscription, so that one whose receiver was down for a night comes back unattended. */
export const subscriptionProbe: JobKind<object> = {
  name: "probe",
  async prepare(context, job) {
    const subscription = await subscriptionById(context, job.queue);
    if (!subscription || subscription.paused_at === null || context.now > subscription.paused_at + PROBED_FOR)
      return { action: "finish" };
    if (subscription.key_paused) return { action: "postpone", until: context.now + PROBED_EVERY };
    return {
      action: "call",
      payload: job.payload,
      call: () => challenge(context.services, receiverOf(context, subscription)),
    };
  },
  calls: {
    async record(context, { queue: id, lane_id, account_id }, { error }) {
      if (error !== null) return context.now + PROBED_EVERY;
      await resume(context, { id, lane_id, account_id });
      return null;
    },
  },
};
