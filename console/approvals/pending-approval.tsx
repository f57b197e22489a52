import { Button, Checkbox, Group, Stack, Text, Textarea, TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { WakelaneError } from "../../src/client/transport.js";
import type { Approval, ApprovalSummary } from "../../src/contract/approvals.js";
import { blockedIn } from "../../src/mail/sending/policy-reasons.js";
import { api } from "../data/api.js";
import { useDraft } from "../data/drafts.js";
import { useApi } from "../data/hooks.js";
import { Labels } from "../mail/labels.js";
import { Message, nameOf } from "../mail/message.js";
import { SendTrouble } from "../mail/sending.js";
import { Act } from "../parts/actions.js";
import { Muted, To, Written } from "../parts/layout.js";
import { Loaded } from "../parts/loading.js";
import { announce } from "../parts/notices.js";
import { Sentence } from "../parts/sentence.js";
import { Callout, Time } from "../parts/status.js";
import { Decidable, useRescue } from "../parts/unsent.js";
import { EarlierMail, NewerMail } from "./conversation.js";

/** In a list too, a send is shown whole: nobody should approve from a summary. */
export function PendingApproval({ listed: { id, approval_reasons } }: { listed: ApprovalSummary }): ReactNode {
  const found = useApi("getApproval", { id }, false);
  return (
    <Stack component="article" gap="xs">
      <Loaded query={found}>
        {(approval) => (
          <>
            <Text fw={600} size="sm">
              <To href={`/approvals/${id}`}>{approval.summary}</To>
            </Text>
            <Muted>
              From {approval.lane} · <Time at={approval.created_at} />
            </Muted>
            {/* The list is read again and again, so its reasons are the newer. */}
            <Request approval={{ ...approval, approval_reasons }} />
          </>
        )}
      </Loaded>
    </Stack>
  );
}

/** What is asked and, while it waits, the means to decide it. */
export function Request({ approval }: { approval: Approval }): ReactNode {
  const { id, summary, body, message, status } = approval;
  return (
    <>
      <Written>{body}</Written>
      <EarlierMail approval={approval} />
      {message && <SendTrouble mail={message} />}
      {message && <Message mail={message} html={message.html} />}
      {message && <Labels of={message} />}
      <NewerMail approval={approval} />
      {status === "pending" && (
        <Decidable key={id} id={id} name={summary}>
          <Decision approval={approval} />
        </Decidable>
      )}
    </>
  );
}

interface Correction {
  subject: string;
  text: string;
}

function Decision({ approval }: { approval: Approval }): ReactNode {
  const { id, summary, message, approval_reasons, newer_mail } = approval;
  const name = message ? nameOf(message) : `“${summary}”`;
  const [comment, setComment, forgetComment] = useDraft(`comment ${id}`, "");
  const [allowRecipient, setAllowRecipient] = useState(false);
  // By the mail, which keeps its id if it is rejected and brought back.
  const [correction, setCorrection, forgetCorrection] = useDraft<Correction | null>(
    `correction ${message?.id ?? id}`,
    null,
  );
  // Only a tick says that mail was read. The page updates by itself, so having shown it says nothing.
  const [read, setRead] = useState<string[]>([]);
  const newest = newer_mail.at(-1);
  const hasUnread = newest !== undefined && !read.includes(newest);
  const blocked = blockedIn(approval_reasons);
  const isForLater = Date.parse(message?.deliver_at ?? "") > Date.now();
  const isPaused = useApi("getAccount", {}).data?.sending_paused && message !== null;
  // A text area changes line ends, which is no correction.
  const changed = (now: string | undefined, before: string | undefined): string | undefined =>
    now === before?.replace(/\r\n?/g, "\n") ? undefined : now;

  useRescue(() =>
    [changed(correction?.subject, message?.subject), changed(correction?.text, message?.text), comment]
      .filter(Boolean)
      .join("\n\n"),
  );

  async function approve(): Promise<void> {
    await api
      .approve({
        id,
        comment,
        seen: read.at(-1),
        allow_recipient: allowRecipient,
        subject: changed(correction?.subject, message?.subject),
        text: changed(correction?.text, message?.text),
      })
      .catch(explainRefusal);
    forgetComment();
    forgetCorrection();
    announce(
      <>
        You approved it: {name}. {isPaused && "It waits until sending is resumed. "}
        <To href={`/approvals/${id}`}>See what became of it</To>
      </>,
    );
  }
  async function reject(): Promise<void> {
    await api.reject({ id, comment }).catch(explainRefusal);
    forgetComment();
    announce(`You rejected it: ${name}.`, message ? { undo: () => api.reopenDelivery({ id: message.id }) } : {});
  }

  return (
    <>
      {newest && (
        <Checkbox
          key={newest}
          label="I have read the newer mail"
          description="The draft can be approved once you have."
          checked={!hasUnread}
          onChange={(event) => setRead(event.currentTarget.checked ? newer_mail : [])}
        />
      )}
      {approval_reasons.length > 0 && (
        <Callout tone="wait">
          <Sentence text={approval_reasons.join(" ")} />
        </Callout>
      )}
      {correction && (
        <>
          <Muted>Your correction goes out in the place of the mail above.</Muted>
          <TextInput
            autoFocus
            label="Subject"
            value={correction.subject}
            onChange={(event) => setCorrection({ ...correction, subject: event.currentTarget.value })}
          />
          <Textarea
            label="Text"
            description={message?.has_html && "If you change it, the HTML form is dropped."}
            rows={8}
            resize="vertical"
            value={correction.text}
            onChange={(event) => setCorrection({ ...correction, text: event.currentTarget.value })}
          />
        </>
      )}
      <Textarea
        rows={1}
        resize="vertical"
        aria-label="Comment for the agent"
        placeholder="Comment for the agent (optional)"
        value={comment}
        onChange={(event) => setComment(event.currentTarget.value)}
      />
      {message && (
        <Checkbox
          label="Do not ask again about these recipients"
          description={
            blocked.length > 0
              ? `This leaves out ${blocked.join(", ")}: you are asked for as long as they are blocked.`
              : "Unless the address is set to always ask."
          }
          checked={allowRecipient}
          onChange={(event) => setAllowRecipient(event.currentTarget.checked)}
        />
      )}
      {isPaused && (
        <Callout tone="wait">
          If you approve this mail, it waits until <To href="/account">sending is resumed</To>.
        </Callout>
      )}
      <Group gap="xs">
        <Act size="sm" variant="filled" disabled={hasUnread} does={approve}>
          {!message
            ? "Approve"
            : isForLater
              ? "Approve for later"
              : isPaused
                ? "Approve and queue"
                : "Approve and send"}
        </Act>
        {message && (
          <Button
            variant="default"
            onClick={() =>
              setCorrection(
                correction ? null : { subject: message.subject, text: message.text.replace(/\r\n?/g, "\n") },
              )
            }
          >
            {correction ? "Discard correction" : "Correct"}
          </Button>
        )}
        <Act size="sm" does={reject}>
          Reject
        </Act>
      </Group>
    </>
  );
}

function explainRefusal(error: unknown): never {
  if (error instanceof WakelaneError && error.code === "thread_changed")
    error.message = "Nothing was sent, because newer mail has come. Read it above, and then decide.";
  if (error instanceof WakelaneError && error.code === "already_decided")
    error.message = `This press came too late, and did nothing. ${error.message}`;
  throw error;
}
