import { Group, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Approval } from "../../src/contract/approvals.js";
import { Labels } from "../mail/labels.js";
import { MailStatus, mailboxes, subjectOf } from "../mail/message.js";
import { Muted, To, Written } from "../parts/layout.js";
import { Callout, Status, Time } from "../parts/status.js";

type Entry = Approval["conversation"][number];

/** What a draft answers. Of a long thread only the last mail is unfolded. */
export function EarlierMail({ approval: { conversation, newer_mail } }: { approval: Approval }): ReactNode {
  const earlier = conversation.filter(({ id }) => !newer_mail.includes(id));
  const last = earlier.pop();
  if (!last) return null;
  return (
    <>
      <Heading>The conversation</Heading>
      {earlier.length > 0 && (
        <details>
          <summary>{earlier.length} more before this</summary>
          <Entries mails={earlier} />
        </details>
      )}
      <Entries mails={[last]} />
      <Heading>The draft</Heading>
    </>
  );
}

export function NewerMail({ approval: { conversation, newer_mail } }: { approval: Approval }): ReactNode {
  if (newer_mail.length === 0) return null;
  return (
    <Callout tone="wait">
      <Stack gap="xs">
        <Heading>This came after the draft was written</Heading>
        <Entries mails={conversation.filter(({ id }) => newer_mail.includes(id))} />
      </Stack>
    </Callout>
  );
}

function Heading({ children }: { children: string }): ReactNode {
  return (
    <Text fw={600} size="sm">
      {children}
    </Text>
  );
}

function Entries({ mails }: { mails: Entry[] }): ReactNode {
  return (
    <div className="entries">
      {mails.map((mail) => (
        <div key={mail.id}>
          <Group gap="xs">
            <Muted>
              <b className="written">{mailboxes([mail.from])}</b> · <Time at={mail.created_at} /> ·{" "}
              <To href={`/mail/${mail.id}`}>{subjectOf(mail)}</To>
              {mail.attachments.length > 0 && " · with files"}
              {mail.by_person && " · sent by a person from their own mail program"}
            </Muted>
            {mail.status !== "delivered" && <MailStatus mail={mail} />}
            {!mail.from_proven && <Status>not proven</Status>}
            <Labels of={mail} />
          </Group>
          <Written>{mail.reply_text}</Written>
        </div>
      ))}
    </div>
  );
}
