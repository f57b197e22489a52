import { termsOf } from "../../platform/search-terms.js";
import type { Check } from "./authentication.js";
import { checkDkim, type DkimKeys } from "./dkim.js";
import { fingerprintOf, splitHeaderBlock } from "./header-block.js";
import { Headers, referencesOf } from "./headers.js";
import { extractAttachments, extractHtml, extractPage, parseMail, unreadableMail } from "./parse.js";
import type { Attachment, ParsedMail } from "./parsed-mail.js";
import { withoutReturnedMail } from "./reply.js";

/** The work on a message that grows with its size. `MailReader` runs these here or in a worker thread. */

const MOST_TERMS = 20_000;
const NOT_CHECKED: Check = { result: "permerror", vouched: [], unsure: [] };

export interface Examined {
  mail: ParsedMail;
  dkim: Check;
  fingerprint: string;
  /** For the search index. */
  terms: string[];
}

export async function examine({
  raw,
  from,
  keys,
  earlier,
}: {
  raw: Uint8Array;
  from: string;
  keys: DkimKeys;
  earlier: string[];
}): Promise<Examined> {
  const mail = await read(raw, from, earlier);
  const people = [...mail.authors, ...mail.to, ...mail.cc].flatMap(({ name, address }) => [name, address]);
  const searchable = [mail.subject, ...people, ...mail.attachments.map(({ filename }) => filename), mail.text];
  return {
    mail,
    dkim: await checkDkim(raw, keys).catch(() => NOT_CHECKED),
    fingerprint: fingerprintOf(raw),
    terms: termsOf(searchable.join("\n")).slice(0, MOST_TERMS),
  };
}

async function read(raw: Uint8Array, from: string, earlier: string[]): Promise<ParsedMail> {
  const mail = await parseMail(raw, from, earlier);
  return mail.automated === "bounce" ? { ...mail, replyText: withoutReturnedMail(mail.replyText) } : mail;
}

/** Null if the mail cannot be read. */
export async function replyText({
  raw,
  from,
  earlier,
}: {
  raw: Uint8Array;
  from: string;
  earlier: string[];
}): Promise<string | null> {
  const mail = await read(raw, from, earlier);
  return mail.unreadable ? null : mail.replyText;
}

/** The ids of the mail that it answers, without a parse of its body. */
export function referencesIn(raw: Uint8Array): string[] {
  const { fields } = splitHeaderBlock(raw);
  const lines = ["references", "in-reply-to"].flatMap((key) => {
    const name = new RegExp(`^${key}\\s*:`, "i");
    const line = fields.find((field) => name.test(field));
    return line ? [{ key, line }] : [];
  });
  return referencesOf(new Headers(lines)).references;
}

export function unexamined(raw: Uint8Array, reason: string): Examined {
  return { mail: unreadableMail(reason), dkim: NOT_CHECKED, fingerprint: fingerprintOf(raw), terms: [] };
}

export function attachments({ raw }: { raw: Uint8Array }): Promise<Attachment[]> {
  return extractAttachments(raw);
}

export function html({ raw }: { raw: Uint8Array }): Promise<string | null> {
  return extractHtml(raw);
}

export function page({ raw }: { raw: Uint8Array }): Promise<string | null> {
  return extractPage(raw);
}

export { compose } from "./compose.js";
