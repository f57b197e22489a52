import type { Caller } from "../accounts/caller.js";
import { laneFilter, laneNamed } from "../accounts/lanes.js";
import type { Pin } from "../contract/handoffs.js";
import type { Input, Output } from "../contract/operations.js";
import { notFound } from "../platform/errors.js";
import { newId } from "../platform/ids.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import { countWithin, oldestFirst, toPage } from "../platform/store/paging.js";
import { given, row, sql } from "../platform/store/sql.js";
import { isoTime } from "../platform/time.js";

// A mount goes into an agent's context. The team's pins have this much room in it, and so do the lane's.
const MOST_MOUNTED = 50;
const MOST_MOUNTED_CHARACTERS = 20_000;

interface PinRow {
  seq: number;
  id: string;
  lane_id: number | null;
  lane: string | null;
  text: string;
  created_at: number;
}

const PINS = sql`
  SELECT pins.seq, pins.id, pins.lane_id, lanes.name AS lane, pins.text, pins.created_at
  FROM pins LEFT JOIN lanes ON lanes.id = pins.lane_id`;

export async function createPin(
  context: WriteContext,
  caller: Caller,
  { text, lane }: Input<"createPin">,
): Promise<Pin> {
  const laneId = lane ? (await laneNamed(context, caller.account.id, lane)).id : null;
  const id = newId("pin");
  await context.db.run(
    sql`INSERT INTO pins ${row({ id, account_id: caller.account.id, lane_id: laneId, text, created_at: context.now })}`,
  );
  return viewPin({ id, lane: lane ?? null, text, created_at: context.now });
}

export async function deletePin(
  { db }: WriteContext,
  caller: Caller,
  { id }: Input<"deletePin">,
): Promise<Output<"deletePin">> {
  if (!(await db.change(sql`DELETE FROM pins WHERE id = ${id} AND account_id = ${caller.account.id}`)))
    throw notFound(`pin ${id}`);
  return { deleted: true };
}

export async function listPins(
  context: Context,
  caller: Caller,
  input: Input<"listPins">,
): Promise<Output<"listPins">> {
  const lane = await laneFilter(context, caller, input.lane);
  const pins = await context.db.all<PinRow>(sql`
    ${PINS} WHERE pins.account_id = ${caller.account.id}
    ${given(lane, ({ id }) => sql`AND (pins.lane_id IS NULL OR pins.lane_id = ${id})`)} ${oldestFirst(sql`pins.seq`, input)}`);
  const mounted = new Set<string>();
  for (const laneId of new Set(pins.map(({ lane_id }) => lane_id)))
    for (const { id } of (await mountedPins(context, caller.account.id, laneId)).shown) mounted.add(id);
  return toPage(pins, input, (pin) => ({ ...viewPin(pin), fits_mount: mounted.has(pin.id) }));
}

/** The oldest pins of one lane, or with null of the team, as far as a mount has room. A rule is shown whole or not at all. */
export async function mountedPins(
  { db }: Context,
  accountId: number,
  laneId: number | null,
): Promise<{ shown: Pin[]; omitted: number }> {
  const scope = sql`pins.account_id = ${accountId} AND pins.lane_id ${laneId === null ? sql`IS NULL` : sql`= ${laneId}`}`;
  const pins = await db.all<PinRow>(sql`${PINS} WHERE ${scope} ORDER BY pins.seq LIMIT ${MOST_MOUNTED}`);
  const total = pins.length < MOST_MOUNTED ? pins.length : await db.count(sql`FROM pins WHERE ${scope}`);
  const lengths = pins.map(({ text }) => text.length);
  const shown = pins.slice(0, countWithin(lengths, MOST_MOUNTED_CHARACTERS)).map(viewPin);
  return { shown, omitted: total - shown.length };
}

function viewPin({ id, lane, text, created_at }: Omit<PinRow, "seq" | "lane_id">): Pin {
  return { id, lane, text, created_at: isoTime(created_at) };
}
