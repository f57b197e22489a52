import { Anchor, SegmentedControl, Stack } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Delivery, DeliverySummary } from "../../src/contract/deliveries.js";
import { shorten } from "../../src/platform/text.js";
import { deliveryUrl } from "../data/api.js";
import { FileLink } from "../files/file-link.js";
import { Facts, Muted, Written } from "../parts/layout.js";
import { Callout, Status, TimeAhead } from "../parts/status.js";

export function subjectOf({ subject }: DeliverySummary): string {
  return subject || "(no subject)";
}

/** For a dialog or a notice. */
export function nameOf(mail: DeliverySummary): string {
  return `“${shorten(subjectOf(mail), 80)}”`;
}

export function MailStatus({ mail: { status, bounces, closed_at } }: { mail: DeliverySummary }): ReactNode {
  if (status === "sent" && bounces.length > 0) return <Status>partly bounced</Status>;
  return <Status>{status === "delivered" && closed_at ? "closed" : status}</Status>;
}

/** The address comes first, because a name can be made to look like one. */
export function mailboxes(list: Delivery["to"]): string {
  return list.map(({ name, address }) => (name ? `${address} (${name})` : address)).join(", ");
}

export function SenderChecks({ mail: { from_proven, auth } }: { mail: DeliverySummary }): ReactNode {
  return (
    <>
      <Status>{from_proven ? "proven" : "not proven"}</Status>{" "}
      {from_proven && auth.spf !== "pass" && auth.dkim !== "pass"
        ? "Sent inside this server"
        : `SPF ${auth.spf} · DKIM ${auth.dkim} · DMARC ${auth.dmarc}`}
    </>
  );
}

/** What could not be read of a mail. */
export function Warnings({ mail: { warnings, unreadable } }: { mail: DeliverySummary }): ReactNode {
  const sentences = unreadable ? [unreadable, "Only the original can be read."] : warnings;
  return sentences.length > 0 && <Callout tone="wait">{sentences.join(" ")}</Callout>;
}

/** One mail in full. `html` is its source, for a mail that the owner is to approve. */
export function Message({ mail, html }: { mail: Delivery; html?: string | null }): ReactNode {
  const [form, setForm] = useState("Text");
  const files = mail.attachments.map((file, n) => (
    <FileLink key={deliveryUrl(mail.id, `attachments/${n}`)} id={mail.id} n={n} file={file} />
  ));
  const outcomes = mail.recipients?.map(({ address, status, reason }) => (
    <div key={address}>
      <Status>{status}</Status> {address} {reason}
    </div>
  ));
  return (
    <Stack gap="sm">
      <Facts
        of={{
          From: mailboxes([mail.from]),
          Sent: mail.by_person && "By a person from their own mail program",
          Checks: mail.direction === "inbound" && <SenderChecks mail={mail} />,
          To: mailboxes(mail.to),
          Cc: mailboxes(mail.cc),
          Bcc: mailboxes(mail.bcc ?? []),
          "Reply to": mailboxes(mail.reply_to),
          Subject: subjectOf(mail),
          "Set for": mail.deliver_at && <TimeAhead at={mail.deliver_at} />,
          Files: files.length > 0 && <Stack gap={4}>{files}</Stack>,
          Outcome: outcomes,
        }}
      />
      <Warnings mail={mail} />
      {mail.has_html && !html && (
        <SegmentedControl
          size="xs"
          w="fit-content"
          aria-label="Form of the mail"
          data={["Text", "HTML"]}
          value={form}
          onChange={setForm}
        />
      )}
      {form === "Text" && (
        <div className="letter">
          <Written>{mail.text}</Written>
        </div>
      )}
      {(form === "HTML" || html) && (
        <>
          <Muted>
            {html && "Most recipients see this HTML form instead. "}Scripts, links and remote images are off here.
          </Muted>
          <iframe
            className="mail-frame"
            data-small={html ? true : undefined}
            title="The mail's HTML"
            sandbox=""
            src={deliveryUrl(mail.id, "html")}
          />
        </>
      )}
      {mail.links.length > 0 && (
        <Links links={mail.links} unfolded={Boolean(html) || mail.links.length <= MOST_LINKS_UNFOLDED} />
      )}
      {html && (
        <>
          <Facts of={{ "Other URLs in its HTML": otherUrlsIn(html, mail.links).join("\n") }} />
          <details>
            <summary>HTML source</summary>
            <div className="letter">
              <Written>{html}</Written>
            </div>
          </details>
        </>
      )}
    </Stack>
  );
}

/** Those of images and of hidden links, which the owner must know of before they approve. */
function otherUrlsIn(html: string, links: Delivery["links"]): string[] {
  const urls = new Set(html.match(/https?:\/\/[^\s"'<>]+/gi));
  for (const { url } of links) urls.delete(url);
  return [...urls];
}

const MOST_LINKS_UNFOLDED = 5;

/** Each as the browser reads it, with its host apart: a link's words, and the start of its URL, can be made to deceive. */
function Links({ links, unfolded }: { links: Delivery["links"]; unfolded: boolean }): ReactNode {
  return (
    <details open={unfolded}>
      <summary>Links ({links.length})</summary>
      <Stack gap="xs" mt="xs">
        {links.map(({ text, url }) => {
          const target = URL.canParse(url) ? new URL(url) : undefined;
          return (
            <div key={url} className="written">
              <Muted>
                {text && text !== url ? `“${text}” leads` : "Leads"} to <b>{target?.host || target?.pathname}</b>
              </Muted>
              <Anchor href={url} target="_blank" rel="noreferrer" size="sm" underline="always">
                {target?.href ?? url}
              </Anchor>
            </div>
          );
        })}
      </Stack>
    </details>
  );
}
