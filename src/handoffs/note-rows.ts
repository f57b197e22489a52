import { SERVER_SENDER } from "../accounts/lanes.js";
import type { Note, NoteSummary, Outcome } from "../contract/handoffs.js";
import { describeListed } from "../files/listings.js";
import type { Context } from "../platform/runtime/context.js";
import { SearchIndex } from "../platform/store/search-index.js";
import { sql } from "../platform/store/sql.js";
import { isoTime, isoTimeOrNull } from "../platform/time.js";

export const noteIndex = new SearchIndex("note_terms");

export interface NoteSummaryRow {
  seq: number;
  id: string;
  thread_id: string;
  from_lane_id: number | null;
  from_lane: string | null;
  /** The schedule or the hook that sent it. */
  source: string | null;
  to_lane_id: number | null;
  to_lane: string | null;
  item_seq: number | null;
  hop: number | null;
  result_of: string | null;
  /** Null for done. */
  outcome: Outcome | null;
  summary: string;
  created_at: number;
  deliver_at: number | null;
  closed_at: number | null;
}

export interface NoteRow extends NoteSummaryRow {
  body: string;
  /** The work that it asks about, or tells of. */
  about: string | null;
  /** How often the handoff had been reopened. */
  round: number;
  /** JSON. */
  files: string | null;
}

export const NOTE_COLUMNS = sql`
  notes.seq, notes.id, notes.thread_id, notes.from_lane_id, notes.to_lane_id, notes.item_seq, notes.hop,
  notes.result_of, notes.outcome, notes.summary, notes.created_at, notes.source, notes.deliver_at,
  (SELECT name FROM lanes WHERE lanes.id = notes.from_lane_id) AS from_lane,
  (SELECT name FROM lanes WHERE lanes.id = notes.to_lane_id) AS to_lane,
  (SELECT closed_at FROM items AS item WHERE item.seq = notes.item_seq) AS closed_at`;

export const NOTE_IN_FULL = sql`${NOTE_COLUMNS}, notes.body, notes.about, notes.round, notes.files`;

export function viewSummary(note: NoteSummaryRow): NoteSummary {
  return {
    id: note.id,
    thread_id: note.thread_id,
    from: note.from_lane ?? note.source ?? SERVER_SENDER,
    to: note.to_lane,
    summary: note.summary,
    status: note.to_lane === null ? null : note.closed_at === null ? "open" : "closed",
    hop: note.hop,
    is_result: note.result_of !== null,
    result_of: note.result_of,
    outcome: note.outcome ?? (note.closed_at === null && note.result_of === null ? null : "done"),
    created_at: isoTime(note.created_at),
    deliver_at: isoTimeOrNull(note.deliver_at) ?? undefined,
    closed_at: isoTimeOrNull(note.closed_at),
  };
}

export async function viewNote(context: Context, note: NoteRow): Promise<Note> {
  const files: string[] = note.files === null ? [] : JSON.parse(note.files);
  const attachments = files.length === 0 ? [] : await describeListed(context, files);
  return Object.assign(viewSummary(note), { body: note.body, files, attachments });
}
