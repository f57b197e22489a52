import { existsSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import type { Delivery } from "../../src/client/index.js";
import { DESK, startMailWorld } from "../support/mail.js";
import { test } from "../support/world.js";

/** Public mail from other projects' test suites, which is not ours to ship. `MAIL_SAMPLES` names its folder. */
const SAMPLES = process.env.MAIL_SAMPLES ?? new URL("../../../shared/mail-samples", import.meta.url).pathname;

interface Answer {
  subject?: string;
  from?: string;
  attachments?: string[];
  reply_starts?: string;
  reply_lacks?: string;
  automated?: string | null;
  bounced?: string[];
}

function meets(mail: Delivery, answer: Answer) {
  const folded = (text: string) => text.replace(/\s+/g, " ").trim();
  const checks: Record<keyof Answer, () => boolean | undefined> = {
    subject: () => folded(mail.subject) === folded(answer.subject as string),
    from: () => mail.from.address === answer.from,
    attachments: () => answer.attachments?.every((name) => mail.attachments.some(({ filename }) => filename === name)),
    reply_starts: () => mail.reply_text.startsWith(answer.reply_starts as string),
    reply_lacks: () => !new RegExp(`\\b${answer.reply_lacks}\\b`).test(mail.reply_text),
    automated: () => (answer.automated === "any" ? mail.automated !== null : mail.automated === answer.automated),
    bounced: () => answer.bounced?.every((address) => mail.bounces.some(({ recipient }) => recipient === address)),
  };
  return Object.keys(answer).every((key) => checks[key as keyof Answer]());
}

function envelopeSender(text: string) {
  const head = text.split("\r\n\r\n")[0] as string;
  const field = (/^Return-Path:(.*)/im.exec(head) ?? /^From:(.*)/im.exec(head))?.[1] ?? "";
  return /[\w.+=-]+@[\w.-]+\w/.exec(field)?.[0] ?? "";
}

test("every real sample is accepted over SMTP, and at least 99% read as their answers say", async ({
  skip,
  annotate,
}) => {
  if (!existsSync(SAMPLES)) skip("The folder of real mail samples is absent. Name it in MAIL_SAMPLES.");
  const { send, owner, read } = await startMailWorld({}, { plan: "unlimited" });
  const answers: Record<string, Answer> = JSON.parse(readFileSync(`${SAMPLES}/answers.json`, "utf8"));
  const misread = [];
  for (const [file, answer] of Object.entries(answers)) {
    const text = readFileSync(`${SAMPLES}/${file}`, "latin1")
      .replace(/^From [^\s:].*\r?\n/, "")
      .replace(/\r?\n/g, "\r\n");
    expect(await send(Buffer.from(text, "latin1"), { from: envelopeSender(text) }), file).toMatch(/^250/);
    if (!meets(await read((await owner.listDeliveries()).data[0]?.id as string), answer)) misread.push(file);
    // Some files are the same message, which would be one delivery.
    await owner.deleteDeliveries({ address: DESK });
  }
  await annotate(`${misread.length} of ${Object.keys(answers).length} misread ${misread.join(" ")}`);
  expect(misread.length / Object.keys(answers).length, misread.join(" ")).toBeLessThanOrEqual(0.01);
});
