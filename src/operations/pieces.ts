import { type Caller, OWNER_LANE } from "../accounts/caller.js";
import { SERVER_SENDER } from "../accounts/lanes.js";
import { findApproval } from "../approvals/approval-rows.js";
import type { Approval } from "../contract/approvals.js";
import type { Note } from "../contract/handoffs.js";
import type { Piece } from "../contract/workers.js";
import { getNote } from "../handoffs/notes.js";
import type { Item } from "../inbox/item.js";
import { findReadableDelivery, viewDelivery } from "../mail/delivery-rows.js";
import type { Context } from "../platform/runtime/context.js";
import { type Sql, sql } from "../platform/store/sql.js";
import { inFull } from "./approving.js";

/** A piece of work as a loop's handler is given it: in full, and with the answers to what was asked about it. */

const MOST_ANSWERS = 20;

/** `item` is as it was before the claim. */
export async function viewPiece(context: Context, caller: Caller, item: Item): Promise<Piece> {
  const { kind, object_id: id } = item;
  const history = {
    attempt: item.tries + 1,
    results: await notesIn(context, caller, resultsAbout(caller, id)),
    unanswered: await notesIn(context, caller, unansweredAbout(caller, id)),
    decisions: await decisionsAbout(context, caller, id),
  };
  if (kind === "decision") return { type: kind, ...(await viewDecision(context, caller, id)), ...history };
  if (kind === "mail")
    return {
      type: kind,
      ...(await viewDelivery(context, await findReadableDelivery(context, caller, id))),
      ...history,
    };
  const note = await getNote(context, caller, { id });
  return { type: typeOfNote(note), ...note, ...history };
}

function typeOfNote({ is_result, from }: Note): "handoff" | "result" | "notice" {
  if (is_result) return "result";
  return from === SERVER_SENDER ? "notice" : "handoff";
}

/** Unlike `getApproval`, this leaves the decision open, so that a handler which crashes does not lose it. */
async function viewDecision(context: Context, caller: Caller, id: string): Promise<Approval> {
  return inFull(context, caller, await findApproval(context, caller, id));
}

/** `rows` are those of `notes`, from FROM on. */
async function notesIn(context: Context, caller: Caller, rows: Sql): Promise<Note[]> {
  const latest = await context.db.all<{ id: string }>(
    sql`SELECT notes.id ${rows} ORDER BY notes.seq DESC LIMIT ${MOST_ANSWERS}`,
  );
  return Promise.all(latest.reverse().map((note) => getNote(context, caller, note)));
}

function resultsAbout({ lane }: Caller, id: string): Sql {
  return sql`FROM notes AS ask JOIN notes ON notes.result_of = ask.id AND notes.round = ask.round
    WHERE ask.about = ${id} AND ask.from_lane_id + 0 = ${lane.id}`;
}

/** What the lane has asked of others about it, and has neither cancelled nor had a result for. */
function unansweredAbout({ lane }: Caller, id: string): Sql {
  return sql`
    FROM notes WHERE notes.about = ${id} AND notes.from_lane_id + 0 = ${lane.id} AND notes.to_lane_id <> ${lane.id} AND notes.outcome IS NULL
      AND NOT EXISTS (SELECT 1 FROM notes AS result WHERE result.result_of = notes.id AND result.round = notes.round)`;
}

async function decisionsAbout(context: Context, caller: Caller, id: string): Promise<Approval[]> {
  const decided = await context.db.all<{ id: string }>(sql`
    SELECT id FROM approvals WHERE about = ${id} AND lane_id + 0 = ${caller.lane.id} AND status <> 'pending'
    ORDER BY seq DESC LIMIT ${MOST_ANSWERS}`);
  return Promise.all(decided.reverse().map((approval) => viewDecision(context, caller, approval.id)));
}

export interface MissingAnswer {
  id: string;
  /** The name of the lane that was asked. */
  asked: string;
  /** No answer can come before this, if the ask is set for later or snoozed. */
  not_before: number | null;
  /** None will come if this is set. */
  closed_at: number | null;
}

/**
 * One of the lane's asks about a piece that has had no answer. Those that may still get one come first. One that was closed
 * no longer counts once the lane has asked anew.
 */
export function missingAnswer({ db }: Context, caller: Caller, id: string): Promise<MissingAnswer | undefined> {
  return db.find(sql`
    SELECT * FROM (
      SELECT notes.id, notes.seq, (SELECT name FROM lanes WHERE id = notes.to_lane_id) AS asked,
        (SELECT deadline FROM items WHERE seq = notes.item_seq AND put_off IS NOT NULL) AS not_before,
        (SELECT closed_at FROM items WHERE seq = notes.item_seq) AS closed_at
      ${unansweredAbout(caller, id)}
      UNION ALL
      SELECT id, seq, ${OWNER_LANE}, NULL, NULL FROM approvals WHERE about = ${id} AND lane_id + 0 = ${caller.lane.id} AND status = 'pending'
    ) AS asks
    WHERE NOT EXISTS (SELECT 1 FROM notes WHERE about = ${id} AND from_lane_id + 0 = ${caller.lane.id} AND seq > asks.seq AND created_at >= asks.closed_at)
      AND NOT EXISTS (SELECT 1 FROM approvals WHERE about = ${id} AND lane_id + 0 = ${caller.lane.id} AND created_at >= asks.closed_at)
    ORDER BY closed_at IS NOT NULL LIMIT 1`);
}
