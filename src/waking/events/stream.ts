import { type Caller, confirm, isGranted } from "../../accounts/caller.js";
import type { Input, Output } from "../../contract/operations.js";
import type { StreamEvent } from "../../contract/subscriptions.js";
import type { JournalEntry } from "../../inbox/journal.js";
import { isPaused } from "../../inbox/pause.js";
import { watchLane } from "../../inbox/watch-lane.js";
import { findAddressIfGiven } from "../../mail/addresses/address-rows.js";
import { Refusal } from "../../platform/errors.js";
import type { Context } from "../../platform/runtime/context.js";
import { given, nothing, type Sql, sql } from "../../platform/store/sql.js";
import { isoTime, SECOND } from "../../platform/time.js";
import { cursorAt, findPosition, firstCursor, journalEnd, readAfter } from "./cursors.js";

/** A lane's journal, read from a cursor. */

export interface StreamPage {
  entries: { cursor: string; event: StreamEvent }[];
  /** Past everything that was looked at, also what the filter left out. */
  cursor: string;
}

export function eventBody({ id, type, at, address_id, object_id }: JournalEntry): StreamEvent {
  return { type: type as StreamEvent["type"], timestamp: isoTime(at), data: { event_id: id, address_id, object_id } };
}

export async function readStream(
  context: Context,
  caller: Caller,
  input: Input<"readStream">,
): Promise<Output<"readStream">> {
  let last: StreamPage = { entries: [], cursor: "" };
  for await (last of followStream(context, caller, input, input.wait * SECOND)) if (last.entries.length > 0) break;
  return { data: last.entries.map(({ event }) => event), next_cursor: last.cursor };
}

/** Yields a page at once, even an empty one, and then as events come. While none do, it costs no query. */
export async function* followStream(
  context: Context,
  caller: Caller,
  input: Input<"readStream">,
  forMs?: number,
): AsyncGenerator<StreamPage> {
  const address = await findAddressIfGiven(context, caller, input.address);
  const ofAddresses = sql`(address_id IS NOT NULL AND ${isGranted(caller, sql`events.address_id`)} ${given(address, ({ id }) => sql`AND address_id = ${id}`)})`;
  // An approval can be without an address.
  const ofNoAddress = address ? nothing : sql`OR (address_id IS NULL AND type <> 'handoff.received')`;
  const wanted = sql`(${ofAddresses} ${ofNoAddress} ${input.handoffs ? sql`OR type = 'handoff.received'` : nothing})`;
  const laneId = address?.lane_id ?? caller.lane.id;

  let cursor = input.cursor;
  for await (const _ of watchLane(context, caller, laneId, forMs)) {
    // To an agent that listens here, an event is a wake. So they are kept from it for as long as its lane is paused.
    if (cursor !== "now" && !caller.isOwner && (await isPaused(context, caller.lane))) {
      yield { entries: [], cursor: cursor ?? (await firstCursor(context, laneId)) };
      continue;
    }
    let page: StreamPage;
    do {
      page = await readPage(context, laneId, cursor, wanted, input.limit);
      cursor = page.cursor;
      yield page;
      // A slow reader can make a backlog last for as long as it likes.
    } while (page.entries.length === input.limit && (await confirm(context, caller)));
  }
}

async function readPage(
  context: Context,
  laneId: number,
  cursor: string | undefined,
  wanted: Sql,
  limit: number,
): Promise<StreamPage> {
  const end = await journalEnd(context, laneId);
  if (cursor === "now") return { entries: [], cursor: cursorAt(end) };
  const after = cursor === undefined ? 0 : await findPosition(context, laneId, cursor, end.position);
  if (after === undefined) {
    throw new Refusal(
      410,
      "cursor_expired",
      "This cursor is over 30 days old, from another lane, or from after the backup that was restored. Read your inbox, then go on without a cursor.",
    );
  }
  const page = await readAfter(context, laneId, after, wanted, limit);
  return {
    entries: page.entries.map((entry) => ({ cursor: cursorAt(entry), event: eventBody(entry) })),
    cursor: page.cursor,
  };
}
