import type { Address, Approval, Delivery, DeliverySummary, SealedDelivery } from "../client/index.js";
import { localTime } from "./local-time.js";
import { facts, indented, pageTable, time } from "./output.js";
import { describeFile } from "./show-files.js";

type Listed = DeliverySummary | SealedDelivery;

const BY_PERSON = "by a person from their own mail program";

function mailboxes(list: { name: string; address: string }[]): string | undefined {
  // The address comes first, because a name can be made to look like one.
  return list.map(({ name, address }) => (name ? `${address} (${name})` : address)).join(", ") || undefined;
}

export function showAddress({ address, name, id, lane, inbound, outbound, allow, block }: Address): string {
  return facts({
    address,
    name: name ?? undefined,
    id,
    lane,
    inbound,
    outbound,
    allow: allow.join(", ") || null,
    block: block.join(", ") || null,
  });
}

export function showDeliveries(page: { data: Listed[]; next_cursor: string | null }): string {
  const open = (mail: Listed): Partial<DeliverySummary> => mail;
  return pageTable(
    page,
    {
      id: (mail) => mail.id,
      at: (mail) => time(open(mail).created_at ?? null),
      address: (mail) => mail.address,
      status: (mail) =>
        open(mail).closed_at
          ? "closed"
          : mail.status === "sent" && open(mail).bounces?.length
            ? "partly bounced"
            : mail.status,
      "from or to": (mail) => (mail.direction === "inbound" ? open(mail).from : open(mail).to?.[0])?.address,
      subject: (mail) => open(mail).subject,
      ...(page.data.some((mail) => open(mail).labels?.length) && {
        labels: (mail: Listed) => open(mail).labels?.join(", ") || null,
      }),
    },
    "No mail.",
  );
}

/** The mail around a draft, oldest first. */
export function showConversation({ conversation, newer_mail }: Approval): string {
  const entries = conversation.map((mail) => {
    const head = facts({
      [newer_mail.includes(mail.id) ? "NEWER THAN THE DRAFT" : "mail"]: `${mail.id} (${mail.status})`,
      at: time(mail.created_at),
      from: mailboxes([mail.from]),
      sent: mail.by_person && BY_PERSON,
      checks: mail.from_proven ? undefined : "NOT proven",
      labels: mail.labels.join(", ") || undefined,
      subject: mail.subject,
      attachments: mail.attachments.map(({ filename }) => filename).join(", ") || undefined,
    });
    return `${head}\n${indented(mail.reply_text)}`;
  });
  return ["The conversation, oldest first:", ...entries].join("\n\n");
}

export function showDelivery(mail: Delivery | SealedDelivery): string {
  const head = {
    id: mail.id,
    address: mail.address,
    status: mail.status,
    "held because": mail.held_reason ?? undefined,
  };
  if (!("text" in mail)) return facts(head);
  const { spf, dkim, dmarc } = mail.auth;
  const lines = facts({
    ...head,
    from: mailboxes([mail.from]),
    sent: mail.by_person && BY_PERSON,
    checks:
      mail.direction === "inbound"
        ? `${mail.from_proven ? "proven" : "NOT proven"} (SPF ${spf}, DKIM ${dkim}, DMARC ${dmarc})`
        : undefined,
    to: mailboxes(mail.to),
    cc: mailboxes(mail.cc),
    bcc: mailboxes(mail.bcc ?? []),
    labels: mail.labels.join(", ") || undefined,
    date: time(mail.date),
    "set for": mail.deliver_at && localTime(mail.deliver_at),
    thread: mail.thread_id,
    approval: mail.approval_id ?? undefined,
    automated: mail.automated ?? undefined,
    unreadable: mail.unreadable ?? undefined,
    ...Object.fromEntries(
      mail.warnings
        .filter((warning) => warning !== mail.unreadable)
        .map((warning, index) => [`warning ${index + 1}`, warning]),
    ),
    subject: mail.subject,
    ...Object.fromEntries(mail.attachments.map((file, n) => [`attachment ${n}`, describeFile(file)])),
    ...Object.fromEntries(mail.bounces.map(({ recipient, reason }) => [`bounce ${recipient}`, reason])),
  });
  const links = mail.links.filter(({ url }) => !mail.text.includes(url)).map(({ text, url }) => `${text}: ${url}`);
  return [lines, indented(mail.text), links.length > 0 && `Links:\n${indented(links.join("\n"))}`]
    .filter(Boolean)
    .join("\n\n");
}
