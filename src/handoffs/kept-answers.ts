import type { Note } from "../contract/handoffs.js";
import { describeListed } from "../files/listings.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import { sql } from "../platform/store/sql.js";

/**
 * An answer that is kept for an Idempotency-Key holds no copy of a note's words. A copy would outlive the note's
 * deletion, and would take up room that no quota counts.
 */

export function withoutWords<T>(answer: T): T {
  return isNote(answer) ? { ...answer, summary: "", body: "", attachments: [] } : answer;
}

/** The words of a note that has been deleted stay empty. */
export async function withWords<T>(context: Context, answer: T): Promise<T> {
  if (!isNote(answer)) return answer;
  const words = await context.db.find<object>(sql`SELECT summary, body FROM notes WHERE id = ${answer.id}`);
  // An answer that an earlier release kept has none.
  const { files = [] } = answer;
  return { ...answer, ...words, files, attachments: await describeListed(context, files) };
}

function isNote(answer: unknown): answer is Note {
  return (answer as Partial<Note> | null)?.id?.startsWith("note_") === true;
}

/** Frees the key of a send that has been undone, so that to repeat it is to send anew. */
export async function forgetAnswerOf({ db }: WriteContext, laneId: number, sentId: string): Promise<void> {
  await db.run(sql`DELETE FROM idempotency_keys WHERE lane_id = ${laneId} AND answer LIKE ${`%"id":"${sentId}"%`}`);
}
