import type { Caller } from "../accounts/caller.js";
import { laneInReach } from "../accounts/lanes.js";
import type { Input, Output } from "../contract/operations.js";
import { openItemsPage } from "../inbox/open-items.js";
import { noteRead, readItem } from "../inbox/reading.js";
import { notFound, Refusal } from "../platform/errors.js";
import type { Context } from "../platform/runtime/context.js";
import { amongRows, oldestFirst, toPage } from "../platform/store/paging.js";
import { sql } from "../platform/store/sql.js";
import { DAY } from "../platform/time.js";
import { NOTE_COLUMNS, type NoteRow, type NoteSummaryRow, viewNote, viewSummary } from "./note-rows.js";
import { findNote } from "./notes.js";

const CLOSED_LISTED_FOR = 7 * DAY;

export interface HandoffRow extends NoteRow {
  to_lane_id: number;
  item_seq: number;
}

export async function findHandoff(context: Context, caller: Caller, id: string): Promise<HandoffRow> {
  const note = await findNote(context, caller, id);
  if (!note || note.item_seq === null) throw notFound(`handoff ${id}`);
  return note as HandoffRow;
}

export function requireRecipientOrOwner(caller: Caller, { to_lane_id, to_lane }: HandoffRow, verb: string): void {
  if (!caller.isOwner && to_lane_id !== caller.lane.id)
    throw new Refusal(
      403,
      "not_recipient",
      `Only "${to_lane}", to whom it is addressed, or the owner can ${verb} this handoff.`,
    );
}

export async function getHandoff(
  context: Context,
  caller: Caller,
  { id }: Input<"getHandoff">,
): Promise<Output<"getHandoff">> {
  const handoff = await findHandoff(context, caller, id);
  return { ...(await viewNote(context, handoff)), timeline: await readItem(context, caller, handoff.item_seq) };
}

export async function listHandoffs(
  context: Context,
  caller: Caller,
  input: Input<"listHandoffs">,
): Promise<Output<"listHandoffs">> {
  const lane = await laneInReach(context, caller, input.lane);
  const closed = sql`
    FROM items WHERE items.lane_id = ${lane.id} AND items.kind = 'handoff' AND items.closed_at > ${context.now - CLOSED_LISTED_FOR} AND items.put_off IS NULL
    ${oldestFirst(sql`items.seq`, input)}`;
  const page = input.status === "open" ? openItemsPage(lane, "handoff", input) : closed;
  const handoffs = await context.db.all<NoteSummaryRow & { item_seq: number }>(sql`
    SELECT ${NOTE_COLUMNS} FROM notes WHERE notes.id ${amongRows(sql`SELECT object_id ${page}`)} ORDER BY notes.item_seq`);
  await noteRead(
    context,
    caller,
    handoffs.slice(0, input.limit).map(({ item_seq }) => item_seq),
    { isInbox: input.status === "open" && lane.id === caller.lane.id },
  );
  return toPage(
    handoffs.map((handoff) => ({ ...handoff, seq: handoff.item_seq })),
    input,
    viewSummary,
  );
}
