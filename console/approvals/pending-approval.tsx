import { Button, Checkbox, Group, Stack, Text, Textarea, TextInput } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { type ReactNode, useState } from "react";
import { WakelaneError } from "../../src/client/transport.js";
import type { Approval } from "../../src/contract/approvals.js";
import { api, queryClient } from "../data/api.js";
import { useApi } from "../data/hooks.js";
import { Labels } from "../mail/labels.js";
import { Message } from "../mail/message.js";
import { Act } from "../parts/actions.js";
import { Muted, To, Written } from "../parts/layout.js";
import { Loaded } from "../parts/loading.js";
import { Callout, Time } from "../parts/status.js";
import { Steady } from "../parts/steady.js";
import { EarlierMail, NewerMail } from "./conversation.js";

/** In a list too, a send is shown whole: nobody should approve from a summary. */
export function PendingApproval({ id }: { id: string }): ReactNode {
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
            <Request approval={approval} />
          </>
        )}
      </Loaded>
    </Stack>
  );
}

/** What is asked and, while it waits, the means to decide it. */
export function Request({ approval }: { approval: Approval }): ReactNode {
  const { body, message, status } = approval;
  return (
    <>
      <Written>{body}</Written>
      <EarlierMail approval={approval} />
      {message && <Message mail={message} html={message.html} />}
      {message && <Labels of={message} />}
      <NewerMail approval={approval} />
      {status === "pending" && <Decision approval={approval} />}
    </>
  );
}

function Decision({ approval: { id, message, approval_reasons, newer_mail } }: { approval: Approval }): ReactNode {
  const [comment, setComment] = useState("");
  const [allowRecipient, setAllowRecipient] = useState(false);
  const [correction, setCorrection] = useState<{ subject: string; text: string }>();
  // Only a tick says that mail was read. The page updates by itself, so having shown it says nothing.
  const [read, setRead] = useState<string[]>([]);
  const newest = newer_mail.at(-1);
  const hasUnread = newest !== undefined && !read.includes(newest);
  const isForLater = Date.parse(message?.deliver_at ?? "") > Date.now();
  // A text area changes line ends, which is no correction.
  const changed = (now: string | undefined, before: string | undefined): string | undefined =>
    now === before?.replace(/\r\n?/g, "\n") ? undefined : now;
  const approve = (): Promise<unknown> =>
    api
      .approve({
        id,
        comment,
        seen: read.at(-1),
        allow_recipient: allowRecipient,
        subject: changed(correction?.subject, message?.subject),
        text: changed(correction?.text, message?.text),
      })
      .then(announceDecision, (error: unknown) => showNewerMail(error, id));
  return (
    <>
      {newest && (
        <Steady key={newest}>
          <Checkbox
            label="I have read the newer mail"
            description="The draft can be approved once you have."
            checked={!hasUnread}
            onChange={(event) => setRead(event.currentTarget.checked ? newer_mail : [])}
          />
        </Steady>
      )}
      {approval_reasons.length > 0 && <Callout tone="wait">{approval_reasons.join(" ")}</Callout>}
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
      <TextInput
        aria-label="Comment for the agent"
        placeholder="Comment for the agent (optional)"
        value={comment}
        onChange={(event) => setComment(event.currentTarget.value)}
      />
      {message && (
        <Checkbox
          label="Do not ask again about these recipients"
          description="Unless the address is set to always ask."
          checked={allowRecipient}
          onChange={(event) => setAllowRecipient(event.currentTarget.checked)}
        />
      )}
      <Steady>
        <Group gap="xs">
          <Act size="sm" variant="filled" disabled={hasUnread} does={approve}>
            {!message ? "Approve" : isForLater ? "Approve for later" : "Approve and send"}
          </Act>
          {message && (
            <Button
              variant="default"
              onClick={() =>
                setCorrection(
                  correction ? undefined : { subject: message.subject, text: message.text.replace(/\r\n?/g, "\n") },
                )
              }
            >
              {correction ? "Discard correction" : "Correct"}
            </Button>
          )}
          <Act size="sm" does={() => api.reject({ id, comment }).then(announceDecision)}>
            Reject
          </Act>
        </Group>
      </Steady>
    </>
  );
}

async function showNewerMail(error: unknown, id: string): Promise<never> {
  if (!(error instanceof WakelaneError) || error.code !== "thread_changed") throw error;
  await queryClient.invalidateQueries({ queryKey: ["getApproval", { id }] });
  throw new Error("Nothing was sent, because newer mail has come. Read it above, and then decide.");
}

const DECIDED = "wakelane-decided";

function announceDecision(approval: Approval): void {
  dispatchEvent(new CustomEvent(DECIDED, { detail: approval }));
}

/** For a list, from which a decided approval simply goes. */
export function LastDecision(): ReactNode {
  const [last, setLast] = useState<Approval>();
  useWindowEvent(DECIDED, (event) => setLast((event as CustomEvent<Approval>).detail));
  return (
    last && (
      <Callout tone="good">
        You {last.status} it. <To href={`/approvals/${last.id}`}>See what became of it</To>
      </Callout>
    )
  );
}
