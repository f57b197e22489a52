import libmime from "libmime";
import { fitsIn, shorten, storable } from "../../platform/text.js";
import { attachedParts, isBodyText, ownParts, readAttachment } from "./attachments.js";
import { classify } from "./automated/classify.js";
import { paragraphs, readBody } from "./body.js";
import { dateOf, type Headers, messageIds, referencesOf } from "./headers.js";
import { inertHtml } from "./inert-html.js";
import { LIMITS } from "./limits.js";
import { linksOf } from "./links.js";
import { mailboxesOf } from "./mailboxes.js";
import type { Attachment, ParsedMail } from "./parsed-mail.js";
import { type Part, readStructure, shownLeavesOf, textOf } from "./parts.js";
import { withoutHistory } from "./reply.js";
import { visibleLine } from "./visible.js";
import { isCut, WARNINGS, type Warning } from "./warnings.js";

/**
 * Never rejects: what will not parse is `unreadable`, with what its headers yield. The null sender is "".
 * `earlier` has the text of each mail that it may quote.
 */
export async function parseMail(raw: Uint8Array, envelopeFrom: string, earlier: string[] = []): Promise<ParsedMail> {
  let mail = unreadableMail("Its MIME structure could not be read.");
  try {
    const { root, warnings, unreadable } = await readStructure(raw);
    mail = { ...mail, ...readHeading(root.headers) };
    if (unreadable) return { ...mail, unreadable, warnings: [unreadable] };
    return await withContent(mail, { root, warnings, size: raw.length }, envelopeFrom, earlier);
  } catch {
    return mail;
  }
}

function readHeading(headers: Headers): Partial<ParsedMail> {
  const from = mailboxesOf(headers, "from");
  const to = mailboxesOf(headers, "to");
  const cc = mailboxesOf(headers, "cc");
  const replyTo = mailboxesOf(headers, "reply-to");
  const thread = referencesOf(headers);
  return {
    authors: from.list,
    to: to.list,
    cc: cc.list,
    replyTo: replyTo.list,
    subject: visibleLine(libmime.decodeWords(headers.get("subject")), LIMITS.subject),
    date: dateOf(headers),
    messageId: messageIds(headers.get("message-id"))[0] ?? null,
    references: thread.references,
    truncated: [from, to, cc, replyTo, thread].some(({ truncated }) => truncated),
  };
}

async function withContent(
  mail: ParsedMail,
  { root, warnings, size }: { root: Part; warnings: Warning[]; size: number },
  envelopeFrom: string,
  earlier: string[],
): Promise<ParsedMail> {
  const body = await readBody(root, size);
  const whole = paragraphs([body.text, body.carried]);
  const text = shorten(whole, LIMITS.text);
  const fits = fitsIn(whole, LIMITS.text);
  const written = text.slice(0, body.text.length);
  const reply = withoutHistory(written, mail.subject, mail.references.length > 0, earlier);
  // A URL that the cut went through would lead somewhere else.
  const { links, truncated: linksCut } = linksOf(body.anchors, fits ? text : withoutLastWord(text));
  const attached = attachedParts(root);
  const { automated, report } = classify(root, mail, written, envelopeFrom);
  const surplus = report ? [...report.failed.splice(LIMITS.bounces), ...report.delayed.splice(LIMITS.bounces)] : [];
  const found = new Set([...warnings, ...body.warnings]);
  if ([mail.subject, ...mail.authors.map(({ name }) => name)].join().includes("\uFFFD")) found.add("badHeader");
  if (mail.truncated) found.add("headersCut");
  if (!fits) found.add("textCut");
  if (linksCut) found.add("linksCut");
  if (attached.length > LIMITS.attachments) found.add("attachmentsCut");
  if (surplus.length > 0) found.add("bouncesCut");
  return {
    ...mail,
    text,
    replyText: reply + text.slice(written.length),
    truncated: [...found].some(isCut),
    warnings: [...found].map((warning) => WARNINGS[warning]),
    hasHtml: htmlParts(root).length > 0,
    links,
    attachments: attached.slice(0, LIMITS.attachments).map((part, index) => {
      const { content: _, ...info } = readAttachment(part, index);
      return info;
    }),
    automated,
    report,
    unreadable: null,
  };
}

function withoutLastWord(text: string): string {
  return text.slice(0, Math.max(0, text.lastIndexOf(" "), text.lastIndexOf("\n")));
}

function htmlParts(root: Part): Part[] {
  return shownLeavesOf(root).filter((part) => part.type === "text/html" && isBodyText(part));
}

export function unreadableMail(reason: string): ParsedMail {
  return {
    authors: [],
    to: [],
    cc: [],
    replyTo: [],
    subject: "",
    date: null,
    messageId: null,
    references: [],
    text: "",
    replyText: "",
    truncated: false,
    hasHtml: false,
    links: [],
    attachments: [],
    automated: null,
    report: null,
    warnings: [storable(reason)],
    unreadable: storable(reason),
  };
}

async function readableRoot(raw: Uint8Array): Promise<Part | null> {
  const structure = await readStructure(raw).catch(() => null);
  return structure && !structure.unreadable ? structure.root : null;
}

/** In the order of `ParsedMail.attachments`. */
export async function extractAttachments(raw: Uint8Array): Promise<Attachment[]> {
  const root = await readableRoot(raw);
  if (!root) return [];
  const own = ownParts(root).length;
  return attachedParts(root)
    .slice(0, LIMITS.attachments)
    .map((part, index) => ({
      ...readAttachment(part, index),
      charset: part.node.charset || undefined,
      enclosed: index >= own,
    }));
}

/** The HTML as it was sent, with its hidden text and scripts: not safe to show, and not for a model. */
export async function extractHtml(raw: Uint8Array): Promise<string | null> {
  const root = await readableRoot(raw);
  return root && joinedHtml(root);
}

/** The same, for a sandboxed frame. */
export async function extractPage(raw: Uint8Array): Promise<string | null> {
  const root = await readableRoot(raw);
  const html = root && joinedHtml(root);
  return root && html !== null ? inertHtml(html, root) : null;
}

function joinedHtml(root: Part): string | null {
  const parts = htmlParts(root);
  return parts.length > 0 ? storable(parts.map(textOf).join("\n")) : null;
}
