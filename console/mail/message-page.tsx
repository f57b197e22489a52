import { Button, Group } from "@mantine/core";
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import type { Delivery, DeliverySummary } from "../../src/contract/deliveries.js";
import { api, deliveryUrl } from "../data/api.js";
import { useApi } from "../data/hooks.js";
import { SnoozeOrCallOff } from "../later/putting-off.js";
import { Act } from "../parts/actions.js";
import { Muted, Page, Section, To, Written } from "../parts/layout.js";
import { Loaded, Paged } from "../parts/loading.js";
import { Callout, Status, Time } from "../parts/status.js";
import { Why } from "../parts/why.js";
import { HeldDecision } from "./held-mail.js";
import { LabelEditor, Labels } from "./labels.js";
import { MailTabs } from "./mail-tabs.js";
import { Message, subjectOf } from "./message.js";

export function MessagePage({ id }: { id: string }): ReactNode {
  const found = useApi("getDelivery", { id });
  return (
    <Page title="Mail" aside={<MailTabs />}>
      <Loaded query={found}>{(mail) => <OpenedMail mail={mail as Delivery} />}</Loaded>
    </Page>
  );
}

function OpenedMail({ mail }: { mail: Delivery }): ReactNode {
  const [, navigate] = useLocation();
  const { id, status, thread_id, approval_id } = mail;
  const isWork = status === "delivered" || status === "scheduled";
  return (
    <>
      <Section
        title={subjectOf(mail)}
        hint={
          <>
            At {mail.address} · <Time at={mail.created_at} />
          </>
        }
        aside={<Status>{status}</Status>}
      >
        {status === "held" && <HeldDecision mail={mail} />}
        {status === "awaiting_approval" && (
          <Callout tone="wait">
            It waits for you. <To href={`/approvals/${approval_id}`}>Decide it</To>
          </Callout>
        )}
        {isWork && <Why id={id} lane={mail.lane} isOpen={mail.closed_at === null} />}
        <Message mail={mail} />
        <LabelEditor mail={mail} />
        <Group gap="xs">
          {isWork && !mail.closed_at && <SnoozeOrCallOff id={id} />}
          <Button component="a" href={deliveryUrl(id, "raw")} download size="xs" variant="default">
            Download original
          </Button>
          <Act
            confirm="The mail and its attachments are deleted for good."
            does={() => api.deleteDelivery({ id }).then(() => navigate("/mail"))}
          >
            Delete
          </Act>
        </Group>
      </Section>
      <Section title="Thread" hint="Newest first.">
        <Paged list="listDeliveries" input={{ thread_id }} empty="Nothing else.">
          {(mails) => (
            <div className="entries">
              {(mails as DeliverySummary[]).map((each) => (
                <InThread key={each.id} mail={each} isOpen={each.id === id} />
              ))}
            </div>
          )}
        </Paged>
      </Section>
    </>
  );
}

function InThread({ mail, isOpen }: { mail: DeliverySummary; isOpen: boolean }): ReactNode {
  return (
    <article>
      <Group justify="space-between" gap="xs">
        <Muted>
          <b>{mail.from.address}</b> · <Time at={mail.created_at} /> ·{" "}
          {isOpen ? "shown above" : <To href={`/mail/${mail.id}`}>open</To>}
        </Muted>
        <Status>{mail.status}</Status>
      </Group>
      <Written>{mail.preview}</Written>
      {!isOpen && <Labels of={mail} />}
    </article>
  );
}
