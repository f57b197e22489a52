import { accountById } from "../../accounts/accounts.js";
import { type ApprovalRow, approvalById } from "../../approvals/approval-rows.js";
import type { Delivery } from "../../contract/deliveries.js";
import { LONGEST_COMMENT } from "../../contract/fields.js";
import { timeInWords } from "../../inbox/wording.js";
import { IS_NOT_AN_AGENTS, mailNewerThan } from "../../mail/conversation.js";
import { deliveryById, viewDelivery } from "../../mail/delivery-rows.js";
import { perform } from "../../operations/perform.js";
import type { Context } from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";
import { counted } from "../../platform/text.js";
import { hasNoCard } from "./card-rows.js";
import { fits, type Quote } from "./message.js";
import { type Chat, inConsole, type Topic } from "./topic.js";

const ENDINGS: Record<string, string> = {
  expired: "Expired: nobody decided it in time.",
  withdrawn: "Withdrawn: it is no longer needed.",
  key_revoked: "Rejected, as the key that wrote it was revoked.",
  address_moved: "Rejected, as its address moved to another lane.",
  address_given_up: "Rejected, as its address was given up.",
};

export const approvals: Topic = {
  async next({ db }, { bot }) {
    const approval = await db.find<{ id: string }>(sql`
      SELECT id FROM approvals WHERE account_id = ${bot.account_id} AND status = 'pending'
        AND ${hasNoCard(bot, "approval", sql`approvals.id`)} ORDER BY seq LIMIT 1`);
    return approval?.id;
  },

  round: (id) => sql`(SELECT 'pending' FROM approvals WHERE approvals.id = ${id} AND status = 'pending')`,

  look: (id) => sql`(
    SELECT approvals.reasons || CASE WHEN EXISTS (
      SELECT 1 FROM deliveries WHERE deliveries.thread_id = draft.thread_id AND deliveries.seq > draft.seq AND ${IS_NOT_AN_AGENTS}
    ) THEN 'overtaken' ELSE '' END
    FROM approvals JOIN deliveries AS draft ON draft.id = approvals.delivery_id WHERE approvals.id = ${id})`,

  async face(context, chat, id) {
    const approval = await approvalById(context, id);
    const draft = approval.delivery_id ? await deliveryById(context, approval.delivery_id) : undefined;
    if (approval.delivery_id && !draft) return undefined;
    const mail = draft && (await viewDelivery(context, draft));
    const quotes: Quote[] = mail
      ? quotesOf(mail, approval)
      : [
          ["", approval.summary],
          ["", approval.body],
        ];
    const obstacle = await obstacleTo(context, chat, mail, quotes);
    const time = mail?.deliver_at ? `, not before ${timeInWords(Date.parse(mail.deliver_at))}` : "";
    const yes = !mail
      ? "Approve"
      : Date.parse(mail.deliver_at ?? "") > context.now
        ? "Approve for later"
        : "Approve and send";
    return {
      heading: mail ? `${approval.lane} wants to send this mail${time}.` : `${approval.lane} asks for your approval.`,
      quotes,
      footer: [
        ...(obstacle
          ? [`${obstacle} You can reject it here, or approve it ${inConsole(context, `/approvals/${id}`)}`]
          : []),
        "A reply decides nothing. It goes to the agent as your comment when you then press a button here.",
      ],
      buttons: { ...(!obstacle && { yes }), no: "Reject" },
    };
  },

  async fate(context, _chat, id) {
    const { status, reason, summary, lane, delivery_id } = await approvalById(context, id);
    const heading = {
      pending: "It still waits.",
      approved: "Approved.",
      failed: "Approved, but the mail could not be sent.",
      rejected: ENDINGS[reason ?? ""] ?? "Rejected.",
    }[status];
    const delay = status === "approved" ? await delayOf(context, delivery_id) : "";
    return { heading: heading + delay, quotes: [[`${lane} had asked`, summary]] };
  },

  // Without `seen`, the operation itself refuses a draft whose thread has changed.
  press: ({ services }, { caller }, { object_id: id, words: comment }, isYes) =>
    perform(services, { name: isYes ? "approve" : "reject", caller, input: { id, comment } }),

  // People write a thought at a time, and the first may be the condition of their yes.
  async reply(_context, _chat, { words }, text) {
    const keeps = words ? `${words}\n${text}` : text;
    if (keeps.length > LONGEST_COMMENT)
      return { says: `This was not noted, as a comment can have ${counted(LONGEST_COMMENT, "character")} in all.` };
    return {
      keeps,
      says: `${words ? "Added to your earlier reply" : "Noted"}, and nothing is decided yet. It goes to the agent as your comment if you press a button on that approval here. If you decide anywhere else, such as in the console, it is not sent.`,
    };
  },
};

/** A sentence on why an approved mail has not left, or nothing. */
async function delayOf(context: Context, deliveryId: string | null): Promise<string> {
  const mail = deliveryId ? await deliveryById(context, deliveryId) : undefined;
  if (mail?.status === "scheduled") return ` It is set for ${timeInWords(mail.deliver_at)}.`;
  const isPaused = mail?.status === "queued" && (await accountById(context, mail.account_id)).sending_paused;
  return isPaused ? " It does not leave while sending is paused." : "";
}

function quotesOf(mail: Delivery, { reasons }: ApprovalRow): Quote[] {
  const listed = (mailboxes: Delivery["to"] = []): string => mailboxes.map(({ address }) => address).join("\n");
  return [
    ["Why you are asked", JSON.parse(reasons).join("\n")],
    ["From", `${mail.from.name} <${mail.from.address}>`.trim()],
    ["To", listed(mail.to)],
    ["Cc", listed(mail.cc)],
    ["Bcc", listed(mail.bcc)],
    ["Subject", mail.subject],
    ["Text", mail.text],
  ];
}

/** Why a yes from here would be for more, or for something else, than the person has seen. */
async function obstacleTo(
  context: Context,
  { caller }: Chat,
  mail: Delivery | undefined,
  quotes: Quote[],
): Promise<string | undefined> {
  if (mail?.truncated || !fits(quotes)) return "Not all of it can be shown here.";
  if (!mail) return undefined;
  if (mail.attachments.length > 0) return "It has attachments, which are not shown here.";
  if (mail.has_html) return "It has an HTML form, which is not shown here.";
  if ((await mailNewerThan(context, caller, mail.id)).length > 0)
    return "Mail has reached its thread since it was written.";
  return undefined;
}
