import { Group, NativeSelect } from "@mantine/core";
import type { ReactNode } from "react";
import type { Approval, ApprovalSummary } from "../../src/contract/approvals.js";
import { useApi, useUrlValue } from "../data/hooks.js";
import { BringBack } from "../mail/bring-back.js";
import { MailStatus } from "../mail/message.js";
import { Facts, Page, Section, To } from "../parts/layout.js";
import { Loaded, Paged, Rows } from "../parts/loading.js";
import { Sentence } from "../parts/sentence.js";
import { Callout, Status, Time } from "../parts/status.js";
import { Request } from "./pending-approval.js";

const REASONS: Record<string, string> = {
  key_revoked: "its key was revoked",
  called_off: "you called the mail off",
  withdrawn: "the agent withdrew it, or the work that it was for was taken away",
  address_moved: "its address was moved to another lane",
  address_given_up: "its address was given up",
};

export function ApprovalsPage(): ReactNode {
  const [status, setStatus] = useUrlValue("status");
  const filter = (
    <NativeSelect
      aria-label="Status"
      data={[{ value: "", label: "All" }, "pending", "approved", "rejected", "failed"]}
      value={status ?? ""}
      onChange={(event) => setStatus(event.currentTarget.value)}
    />
  );
  return (
    <Page title="Approvals">
      <Section title="Newest first" hint="Mail that a policy does not cover, and agents' questions." aside={filter}>
        <Paged
          list="listApprovals"
          input={{ status: status as ApprovalSummary["status"] }}
          empty={status ? `None is ${status}.` : "No agent has asked for anything yet."}
        >
          {(approvals) => (
            <Rows
              label="Approvals"
              rows={approvals}
              keyOf={({ id }) => id}
              columns={{
                request: ({ id, summary }) => <To href={`/approvals/${id}`}>{summary}</To>,
                lane: ({ lane }) => lane,
                status: (approval) => (
                  <>
                    <Status>{approval.status}</Status> {approval.newer_mail.length > 0 && <Status>newer mail</Status>}
                  </>
                ),
                asked: ({ created_at }) => <Time at={created_at} />,
              }}
            />
          )}
        </Paged>
      </Section>
    </Page>
  );
}

export function ApprovalPage({ id }: { id: string }): ReactNode {
  const found = useApi("getApproval", { id });
  return (
    <Page title="Approval">
      <Loaded query={found}>
        {(approval) => {
          const { kind, lane, summary, status, comment, reason, expires_at, decided_at } = approval;
          return (
            <Section
              title={kind === "send" ? `${lane} asks to send this mail` : summary}
              hint={
                decided_at ? (
                  <>
                    Decided <Time at={decided_at} />
                  </>
                ) : (
                  <>
                    From {lane} · expires <Time at={expires_at} />
                  </>
                )
              }
              aside={<Status>{status}</Status>}
            >
              <ItsMail approval={approval} />
              <Request approval={approval} />
              {(comment || reason) && (
                <Facts
                  of={{ "Your comment": comment, Reason: reason && <Sentence text={REASONS[reason] ?? reason} /> }}
                />
              )}
            </Section>
          );
        }}
      </Loaded>
    </Page>
  );
}

/** What has become of the mail since the decision. */
function ItsMail({ approval: { id, status, message } }: { approval: Approval }): ReactNode {
  if (!message || status === "pending") return null;
  if (message.approval_id !== id)
    return (
      <Callout tone="wait">
        This mail has been put to you again since. <To href={`/approvals/${message.approval_id}`}>See that approval</To>
      </Callout>
    );
  return (
    <Group gap="xs" fz="sm">
      <To href={`/mail/${message.id}`}>The mail</To> <MailStatus mail={message} /> <BringBack mail={message} />
    </Group>
  );
}
