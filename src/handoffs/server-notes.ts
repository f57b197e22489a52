import { ownerLane } from "../accounts/lanes.js";
import { withCommands } from "../contract/notices.js";
import type { ALERT, Notice } from "../inbox/alerts.js";
import type { Item } from "../inbox/item.js";
import { move } from "../inbox/move.js";
import type { DeliveryRow } from "../mail/delivery-rows.js";
import type { WriteContext } from "../platform/runtime/context.js";
import { announce } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { termsOf } from "../platform/search-terms.js";
import { assignments, sql } from "../platform/store/sql.js";
import type { NoteRow } from "./note-rows.js";
import { noteIndex } from "./note-rows.js";
import { startThread } from "./threads.js";
import { writeNote } from "./write-note.js";

/** The handoffs that the server itself writes. They hold our own words and ids, and nothing that a stranger wrote. */

/** `about` marks the note of an alert. */
export async function writeNotice(
  context: WriteContext,
  lane: LaneRef,
  notice: Notice,
  about?: typeof ALERT,
): Promise<NoteRow> {
  const { summary, link, gist = summary } = notice;
  const accountId = lane.account_id;
  const threadId = await startThread(context, accountId, 1);
  return writeNote(context, {
    accountId,
    threadId,
    from: null,
    to: { lane, hop: 1, link, gist, about },
    summary,
    body: withCommands(notice.body, notice.commands),
  });
}

/** With `again`, its lane is woken for it once more. */
export async function rewriteNotice(
  context: WriteContext,
  lane: LaneRef,
  item: Item,
  notice: Notice,
  again: boolean,
): Promise<void> {
  const { summary, link, gist = summary } = notice;
  const body = withCommands(notice.body, notice.commands);
  const { db } = context;
  const { seq } = await db.one<{ seq: number }>(
    sql`UPDATE notes SET ${assignments({ summary, body })} WHERE id = ${item.object_id} RETURNING seq`,
  );
  noteIndex.remove(db, seq);
  noteIndex.add(db, seq, lane.account_id, termsOf(`${summary}\n${body}`));
  await move(context, lane, [item], { type: "reworded", summary, link: link ?? null, gist, again });
}

/** An agent may have closed its work when it sent the mail, so the failure is new work. */
export async function handBackFailedSend(
  context: WriteContext,
  lane: LaneRef,
  { id, thread_id }: DeliveryRow,
  isChronic: boolean,
): Promise<void> {
  const notice = {
    // Another lane may have written it, before its address moved.
    summary: `A mail from an address of ${lane.name} did not reach all of its recipients: ${id}`,
    body:
      `Read the mail ${id}. Its bounces say whom it missed, and why. Send it again only if that would help, ` +
      "or else tell the owner. Then close this handoff without a result.",
    link: `/mail/${id}`,
  };
  // An agent that answers each failure with another try would be woken for ever.
  if (isChronic) {
    const body = `Mail to that recipient keeps failing, so the lane is not woken for it again. The log of ${id} says why.`;
    return void (await writeNotice(context, await ownerLane(context, lane.account_id), {
      ...notice,
      body,
      commands: [`mail log ${id}`],
    }));
  }
  const { item_seq } = await writeNotice(context, lane, notice);
  await announce(context, { type: "ask.ended", lane, object_id: thread_id, answerSeq: item_seq });
}
