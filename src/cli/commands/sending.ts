import type { Arguments, Output } from "../../client/index.js";
import { SetupError } from "../../platform/errors.js";
import { attachOption, mailFilesFrom } from "../attach.js";
import { api, listing, type Parent, print, printing, repeated, textFrom } from "../command.js";
import { localTime } from "../local-time.js";
import { pageTable, time } from "../output.js";
import { atOption, inOption, type WhenOptions, whenFrom } from "../when-options.js";

interface Content extends WhenOptions {
  text?: string;
  textFile?: string;
  htmlFile?: string;
  attach?: string[];
  cc?: string[];
  bcc?: string[];
  about?: string;
  followUpIn?: string;
  followUpAt?: string;
}

async function contentOf({
  text,
  textFile,
  htmlFile,
  attach,
  cc,
  bcc,
  about,
  followUpIn,
  followUpAt,
  ...when
}: Content): Promise<Arguments<"sendMessage">> {
  const deliver_at = whenFrom(when);
  const follow_up_at = whenFrom({ in: followUpIn, at: followUpAt }, "--follow-up-");
  const words = await textFrom(text, textFile);
  if (words === undefined)
    throw new SetupError("Give the mail's text with --text, or with --text-file (- is standard input).");
  return {
    text: words,
    html: await textFrom(undefined, htmlFile),
    ...(await mailFilesFrom(attach)),
    cc,
    bcc,
    about,
    deliver_at,
    follow_up_at,
  };
}

function showSent(sent: Output<"sendMessage">): string {
  const { follow_up_at, follow_up_id } = sent;
  if (!follow_up_at) return showFate(sent);
  return `${showFate(sent)}\nIf no person has answered by ${localTime(follow_up_at)}, the lane gets a follow-up (${follow_up_id}).`;
}

function showFate({ id, approval_id, approval_reasons = [], deliver_at }: Output<"sendMessage">): string {
  if (!approval_id && deliver_at)
    return `${id} will leave on ${localTime(deliver_at)}. \`wakelane later cancel ${id}\` calls it off.`;
  if (!approval_id) return `Queued ${id}. \`wakelane mail read ${id}\` shows what becomes of it.`;
  return [
    `${id} waits for the owner's approval, ${approval_id}:`,
    ...approval_reasons.map((reason) => `  ${reason}`),
    ...(deliver_at ? [`If it is approved, it will leave on ${localTime(deliver_at)}.`] : []),
  ].join("\n");
}

export function addSendingCommands(mail: Parent): void {
  const composing = (name: string, description: string) =>
    printing(mail, name, description)
      .option("--text <text>", "the mail's text")
      .option("--text-file <file>", "read the text from a file, or with - from standard input")
      .option("--html-file <file>", "an HTML form of the same")
      .addOption(attachOption())
      .option("--cc <address>", "repeat it for more", repeated)
      .option("--bcc <address>", "a recipient whom the others do not see; repeat it for more", repeated)
      .option("--about <id>", "your own open work, which then waits for the approval or the reply")
      .addOption(inOption("send it"))
      .addOption(atOption("send it"))
      .option("--follow-up-in <wait>", "get a handoff if no person has answered this long after it is set to leave")
      .option("--follow-up-at <time>", "the same at a local time")
      .option("--idempotency-key <key>", "makes it safe to run this command again");

  composing("send", "send a mail")
    .argument("<to...>", "bare addresses")
    .requiredOption("--subject <subject>")
    .option("--from <address>", "needed if the lane has several")
    .action(async (to, { json, subject, from, idempotencyKey, ...content }) => {
      print(
        json,
        await api().sendMessage({ from, to, subject, ...(await contentOf(content)) }, { idempotencyKey }),
        showSent,
      );
    });

  composing("reply", "answer a mail, in its thread")
    .argument("<id>")
    .option("--to <address>", "instead of its Reply-To or From; repeat it for more", repeated)
    .action(async (reply_to, { json, idempotencyKey, to, ...content }) => {
      print(
        json,
        await api().sendMessage({ reply_to, to, ...(await contentOf(content)) }, { idempotencyKey }),
        showSent,
      );
    });

  listing(mail, "log", "each try at sending one mail, newest first")
    .argument("<id>")
    .action(async (id, { json, ...page }) => {
      print(json, await api().listSendAttempts({ id, ...page }), (log) =>
        pageTable(
          log,
          {
            at: (row) => time(row.at),
            recipient: (row) => row.recipient,
            try: (row) => row.attempt,
            outcome: (row) => row.outcome,
            "next try": (row) => time(row.next_attempt_at),
            cause: (row) => row.error,
          },
          "No attempts yet.",
        ),
      );
    });

  for (const [name, description, sending_paused] of [
    ["pause", "pause the account's sending; mail still arrives", true],
    ["resume", "let the account send again", false],
  ] as const) {
    printing(mail, name, description).action(async ({ json }) => {
      print(json, await api().updateAccount({ sending_paused }), () =>
        sending_paused ? "Sending is paused, and queued mail waits." : "Sending goes on.",
      );
    });
  }

  listing(mail, "suppressions", "list the addresses that bounced for good").action(async ({ json, ...page }) => {
    print(json, await api().listSuppressions(page), (found) =>
      pageTable(
        found,
        { address: (row) => row.address, since: (row) => time(row.created_at), reason: (row) => row.reason },
        "No address is suppressed.",
      ),
    );
  });

  printing(mail, "unsuppress", "let mail go to a suppressed address again")
    .argument("<address>")
    .action(async (address, { json }) =>
      print(json, await api().clearSuppression({ address }), () => `Mail can go to ${address} again.`),
    );
}
