import { type Approval, WakelaneError } from "../../client/index.js";
import { SetupError } from "../../platform/errors.js";
import { counted } from "../../platform/text.js";
import { api, listing, type Parent, print, printing, textFrom } from "../command.js";
import { localTime } from "../local-time.js";
import { facts, indented, pageTable, time } from "../output.js";
import { showConversation, showDelivery } from "../show-mail.js";

function showApproval(approval: Approval): string {
  const { message, body, conversation } = approval;
  const head = facts({
    id: approval.id,
    status: approval.status,
    lane: approval.lane,
    summary: approval.summary,
    "asked because": approval.approval_reasons.join(" ") || undefined,
    "set for": message?.deliver_at && localTime(message.deliver_at),
    expires: approval.status === "pending" ? time(approval.expires_at) : undefined,
    comment: approval.comment ?? undefined,
    reason: approval.reason ?? undefined,
  });
  const parts = [
    head,
    body && indented(body),
    conversation.length > 0 && showConversation(approval),
    message && `The draft:\n\n${showDelivery(message)}`,
    message?.html && `Its HTML form:\n${indented(message.html)}`,
    approval.newer_mail.length > 0 && staleWarning(approval),
  ];
  return parts.filter(Boolean).join("\n\n");
}

function staleWarning({ id, newer_mail }: Approval): string {
  return [
    `The draft was written before ${counted(newer_mail.length, "newer mail")} in its thread. If it still fits, the owner can run:`,
    `  wakelane approvals approve ${id} --seen ${newer_mail.at(-1)}`,
  ].join("\n");
}

function showApproved({ id, delivery_id, message }: Approval, isPaused: boolean): string {
  if (!delivery_id) return `Approved ${id}.`;
  const fate =
    message?.status === "scheduled" && message.deliver_at
      ? `will leave on ${localTime(message.deliver_at)}`
      : "is queued";
  const waits = isPaused ? " Sending is paused, so it waits for `wakelane mail resume`." : "";
  return `Approved ${id}. ${delivery_id} ${fate}.${waits}`;
}

/** It names no id for --seen, because that is to be had by reading the mail. */
function forTerminal(error: unknown, id: string): unknown {
  if (!(error instanceof WakelaneError) || error.code !== "thread_changed") return error;
  const message = `Nothing was sent, because newer mail has reached this thread. Read it with \`wakelane approvals show ${id}\`, which ends with the command that approves.`;
  return new WakelaneError(error.status, error.code, message, error.details);
}

export function addApprovalCommands(program: Parent): void {
  const approvals = program.command("approvals").description("what only the owner may decide");

  listing(approvals, "list", "list the approvals that wait", true)
    .option("--all", "also those that are decided")
    .action(async ({ json, all, ...page }) => {
      print(json, await api().listApprovals({ status: all ? undefined : "pending", ...page }), (found) =>
        pageTable(
          found,
          {
            id: (row) => row.id,
            asked: (row) => time(row.created_at),
            lane: (row) => row.lane,
            status: (row) => (row.newer_mail.length > 0 ? `${row.status}, newer mail` : row.status),
            summary: (row) => row.summary,
          },
          all ? "No approvals." : "No approval waits.",
        ),
      );
    });

  printing(approvals, "show", "show an approval, its conversation, and exactly what it would send")
    .argument("<id>")
    .action(async (id, { json }) => print(json, await api().getApproval({ id }), showApproval));

  printing(approvals, "ask", "ask the owner a question")
    .usage("[options] [address] <summary>")
    .argument("<words...>", "one line, in quotes; before it, if you like, the address whose events tell of the answer")
    .option("--about <id>", "your own open work, which then waits for the decision")
    .option("--body <text>", "the details")
    .action(async (words, { json, body, about }) => {
      if (words.length > 2) throw new SetupError("Put the summary in quotes.");
      const [summary = "", address] = words.toReversed();
      print(json, await api().requestApproval({ address, summary, body, about }), ({ id }) => `Asked, as ${id}.`);
    });

  printing(approvals, "approve", "say yes, with a correction if you like")
    .argument("<id>")
    .option("--comment <text>", "for the agent")
    .option("--subject <subject>", "send it with this subject")
    .option("--text <text>", "send it with this text")
    .option("--text-file <file>", "the same from a file, or with - from standard input")
    .option("--seen <id>", "the newest mail in its thread, which you have read in `approvals show`")
    .option("--allow-recipient", "later mail to these recipients needs no approval")
    .action(async (id, { json, comment, subject, text, textFile, seen, allowRecipient }) => {
      const approved = await api()
        .approve({
          id,
          comment,
          subject,
          text: await textFrom(text, textFile),
          seen,
          allow_recipient: allowRecipient,
        })
        .catch((error: unknown) => Promise.reject(forTerminal(error, id)));
      const { sending_paused } = await api().getAccount();
      print(json, approved, () => showApproved(approved, sending_paused));
    });

  printing(approvals, "reject", "say no")
    .argument("<id>")
    .option("--comment <text>", "for the agent")
    .action(async (id, { json, comment }) => print(json, await api().reject({ id, comment }), () => `Rejected ${id}.`));

  printing(approvals, "withdraw", "take back a draft or a question of your own")
    .argument("<id>")
    .action(async (id, { json }) => print(json, await api().withdrawApproval({ id }), () => `Withdrew ${id}.`));
}
