import PostalMime, { type Address } from "postal-mime";
import { storable } from "../base/text.js";
import type { AttachmentInfo, Mailbox, ParsedMail } from "./parsed-mail.js";

export async function parseMail(raw: Uint8Array, _envelopeFrom: string): Promise<ParsedMail> {
  try {
    const mail = await PostalMime.parse(raw);
    const text = storable(mail.text ?? "").trim();
    const ids = `${mail.references ?? ""} ${mail.inReplyTo ?? ""}`.match(/[^<>\s]+/g) ?? [];
    return {
      ...unreadableMail(""),
      authors: mailboxes(mail.from ? [mail.from] : []),
      to: mailboxes(mail.to),
      cc: mailboxes(mail.cc),
      subject: storable(mail.subject ?? ""),
      messageId: mail.messageId?.replace(/[<>]/g, "") ?? null,
      references: [...new Set(ids)],
      text,
      replyText: text,
      unreadable: null,
    };
  } catch {
    return unreadableMail("Its MIME structure could not be read.");
  }
}

function mailboxes(list: Address[] = []): Mailbox[] {
  return list.map(({ name, address }) => ({ name, address: address?.toLowerCase() ?? "" }));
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
    unreadable: reason,
  };
}

export async function extractAttachments(_raw: Uint8Array): Promise<(AttachmentInfo & { content: Uint8Array })[]> {
  return [];
}

export async function extractHtml(raw: Uint8Array): Promise<string | null> {
  return (await PostalMime.parse(raw)).html ?? null;
}
