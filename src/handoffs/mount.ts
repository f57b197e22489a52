import type { Caller } from "../accounts/caller.js";
import { isGranted } from "../accounts/caller.js";
import type { NoteSummary } from "../contract/handoffs.js";
import type { ItemKind } from "../contract/item-kinds.js";
import type { Input, Output } from "../contract/operations.js";
import type { Item } from "../inbox/item.js";
import { countOpenItems, MOST_COUNTED } from "../inbox/items.js";
import { openItemsPage } from "../inbox/open-items.js";
import type { Context } from "../platform/runtime/context.js";
import { pageAlong } from "../platform/store/paging.js";
import { type Sql, sql } from "../platform/store/sql.js";
import { listHandoffs } from "./inbox.js";
import { NOTE_COLUMNS, type NoteSummaryRow, viewSummary } from "./note-rows.js";
import { mountedPins } from "./pins.js";

// This answer goes into an agent's context, so every part of it is bounded.
const MOST_HANDOFFS = 50;
const MOST_NOTES = 10;
const MOST_IDS = 50;

interface Part<T> {
  shown: T[];
  omitted: number;
}

export async function whatHappenedLast(
  context: Context,
  caller: Caller,
  { mount }: Input<"whatHappenedLast">,
): Promise<Output<"whatHappenedLast">> {
  const [teamPins, lanePins, handoffs, notes, mail, decisions] = await Promise.all([
    mount ? mountedPins(context, caller.account.id, null) : undefined,
    mount ? mountedPins(context, caller.account.id, caller.lane.id) : undefined,
    openHandoffs(context, caller),
    latestNotes(context, caller),
    openIds(context, caller, "mail"),
    openIds(context, caller, "decision"),
  ]);
  return {
    lane: caller.lane.name,
    team_pins: teamPins?.shown,
    lane_pins: lanePins?.shown,
    open_handoffs: handoffs.shown,
    recent_notes: notes.shown,
    open_mail: mail.shown,
    decisions: decisions.shown,
    omitted: {
      team_pins: teamPins?.omitted,
      lane_pins: lanePins?.omitted,
      open_handoffs: handoffs.omitted,
      recent_notes: notes.omitted,
      open_mail: mail.omitted,
      decisions: decisions.omitted,
    },
  };
}

async function openHandoffs(context: Context, caller: Caller): Promise<Part<NoteSummary>> {
  const { data, next_cursor } = await listHandoffs(context, caller, { status: "open", limit: MOST_HANDOFFS });
  const total = next_cursor ? await countOpenItems(context, caller.lane, "handoff") : 0;
  return { shown: data, omitted: Math.min(MOST_COUNTED, Math.max(0, total - data.length)) };
}

async function openIds(context: Context, caller: Caller, kind: ItemKind): Promise<Part<string>> {
  const granted = isGranted(caller, sql`items.address_id`);
  const { shown, omitted } = await firstRows<Pick<Item, "object_id">>(context, sql`object_id`, MOST_IDS, (limit) =>
    openItemsPage(caller.lane, kind, { limit }, granted),
  );
  return { shown: shown.map(({ object_id }) => object_id), omitted };
}

/** What the lane itself wrote, newest first: where its last run left off. */
async function latestNotes(context: Context, caller: Caller): Promise<Part<NoteSummary>> {
  const { shown, omitted } = await firstRows<NoteSummaryRow>(context, NOTE_COLUMNS, MOST_NOTES, (limit) =>
    pageAlong({ table: "notes", index: "notes_by_author", key: ["from_lane_id", caller.lane.id] }, { limit }),
  );
  return { shown: shown.map(viewSummary), omitted };
}

async function firstRows<Row>(
  { db }: Context,
  columns: Sql,
  most: number,
  page: (limit: number) => Sql,
): Promise<Part<Row>> {
  const rows = await db.all<Row>(sql`SELECT ${columns} ${page(most)}`);
  if (rows.length <= most) return { shown: rows, omitted: 0 };
  const total = await db.count(sql`FROM (SELECT 1 ${page(most + MOST_COUNTED)}) AS counted`);
  return { shown: rows.slice(0, most), omitted: Math.min(MOST_COUNTED, Math.max(0, total - most)) };
}
