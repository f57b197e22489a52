import { whenDue } from "../inbox/later.js";
import { timeInWords } from "../inbox/wording.js";
import type { JobKind } from "../jobs/job.js";
import { laneOf } from "../mail/addresses/address-rows.js";
import { type DeliveryRow, deliveryById } from "../mail/delivery-rows.js";
import { type FollowUp, restartFollowUp } from "../mail/sending/follow-ups.js";
import { recipientsOfSend } from "../mail/sending/outcomes.js";
import type { Context } from "../platform/runtime/context.js";
import { announce } from "../platform/runtime/context.js";
import { sql } from "../platform/store/sql.js";
import { MINUTE } from "../platform/time.js";
import { startThread } from "./threads.js";
import { writeNote } from "./write-note.js";

/** An answer takes a follow-up off the list, so one that is still there at its time has had none. */
export const followUp: JobKind<string> = whenDue<FollowUp>("follow_up", async (context, entry) => {
  const { object_id, about, at, details } = entry;
  const mail = (await deliveryById(context, object_id)) as DeliveryRow;
  // Whatever holds the mail up has an alert of its own.
  if (!(await recipientsOfSend(context, mail.id)).some(({ accepted }) => accepted))
    return restartFollowUp(context, mail, entry, Math.max(details.gap, MINUTE));
  const lane = laneOf(mail);
  const { item_seq } = await writeNote(context, {
    accountId: lane.account_id,
    threadId: await startThread(context, lane.account_id, details.hop),
    from: null,
    to: { lane, hop: details.hop, at, about: about ?? undefined, link: `/mail/${mail.id}` },
    summary: `No person has answered a mail from ${lane.name}: ${mail.id}`,
    body:
      `A follow-up was set for ${timeInWords(at)} on the mail ${mail.id}. ${await nextStep(context, mail)} ` +
      "Then close this handoff without a result.",
  });
  await announce(context, { type: "ask.ended", lane, object_id: mail.thread_id, answerSeq: item_seq });
});

async function nextStep({ db }: Context, { id, seq, thread_id }: DeliveryRow): Promise<string> {
  const isHeld = await db.find(
    sql`SELECT 1 FROM deliveries WHERE thread_id = ${thread_id} AND seq > ${seq} AND status = 'held' LIMIT 1`,
  );
  return isHeld
    ? "A later mail in its thread is held for the owner, and may be the answer. Ask the owner before you write again."
    : `Read its thread, ${thread_id}. To write again, send a mail with reply_to set to ${id}.`;
}
