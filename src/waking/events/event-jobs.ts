import { laneById } from "../../accounts/lanes.js";
import { lockItems } from "../../inbox/items.js";
import type { JournalEntry } from "../../inbox/journal.js";
import { move } from "../../inbox/move.js";
import { expectRead } from "../../inbox/reading.js";
import { enqueue } from "../../jobs/outbox.js";
import type { WriteContext } from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";

/** What subscriptions and MCP callbacks share: each owes its receiver one job for each event of the journal that it covers. */

/** However many subscribers a lane has, their calls share one pool of slots. */
export const SUBSCRIBERS = "subscribers";

export interface EventCall {
  event: JournalEntry;
  /** A subscription's failures in a row when this attempt began. */
  failures_before?: number;
}

/** Padded, so that the order of the ids is the order of the events. */
export function eventJobId(endpointId: string, position: number): string {
  return `${endpointId}:${String(position).padStart(15, "0")}`;
}

export function queueEvent(
  context: WriteContext,
  kind: string,
  { id, account_id, lane_id }: { id: string; account_id: number; lane_id: number },
  event: JournalEntry,
  dueAt: number,
): Promise<void> {
  const job = { id: eventJobId(id, event.position), kind, account_id, lane_id, queue: id, payload: { event } };
  return enqueue<EventCall>(context, job, dueAt);
}

export const SNOOZED_SINCE = "The work was snoozed before the call was due. It is announced again when it is back.";

/** The lane's agent has taken this event. If the event announced an item, that was a wake. */
export async function acknowledge(context: WriteContext, laneId: number, event: JournalEntry): Promise<void> {
  if (!event.item_seq) return;
  const lane = await laneById(context, laneId);
  const items = await lockItems(context, lane, sql`seq = ${event.item_seq}`);
  await move(context, lane, items, { type: "acknowledged", generation: event.position });
  await expectRead(context, lane);
}
