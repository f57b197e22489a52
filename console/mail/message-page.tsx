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
import { Callout, Time } from "../parts/status.js";
import { Why } from "../parts/why.js";
import { BringBack, CloseMail } from "./bring-back.js";
import { HeldDecision } from "./held-mail.js";
import { LabelEditor, Labels } from "./labels.js";
import { MailTabs } from "./mail-tabs.js";
import { MailStatus, Message, nameOf, subjectOf } from "./message.js";
import { SendAttempts, SendTrouble } from "./sending.js";

export function MessagePage({ id }: { id: string }): ReactNode {
  const found = useApi("getDelivery", { id });
  return (
    <Page title="Mail" aside={<MailTabs />}>
      <Loaded query={found}>{(mail) => <OpenedMail key={id} mail={mail as Delivery} />}</Loaded>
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
        aside={<MailStatus mail={mail} />}
      >
        {status === "held" && <HeldDecision mail={mail} />}
        {status === "awaiting_approval" && (
          <Callout tone="wait">
            It waits for you. <To href={`/approvals/${approval_id}`}>Decide it</To>
          </Callout>
        )}
        {isWork && <Why id={id} lane={mail.lane} isOpen={mail.closed_at === null} />}
        <SendTrouble mail={mail} />
        <Message mail={mail} />
        <LabelEditor mail={mail} />
        <Group gap="xs">
          {status === "delivered" && !mail.closed_at && <CloseMail mail={mail} />}
          <BringBack mail={mail} />
          {isWork && !mail.closed_at && <SnoozeOrCallOff id={id} />}
          <Button component="a" href={deliveryUrl(id, "raw")} download size="xs" variant="default">
            Download original
          </Button>
          {status !== "awaiting_approval" && (
            <Act
              key={status}
              confirm={whatDeletingDoes(mail)}
              does={() => api.deleteDelivery({ id }).then(() => navigate("/mail"))}
            >
              Delete
            </Act>
          )}
        </Group>
      </Section>
      {mail.recipients && <SendAttempts id={id} />}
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

function whatDeletingDoes(mail: Delivery): string {
  const deleted = `The mail ${nameOf(mail)} and its attachments are deleted for good.`;
  const isYetToGo = mail.status === "queued" || mail.status === "scheduled";
  return isYetToGo ? `${deleted} That calls it back: whoever has not got it yet never will.` : deleted;
}

function InThread({ mail, isOpen }: { mail: DeliverySummary; isOpen: boolean }): ReactNode {
  return (
    <article>
      <Group justify="space-between" gap="xs">
        <Muted>
          <b>{mail.from.address}</b> · <Time at={mail.created_at} /> ·{" "}
          {isOpen ? "shown above" : <To href={`/mail/${mail.id}`}>open</To>}
        </Muted>
        <MailStatus mail={mail} />
      </Group>
      <Written>{mail.preview}</Written>
      {!isOpen && <Labels of={mail} />}
    </article>
  );
}
