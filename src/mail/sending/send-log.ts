import { accountById } from "../../accounts/accounts.js";
import type { Caller } from "../../accounts/caller.js";
import { MOST_RECIPIENTS_OF_A_SEND } from "../../contract/messages.js";
import type { Input, Output } from "../../contract/operations.js";
import { asClause, timeInWords } from "../../inbox/wording.js";
import { attemptsOfQueue, viewReport } from "../../jobs/attempt-log.js";
import type { Context } from "../../platform/runtime/context.js";
import { toPage } from "../../platform/store/paging.js";
import { sql } from "../../platform/store/sql.js";
import type { DeliveryRow } from "../delivery-rows.js";
import { findDelivery } from "../delivery-rows.js";
import { mailboxAt } from "../mailboxes/mailbox-rows.js";
import { recipientsOfSend } from "./outcomes.js";
import type { SendJob } from "./queue.js";

export async function listSendAttempts(
  context: Context,
  caller: Caller,
  input: Input<"listSendAttempts">,
): Promise<Output<"listSendAttempts">> {
  const { id } = await findDelivery(context, caller, input.id);
  return toPage(await attemptsOfQueue<SendJob>(context, id, input), input, (attempt) => {
    const { http_status, ...report } = viewReport(attempt);
    return { recipient: attempt.payload.email, ...report, outcome: attempt.outcome, smtp_status: http_status };
  });
}

/** What a queued send is waiting for. */
export async function whyQueued(context: Context, delivery: DeliveryRow): Promise<string> {
  if ((await accountById(context, delivery.account_id)).sending_paused)
    return "It is queued, and waits for the owner to resume the account's sending.";
  if (await context.db.find(sql`SELECT 1 FROM keys WHERE id = ${delivery.key_id} AND paused = 1`))
    return "It is queued, and waits for the owner to resume the key that sent it.";
  if ((await mailboxAt(context, delivery.address_id))?.status === "needs_login")
    return "It is queued, and waits for the owner to give its mailbox a new login.";
  const waiting = (await recipientsOfSend(context, delivery.id)).filter(({ status }) => status === "queued");
  const attempts = await attemptsOfQueue<SendJob>(context, delivery.id, { limit: MOST_RECIPIENTS_OF_A_SEND });
  const last = attempts.find(({ payload }) => waiting.some(({ seq }) => seq === payload.recipient));
  if (!last?.error || last.next_attempt_at === null) return "It is queued to be sent, and its log shows each try.";
  return `It is queued, and is tried again at ${timeInWords(last.next_attempt_at)}: ${asClause(last.error)}.`;
}
