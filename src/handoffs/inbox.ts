import type { Caller } from "../accounts/caller.js";
import { laneInReach, lockLanes } from "../accounts/lanes.js";
import type { Input, Output } from "../contract/operations.js";
import { hasStalledForGood, timelineOf } from "../inbox/item.js";
import { itemAt } from "../inbox/items.js";
import { openItemsPage } from "../inbox/open-items.js";
import { noteRead } from "../inbox/reading.js";
import { conflict, invalid, notFound, Refusal } from "../platform/errors.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { amongRows, oldestFirst, toPage } from "../platform/store/paging.js";
import { sql } from "../platform/store/sql.js";
import { DAY } from "../platform/time.js";
import { NOTE_COLUMNS, type NoteRow, type NoteSummaryRow, viewNote, viewSummary } from "./note-rows.js";
import { findNote } from "./notes.js";
import { lockThread, type Thread } from "./threads.js";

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

/** Takes the locks of its thread, its sender and its recipient, and resolves to it as it is under them. */
export async function lockHandoff(
  context: WriteContext,
  caller: Caller,
  id: string,
  alsoLane?: LaneRef,
): Promise<{ handoff: HandoffRow; thread: Thread }> {
  const found = await findHandoff(context, caller, id);
  const thread = await lockThread(context, caller, found.thread_id);
  // It is closed, moved and deleted under its thread's lock, and one of those may have come while we waited.
  const latest = await context.db.find<Pick<HandoffRow, "item_seq" | "closed_at">>(sql`
    SELECT item_seq, (SELECT closed_at FROM items WHERE seq = item_seq) AS closed_at FROM notes WHERE id = ${id}`);
  const isAsFound = latest?.item_seq === found.item_seq && latest.closed_at === found.closed_at;
  const handoff = isAsFound ? found : await findHandoff(context, caller, id);
  const { from_lane_id, to_lane_id } = handoff;
  await lockLanes(context, [from_lane_id ?? to_lane_id, to_lane_id, alsoLane?.id ?? to_lane_id]);
  return { handoff, thread };
}

export function requireSenderOrOwner(
  caller: Caller,
  { from_lane_id, source, result_of }: HandoffRow,
  verb: string,
): void {
  if (!caller.isOwner && from_lane_id !== caller.lane.id) {
    const advice = "If it is addressed to you and you cannot do it, close it as failed.";
    throw new Refusal(403, "not_sender", `Only its sender or the owner can ${verb} this handoff. ${advice}`);
  }
  if (result_of !== null || (from_lane_id === null && source === null))
    throw invalid(
      `id must name work to ${verb}, and this is ${result_of ? "a result" : "a notice from the server"}. Close it instead.`,
    );
}

export function requireRecipientOrOwner(caller: Caller, { to_lane_id, to_lane }: HandoffRow, verb: string): void {
  if (!caller.isOwner && to_lane_id !== caller.lane.id)
    throw new Refusal(
      403,
      "not_recipient",
      `Only "${to_lane}", to whom it is addressed, or the owner can ${verb} this handoff.`,
    );
}

/** For a caller who decided on what they saw a moment ago. The handoff must have been read under its locks. */
export function requireOpenWith(lane: string | null | undefined, { closed_at, outcome, to_lane }: HandoffRow): void {
  if (!lane || (closed_at === null && to_lane === lane)) return;
  const change = closed_at === null ? `moved to "${to_lane}"` : `closed as ${outcome ?? "done"}`;
  throw conflict("handoff_changed", `This handoff has been ${change} meanwhile, so nothing was changed.`);
}

export async function getHandoff(
  context: Context,
  caller: Caller,
  { id }: Input<"getHandoff">,
): Promise<Output<"getHandoff">> {
  const handoff = await findHandoff(context, caller, id);
  await noteRead(context, caller, [handoff.item_seq]);
  const item = await itemAt(context, handoff.item_seq);
  const result =
    handoff.closed_at === null
      ? undefined
      : await context.db.find<{ id: string }>(
          sql`SELECT id FROM notes WHERE result_of = ${id} AND round = ${handoff.round} ORDER BY seq LIMIT 1`,
        );
  return {
    ...(await viewNote(context, handoff)),
    timeline: timelineOf(item),
    link: item.link ?? undefined,
    result_id: result?.id ?? null,
    stalled: hasStalledForGood(item),
  };
}

export async function listHandoffs(
  context: Context,
  caller: Caller,
  input: Input<"listHandoffs">,
): Promise<Output<"listHandoffs">> {
  const lane = await laneInReach(context, caller, input.lane);
  const closed = sql`
    FROM items WHERE items.lane_id = ${lane.id} AND items.kind = 'handoff' AND items.closed_at > ${context.now - CLOSED_LISTED_FOR} AND items.put_off IS NULL
      AND (SELECT item_seq FROM notes WHERE id = items.object_id) = items.seq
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
