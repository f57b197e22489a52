import type { Caller } from "../accounts/caller.js";
import { isGranted, OWNER_LANE } from "../accounts/caller.js";
import type { ItemKind } from "../contract/item-kinds.js";
import { kindOfId } from "../contract/item-kinds.js";
import { conflict, notFound } from "../platform/errors.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { pageAlong } from "../platform/store/paging.js";
import { raw, type Sql, sql } from "../platform/store/sql.js";
import { DAY } from "../platform/time.js";
import type { Ask, Item } from "./item.js";
import { lockItems } from "./items.js";
import { move } from "./move.js";

/**
 * Work that is left open because its lane has asked someone is waiting, and has not failed. An ask is a handoff to another
 * lane, an approval, or a mail. These queries read the tables of those, and write only items.
 */

/** An agent that takes longer has most likely never heard. A person has as long as an approval lasts. */
export const WAITS = { owner: 7 * DAY, other: DAY };

/** Who is waited for, when a handoff is to the lane of this name. */
export function whoIs(lane: string | null): keyof typeof WAITS {
  return lane === OWNER_LANE ? "owner" : "other";
}

/** Only the lane's latest notes and events are looked through, which bounds the cost. */
const LOOKED_AT = 200;

const TABLES: Record<ItemKind, Sql> = { handoff: sql`notes`, mail: sql`deliveries`, decision: sql`approvals` };

/** An expression: the `seq` of the item of a handoff, a mail or a decision. */
export function itemBehind(id: string): Sql {
  return sql`(SELECT item_seq FROM ${TABLES[kindOfId(id) ?? "handoff"]} WHERE id = ${id})`;
}

/** A condition on `items`: it is a result or a decision. */
export const IS_ANSWER = sql`(items.kind = 'decision' OR (SELECT result_of FROM notes WHERE id = items.object_id) IS NOT NULL)`;

export interface Asking {
  /** The id of the work that the ask is for, if the caller named it. */
  about?: string | null | undefined;
  /** Otherwise it is for the lane's work in the thread where it is made. This yields the `item_seq` of all in that thread. */
  inThread?: Sql | undefined;
}

/** The open work that an ask is for. Call it before the ask is made, so that a wrong `about` refuses it. */
export async function findAskingWork(
  context: WriteContext,
  caller: Caller,
  { about, inThread }: Asking,
): Promise<Item[]> {
  const { lane } = caller;
  if (!about) {
    // A lane cannot have asked about what it has not seen yet.
    const isKnown = sql`closed_at IS NULL AND (unread = 0 OR state IN ('woken', 'claimed'))`;
    return inThread && !caller.isOwner ? lockItems(context, lane, sql`seq IN (${inThread}) AND ${isKnown}`) : [];
  }
  const named = sql`seq = ${itemBehind(about)}`;
  const [item] = await lockItems(context, lane, sql`${named} AND ${isGranted(caller, sql`items.address_id`)}`);
  if (!item)
    throw notFound(
      `handoff or mail ${about} in the inbox of "${lane.name}"`,
      "about takes the id of your own open work.",
    );
  if (item.state === "closed")
    throw conflict("already_closed", `about names ${about}, which has been closed. Leave it out, or name open work.`);
  return [item];
}

export async function startWaiting(
  context: WriteContext,
  lane: LaneRef,
  work: Item[],
  id: string,
  whom: keyof typeof WAITS,
  askedAt = context.now,
): Promise<void> {
  await move(context, lane, work, { type: "asked", ask: askOf(id, whom, askedAt) });
}

export function askOf(id: string, whom: keyof typeof WAITS, askedAt: number): Ask {
  return { id, until: askedAt + WAITS[whom] };
}

/** The answer can no longer come before `askedAt`, or no longer need be waited for until after it. */
export async function moveWait(
  context: WriteContext,
  lane: LaneRef,
  id: string,
  whom: keyof typeof WAITS,
  askedAt: number,
): Promise<void> {
  await startWaiting(context, lane, await lockItems(context, lane, sql`waits_for = ${id}`), id, whom, askedAt);
}

export interface LooseAsk extends Ask {
  created_at: number;
}

/**
 * The lane's latest open ask that was tied to no work. An agent reads a customer's mail and asks the stock lane about it,
 * without `about`. We can only guess that the mail waits for that answer.
 */
export function latestLooseAsk({ db }: Context, lane: LaneRef): Promise<LooseAsk | undefined> {
  const waitOn = sql`CASE lanes.name WHEN ${OWNER_LANE} THEN ${raw(String(WAITS.owner))} ELSE ${raw(String(WAITS.other))} END`;
  // A guess does not put work aside for months.
  const furthest = sql`ask.created_at + ${raw(String(WAITS.owner))}`;
  const askedAt = sql`CASE WHEN ask.deliver_at > ${furthest} THEN ${furthest} ELSE coalesce(ask.deliver_at, ask.created_at) END`;
  const latest = pageAlong(
    { table: "notes", index: "notes_by_author", key: ["from_lane_id", lane.id] },
    { limit: LOOKED_AT - 1 },
  );
  return db.find(sql`
    SELECT ask.id, ask.created_at, ${askedAt} + ${waitOn} AS until
    FROM (SELECT id, item_seq, to_lane_id, result_of, about, deliver_at, created_at ${latest}) AS ask
    JOIN lanes ON lanes.id = ask.to_lane_id
    WHERE ask.result_of IS NULL AND ask.about IS NULL
      AND (SELECT closed_at IS NULL AND (lane_id <> ${lane.id} OR coalesce(put_off, '') = 'scheduled') FROM items WHERE seq = ask.item_seq)
    UNION ALL
    SELECT id, created_at, created_at + ${raw(String(WAITS.owner))} FROM approvals
    WHERE lane_id = ${lane.id} AND status = 'pending' AND about IS NULL
    ORDER BY created_at DESC LIMIT 1`);
}

export function askedSince(ask: LooseAsk | undefined, since: number): LooseAsk | undefined {
  return ask && ask.created_at >= since ? ask : undefined;
}

/** Whether a result or a decision has landed in the lane since then. One from the future is from before the clock was set back. */
export async function wasAnsweredSince({ db, now }: Context, lane: LaneRef, time: number): Promise<boolean> {
  return (
    (await db.find(
      sql`SELECT 1 ${latestLanded(lane)} WHERE landed_at > ${time} AND landed_at <= ${now} AND ${IS_ANSWER} LIMIT 1`,
    )) !== undefined
  );
}

/** The `items` that the lane's latest events announced. */
export function latestLanded(lane: LaneRef): Sql {
  return sql`
    FROM (SELECT item_seq FROM events WHERE lane_id = ${lane.id} ORDER BY position DESC LIMIT ${LOOKED_AT}) AS latest
    JOIN items ON items.seq = latest.item_seq`;
}

/** For a sentence. A mail is awaited by the id of its thread. */
export async function describeAsk({ db }: Context, id: string): Promise<string> {
  if (id.startsWith("mth_")) return `a reply in the mail thread ${id}`;
  const asked = await db.find<{ name: string; from_lane_id: number; to_lane_id: number; deliver_at: number | null }>(
    sql`SELECT name, from_lane_id, to_lane_id, deliver_at FROM notes JOIN lanes ON lanes.id = notes.to_lane_id WHERE notes.id = ${id}`,
  );
  if (asked?.deliver_at && asked.from_lane_id === asked.to_lane_id) return `its own reminder ${id}`;
  return `${!asked || asked.name === OWNER_LANE ? "the owner" : asked.name} to answer ${id}`;
}
