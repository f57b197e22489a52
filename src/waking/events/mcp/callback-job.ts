import { confirm } from "../../../accounts/caller.js";
import { laneById } from "../../../accounts/lanes.js";
import { isMcpEvent, mcpNameOf } from "../../../contract/mcp-events.js";
import { itemAt } from "../../../inbox/items.js";
import type { JournalEntry } from "../../../inbox/journal.js";
import { EVENT_KEPT_FOR } from "../../../inbox/journal.js";
import { isPaused } from "../../../inbox/pause.js";
import type { Job, JobKind, Step } from "../../../jobs/job.js";
import { hurry } from "../../../jobs/outbox.js";
import { selectedAddresses } from "../../../mail/addresses/selection.js";
import { Refusal } from "../../../platform/errors.js";
import type { CallResult } from "../../../platform/net/call-result.js";
import type { WriteContext } from "../../../platform/runtime/context.js";
import type { LaneRef } from "../../../platform/runtime/events.js";
import { sql } from "../../../platform/store/sql.js";
import { DAY, HOUR } from "../../../platform/time.js";
import { endOutage, findOutage, recordFailure } from "../../outages.js";
import { postEvent } from "../calls.js";
import type { EventCall } from "../event-jobs.js";
import { acknowledge, queueEvent, SNOOZED_SINCE, SUBSCRIBERS } from "../event-jobs.js";
import type { CallbackRow } from "./callback-rows.js";
import { CALLBACK, covers, findCallback, isLive, watermarkOf } from "./callback-rows.js";
import { endpointOfCallback } from "./health.js";
import { watchLapse } from "./lapse.js";
import { occurrenceOf } from "./occurrences.js";
import { deliveryErrorOf, withCallbackHeader } from "./wire.js";

/** Once the schedule of retries is spent, an event is tried this often, until it is this old. */
const LATE_RETRY = HOUR;
const GIVEN_UP_AFTER = DAY;
/** A subscription without an end has one after all, if no call gets through for this long. */
const DROPPED_AFTER = 7 * DAY;
/** The host has said that it will never take this event. The subscription lives on. */
const FINAL_STATUSES = [410, 413];

export async function fanOutToCallbacks(context: WriteContext, event: JournalEntry, lane: LaneRef): Promise<void> {
  const name = mcpNameOf(event.type);
  if (!isMcpEvent(name)) return;
  const callbacks = await context.db.all<Pick<CallbackRow, "id" | "account_id" | "lane_id" | "address_ids">>(sql`
    SELECT id, account_id, lane_id, address_ids FROM callbacks
    WHERE lane_id = ${lane.id} AND name = ${name} AND ${isLive(context.now)}`);
  for (const callback of callbacks)
    if (covers(callback, event.address_id)) await queueEvent(context, CALLBACK, callback, event, context.now);
}

export const callbackDelivery: JobKind<EventCall> = {
  name: CALLBACK,
  prepare,
  calls: { pool: SUBSCRIBERS, record },
};

async function prepare(context: WriteContext, { queue, payload }: Job<EventCall>): Promise<Step<EventCall>> {
  const { event } = payload;
  const skip = (reason: string): Step<EventCall> => ({ action: "decline", outcome: "skipped", reason, payload });
  const callback = await findCallback(context, queue);
  if (!callback)
    return skip("The subscription lapsed. The host gets the event if it subscribes again with its cursor.");

  const item = event.item_seq ? await itemAt(context, event.item_seq) : undefined;
  if (item?.state === "closed") return skip("The work was closed before the call was due.");
  if (item?.put_off) return skip(SNOOZED_SINCE);

  // Resuming hurries it.
  if (await isPaused(context, { id: callback.lane_id })) return { action: "postpone", until: context.now + DAY };

  // Authority is checked again here, as it may have changed since the event landed.
  const standing = await confirm(context, { keyId: callback.key_id }).catch((error: unknown) => {
    if (error instanceof Refusal) return error;
    throw error;
  });
  if (standing instanceof Refusal) {
    const mayReturn = standing.code === "key_paused" && context.now < event.at + EVENT_KEPT_FOR;
    return mayReturn
      ? { action: "postpone", until: context.now + DAY }
      : skip("The key that subscribed no longer works.");
  }
  const addresses = (await selectedAddresses(context, callback.key_id)).filter(
    ({ id }) => id === event.address_id && covers(callback, id),
  );
  if (event.address_id !== null && addresses.length === 0) return skip("The address is no longer selected.");

  const { services } = context;
  const occurrence = occurrenceOf(
    context,
    { lane: standing.lane, addresses },
    event,
    await watermarkOf(context, callback, event),
  );
  const endpoint = withCallbackHeader({
    subscriptionId: callback.id,
    url: callback.url,
    secrets: services.vault.openCurrent(callback, context.now),
  });
  return { action: "call", payload, call: () => postEvent(services, endpoint, event.id, occurrence) };
}

async function record(context: WriteContext, job: Job<EventCall>, result: CallResult): Promise<number | null> {
  const { db, now, services } = context;
  const endpoint = endpointOfCallback({ ...job, id: job.queue });
  const waits = services.settings.eventRetryWaits;
  if (result.error === null) {
    await db.run(sql`UPDATE callbacks SET delivered_at = ${now}, last_error = NULL WHERE id = ${job.queue}`);
    await acknowledge(context, job.lane_id, job.payload.event);
    const outage = await findOutage(context, endpoint.id);
    if (!outage) return null;
    await endOutage(context, endpoint);
    // What the host missed follows. Not after a short outage, or an event that it chokes on would follow every call.
    const round = waits.reduce((sum, wait) => sum + wait, 0);
    if (outage.since <= now - Math.min(round, LATE_RETRY)) await hurry(context, { queue: job.queue });
    return null;
  }

  const { since } = await recordFailure(context, endpoint, result.error, () =>
    job.failures > waits.length ? "down" : "failing",
  );
  await db.run(sql`UPDATE callbacks SET last_error = ${deliveryErrorOf(result)} WHERE id = ${job.queue}`);
  if (now >= since + DROPPED_AFTER) {
    await db.run(sql`UPDATE callbacks SET expires_at = ${now} WHERE id = ${job.queue} AND expires_at IS NULL`);
    await watchLapse(context, await laneById(context, job.lane_id), now);
  }
  if (FINAL_STATUSES.includes(result.status ?? 0)) return null;
  const wait = waits[job.failures - 1];
  if (wait !== undefined) return now + wait;
  return now < job.payload.event.at + GIVEN_UP_AFTER ? now + LATE_RETRY : null;
}
