import type { Caller } from "../accounts/caller.js";
import { SERVER_SENDER } from "../accounts/lanes.js";
import { findApproval } from "../approvals/approval-rows.js";
import type { Approval } from "../contract/approvals.js";
import type { Note } from "../contract/handoffs.js";
import type { Piece } from "../contract/workers.js";
import { getNote } from "../handoffs/notes.js";
import type { Item } from "../inbox/item.js";
import { findReadableDelivery, viewDelivery } from "../mail/delivery-rows.js";
import type { Context } from "../platform/runtime/context.js";
import { pageAlong } from "../platform/store/paging.js";
import { sql } from "../platform/store/sql.js";
import { inFull } from "./approving.js";

/** A piece of work as a loop's handler is given it: in full, and with the answers to what was asked about it. */

/** How many of the lane's latest notes, and of its latest approvals, are looked through for its asks. */
const LOOKED_AT = 5000;
const MOST_ANSWERS = 20;

/** `item` is as it was before the claim. */
export async function viewPiece(context: Context, caller: Caller, item: Item): Promise<Piece> {
  const { kind, object_id: id } = item;
  const isNew = item.read_at === null && item.reason === null;
  const history = {
    attempt: item.tries + 1,
    results: isNew ? [] : await resultsAbout(context, caller, id),
    decisions: isNew ? [] : await decisionsAbout(context, caller, id),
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

async function resultsAbout(context: Context, caller: Caller, id: string): Promise<Note[]> {
  const latest = pageAlong(
    { table: "notes", index: "notes_by_author", key: ["from_lane_id", caller.lane.id] },
    { limit: LOOKED_AT - 1 },
  );
  const results = await context.db.all<{ id: string }>(sql`
    SELECT result.id FROM (SELECT id, about ${latest}) AS ask JOIN notes AS result ON result.result_of = ask.id
    WHERE ask.about = ${id} ORDER BY result.seq DESC LIMIT ${MOST_ANSWERS}`);
  return Promise.all(results.reverse().map((result) => getNote(context, caller, result)));
}

async function decisionsAbout(context: Context, caller: Caller, id: string): Promise<Approval[]> {
  const latest = (["approved", "rejected", "failed"] as const)
    .map(
      (status) => sql`SELECT * FROM (
        SELECT id, seq, about FROM approvals WHERE lane_id = ${caller.lane.id} AND status = ${status}
        ORDER BY seq DESC LIMIT ${LOOKED_AT}) AS latest`,
    )
    .reduce((all, part) => sql`${all} UNION ALL ${part}`);
  const decided = await context.db.all<{ id: string }>(
    sql`SELECT id FROM (${latest}) AS ask WHERE about = ${id} ORDER BY seq DESC LIMIT ${MOST_ANSWERS}`,
  );
  return Promise.all(decided.reverse().map((approval) => viewDecision(context, caller, approval.id)));
}
