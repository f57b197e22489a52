import { Highlight, NativeSelect, SimpleGrid } from "@mantine/core";
import type { ReactNode } from "react";
import { type DeliverySummary, deliveryStatus } from "../../src/contract/deliveries.js";
import { useApi, useUrlValue } from "../data/hooks.js";
import { SearchBox } from "../parts/actions.js";
import { Muted, Page, Section, To } from "../parts/layout.js";
import { Paged, Rows } from "../parts/loading.js";
import { Time, TimeAhead } from "../parts/status.js";
import { Labels } from "./labels.js";
import { MailTabs } from "./mail-tabs.js";
import { MailStatus, subjectOf } from "./message.js";

export function MailPage(): ReactNode {
  const [q] = useUrlValue("q");
  const [label] = useUrlValue("label");
  const [status, setStatus] = useUrlValue("status");
  const [address, setAddress] = useUrlValue("address");
  const addresses = useApi("listAddresses", { limit: 200 }, false).data?.data.map((each) => each.address) ?? [];
  const all = { value: "", label: "All" };
  const empty =
    q || label || status || address ? (
      "No mail matches."
    ) : (
      <>
        No mail yet. <To href="/mail/addresses">Give a lane an address</To>, and write to it.
      </>
    );
  return (
    <Page title="Mail" aside={<MailTabs />}>
      <Section title="Messages">
        <SimpleGrid cols={{ base: 1, sm: 2 }} verticalSpacing="xs">
          <SearchBox label="Words to find" />
          <SearchBox label="Label" name="label" submit="Filter" />
          <NativeSelect
            label="Address"
            data={[all, ...addresses]}
            value={address ?? ""}
            onChange={(event) => setAddress(event.currentTarget.value)}
          />
          <NativeSelect
            label="Status"
            data={[all, ...deliveryStatus.options.map((value) => ({ value, label: value.replace("_", " ") }))]}
            value={status ?? ""}
            onChange={(event) => setStatus(event.currentTarget.value)}
          />
        </SimpleGrid>
        <Paged
          list="listDeliveries"
          input={{ q, label, address, status: status as DeliverySummary["status"] }}
          empty={empty}
        >
          {(mails) => (
            <Rows
              label="Messages"
              rows={mails as DeliverySummary[]}
              keyOf={({ id }) => id}
              columns={{
                subject: (mail) => (
                  <>
                    <To href={`/mail/${mail.id}`}>{subjectOf(mail)}</To>
                    {q ? <Matches mail={mail} query={q} /> : <Muted>{mail.preview.slice(0, 80)}</Muted>}
                    <Labels of={mail} />
                  </>
                ),
                with: ({ direction, from, to, cc, bcc = [] }) =>
                  direction === "inbound"
                    ? `from ${from.address || "nobody"}`
                    : `to ${[...to, ...cc, ...bcc].map((each) => each.address).join(", ")}`,
                lane: ({ lane }) => lane,
                status: (mail) => <MailStatus mail={mail} />,
                when: ({ status, created_at, deliver_at }) =>
                  status === "scheduled" && deliver_at ? (
                    <>
                      leaves <TimeAhead at={deliver_at} />
                    </>
                  ) : (
                    <Time at={created_at} />
                  ),
              }}
            />
          )}
        </Paged>
      </Section>
    </Page>
  );
}

const FOUND_IN = { subject: "Subject", text: "Text", attachments: "Files", from: "From", to: "To", cc: "Cc" };

function Matches({ mail: { matches = [] }, query }: { mail: DeliverySummary; query: string }): ReactNode {
  if (matches.length === 0) return <Muted>Found far down in its text.</Muted>;
  const words = query.match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
  return matches.map(({ field, excerpt }) => (
    <Muted key={`${field} ${excerpt}`}>
      {FOUND_IN[field]}:{" "}
      <Highlight span inherit className="written" highlight={words}>
        {excerpt}
      </Highlight>
    </Muted>
  ));
}
