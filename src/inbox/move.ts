import { enqueue, laneJob } from "../jobs/outbox.js";
import type { WriteContext } from "../platform/runtime/context.js";
import { announce, beforeCommit } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { laneTopic } from "../platform/runtime/events.js";
import { among, assignments, insertInto, raw, sql, update } from "../platform/store/sql.js";
import type { Item, Landing } from "./item.js";
import { isGivenUp } from "./item.js";
import { lockItems, OPEN_COUNTERS } from "./items.js";
import type { NewEntry } from "./journal.js";
import { nextPosition, writeEntry } from "./journal.js";
import { enterLater, strikeLater } from "./later.js";
import { reviewStall } from "./stalls.js";
import type { Happening } from "./transitions.js";
import { PATIENCE, transition } from "./transitions.js";

/** The only code that writes an item. It stores what `transitions.ts` decides, and sets off what follows from that. */

/** The job, one for each lane, that comes when the earliest of its items' deadlines does. */
export const DEADLINES = "deadlines";

/** Puts something in a lane's inbox, and tells the lane's endpoints. */
export async function land(context: WriteContext, lane: LaneRef, landing: Landing): Promise<Item> {
  const generation = await nextPosition(context, lane, OPEN_COUNTERS[landing.kind]);
  const deadline = context.now + PATIENCE;
  const item = await insert(context, lane, landing, { state: "due", deadline, generation });
  await writeEntry(context, lane, generation, entryFor(item));
  watchDeadline(context, lane, deadline);
  offer(context, lane, item);
  return item;
}

/** Keeps it out of the inbox until `at`. Meanwhile its sender can call it off. */
export async function landLater(
  context: WriteContext,
  lane: LaneRef,
  landing: Landing,
  sender: LaneRef,
  at: number,
): Promise<Item> {
  await context.db.lock("lane", lane.id);
  await enterLater(context, sender, { kind: "handoff", object_id: landing.object_id, at });
  watchDeadline(context, lane, at);
  return insert(context, lane, landing, { state: "later", put_off: "scheduled", deadline: at, landed_at: at });
}

/** For what was dealt with before it arrived. It has a timeline, and wakes nobody. */
export function landClosed(context: WriteContext, lane: LaneRef, landing: Landing): Promise<Item> {
  return insert(context, lane, landing, { state: "closed", closed_at: context.now });
}

async function insert({ db, now }: WriteContext, lane: LaneRef, landing: Landing, start: Partial<Item>): Promise<Item> {
  const {
    kind,
    object_id,
    announced_as,
    address_id = null,
    sender = "",
    summary = "",
    link = null,
    gist = null,
  } = landing;
  const columns = Object.assign(
    {
      kind,
      object_id,
      announced_as,
      address_id,
      sender,
      summary,
      link,
      gist,
      lane_id: lane.id,
      since: now,
      landed_at: now,
    },
    start,
  );
  return Object.assign({ ...NEW }, columns, { seq: await db.insert(insertInto("items", columns)) });
}

/** It has every field, because an object that keeps its shape is copied many times faster. */
const NEW: Item = {
  seq: 0,
  lane_id: 0,
  kind: "handoff",
  object_id: "",
  announced_as: "handoff.received",
  address_id: null,
  sender: "",
  summary: "",
  link: null,
  gist: null,
  state: "due",
  reason: null,
  detail: null,
  deadline: null,
  put_off: null,
  snoozes: 0,
  since: 0,
  generation: 0,
  tries: 0,
  resent: 0,
  unread: 1,
  woken_at: null,
  batch_id: null,
  run_id: null,
  claim_id: null,
  claim_key_id: null,
  waits_for: null,
  wait_until: null,
  landed_at: 0,
  first_woken_at: null,
  read_at: null,
  claimed_at: null,
  closed_at: null,
};

/** The lane's lock must have been held since the items were read. Resolves to them as they now are. */
export async function move(
  context: WriteContext,
  lane: LaneRef,
  items: Item[],
  what: Happening | ((item: Item) => Happening),
): Promise<Item[]> {
  const { db, now } = context;
  const moved: Item[] = [];
  const noLongerPutOff: Item[] = [];
  const crossed: Item[] = [];
  // Most items of a move change in the same way, and those share a statement.
  const alike = new Map<string, { columns: Partial<Item>; seqs: number[] }>();
  for (const before of items) {
    const happening = typeof what === "function" ? what(before) : what;
    const { announce: isNews, ...columns } = transition(before, happening, now);
    if (Object.keys(columns).length === 0) continue;
    if ("deadline" in columns) columns.since = now;
    if (isNews) columns.generation = await nextPosition(context, lane);
    const after = { ...before, ...columns };
    if (isNews) await writeEntry(context, lane, after.generation, entryFor(after));
    follow(context, lane, before, after, happening);
    moved.push(after);
    if (isGivenUp(after) !== isGivenUp(before)) crossed.push(after);
    if (before.put_off !== null && (after.put_off === null || after.state === "closed")) noLongerPutOff.push(after);
    const key = items.length > 1 ? JSON.stringify(columns) : "";
    if (!alike.get(key)?.seqs.push(before.seq)) alike.set(key, { columns, seqs: [before.seq] });
  }
  for (const { columns, seqs } of alike.values())
    await db.run(update("items", assignments(columns), sql`seq ${among(seqs)}`));
  for (const item of crossed)
    await announce(context, { type: "item.standing_changed", lane, object_id: item.object_id, item });
  if (noLongerPutOff.length > 0) await endPuttingOff(context, lane, noLongerPutOff);
  return moved;
}

async function endPuttingOff(context: WriteContext, lane: LaneRef, items: Item[]): Promise<void> {
  await strikeLater(context, sql`id ${among(items.map(({ object_id }) => object_id))}`);
  for (const item of items.filter(({ state }) => state !== "closed"))
    await announce(context, { type: "item.surfaced", lane, object_id: item.object_id, item });
}

/** Closing twice changes nothing. `by` is whoever closes it, if that may be another than its own lane. */
export async function closeItem(context: WriteContext, lane: LaneRef, seq: number, by = lane): Promise<void> {
  const items = await lockItems(context, lane, sql`seq = ${seq}`);
  await move(context, lane, items, { type: "closed" });
  if (items[0] && by.id !== lane.id) await noteTakenAway(context, lane, items[0]);
}

/** The lane's agent may be at work on it, and does not know. `before` is the item as it was. */
export async function noteTakenAway(context: WriteContext, lane: LaneRef, before: Item): Promise<void> {
  if (!isInInbox(before)) return;
  context.db.signal(laneTopic(lane.id));
  beforeCommit(context, `taken:${lane.id}`, before, (items) =>
    announce(context, { type: "items.taken_away", lane, object_id: "", items }),
  );
}

function follow(context: WriteContext, lane: LaneRef, before: Item, after: Item, { type }: Happening): void {
  if (after.deadline !== null && after.deadline < (before.deadline ?? Number.POSITIVE_INFINITY))
    watchDeadline(context, lane, after.deadline);
  const offers = offersOf(context, lane);
  if (isUncarried(after) && type !== "shown") offer(context, lane, after);
  else if (offers?.has(after.seq)) offers.set(after.seq, after);
  if (isInInbox(after) !== isInInbox(before)) count(context, lane, after, isInInbox(after) ? 1 : -1);
  if (after.reason !== before.reason) {
    reviewStall(context, lane, before.reason);
    reviewStall(context, lane, after.reason, { isNews: true });
  }
}

function isInInbox({ state, put_off }: Item): boolean {
  return state !== "closed" && put_off === null;
}

function count(context: WriteContext, lane: LaneRef, { kind }: Item, change: 1 | -1): void {
  const counter = OPEN_COUNTERS[kind];
  if (!counter) return;
  beforeCommit<number>(context, `${counter}:${lane.id}`, change, (changes) => {
    const total = changes.reduce((sum, each) => sum + each);
    return context.db.run(update("lanes", sql`${raw(counter)} = ${raw(counter)} + ${total}`, sql`id = ${lane.id}`));
  });
}

function watchDeadline(context: WriteContext, lane: LaneRef, deadline: number): void {
  beforeCommit(context, `deadline:${lane.id}`, deadline, (deadlines) =>
    enqueue(
      context,
      laneJob({ name: DEADLINES }, lane, lane.id, null),
      deadlines.reduce((earliest, each) => Math.min(earliest, each)),
    ),
  );
}

function isUncarried({ state, batch_id }: Item): boolean {
  return state === "due" && batch_id === null;
}

/** All that becomes due in one transaction is offered together, so that an answer and its work share a call. */
function offer(context: WriteContext, lane: LaneRef, item: Item): void {
  if (offersOf(context, lane)?.set(item.seq, item)) return;
  const offers = new Map([[item.seq, item]]);
  context.db.signal(laneTopic(lane.id));
  beforeCommit(context, `offer:${lane.id}`, offers, async () => {
    const items = [...offers.values()].filter(isUncarried).sort((a, b) => a.seq - b.seq);
    if (items.length > 0) await announce(context, { type: "items.due", lane, object_id: "", items });
  });
}

/** What this transaction has yet to offer, by `seq`, each as it now is. */
function offersOf({ lastSteps }: WriteContext, lane: LaneRef): Map<number, Item> | undefined {
  return lastSteps.get(`offer:${lane.id}`)?.things[0] as Map<number, Item> | undefined;
}

function entryFor({ announced_as, object_id, address_id, seq }: Item): NewEntry {
  return { type: announced_as, object_id, address_id, item_seq: seq };
}
