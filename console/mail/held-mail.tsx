import { Group, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { DeliverySummary } from "../../src/contract/deliveries.js";
import { HELD_REASONS } from "../../src/mail/receiving/held-reasons.js";
import { api } from "../data/api.js";
import { Act } from "../parts/actions.js";
import { Facts, To } from "../parts/layout.js";
import { announce } from "../parts/notices.js";
import { Callout } from "../parts/status.js";
import { Labels } from "./labels.js";
import { changeLists } from "./list-changes.js";
import { mailboxes, nameOf, SenderChecks, subjectOf, Warnings } from "./message.js";

export function HeldMail({ mail }: { mail: DeliverySummary }): ReactNode {
  return (
    <Stack component="article" gap="xs">
      <Text fw={600} size="sm">
        <To href={`/mail/${mail.id}`}>{subjectOf(mail)}</To>
      </Text>
      <Facts
        of={{
          From: mailboxes([mail.from]),
          Checks: <SenderChecks mail={mail} />,
          To: mail.address,
          Begins: mail.preview,
        }}
      />
      <Warnings mail={mail} />
      <Labels of={mail} />
      <HeldDecision mail={mail} />
    </Stack>
  );
}

export function HeldDecision({ mail }: { mail: DeliverySummary }): ReactNode {
  const { id, address, address_id, lane, held_reason, from_proven } = mail;
  const sender = mail.from.address;

  async function release(allow_sender: boolean): Promise<void> {
    await api.releaseDelivery({ id, allow_sender });
    announce(`Released ${nameOf(mail)} to ${lane}${allow_sender ? `, and allowed ${sender}` : ""}.`);
  }
  async function reject(block_sender: boolean): Promise<void> {
    const change = () => api.rejectDelivery({ id, block_sender });
    const lists = block_sender ? await changeLists(address_id, change) : void (await change());
    async function undo(): Promise<void> {
      await api.reopenDelivery({ id });
      await lists?.undo();
    }
    const also = lists?.removed.allow.length ? " That took them off the allow list." : "";
    announce(`Rejected ${nameOf(mail)}${block_sender ? `, and blocked ${sender}` : ""}.${also}`, { undo });
  }

  const allowing = `Later mail from ${sender} reaches ${lane} without being held. ${lane} may also write to them from ${address} without your approval, unless that address always asks.`;
  const blockingUnproven = `Nothing proves that ${sender} wrote this mail. If it is forged, you block the real ${sender}, and the forger can use another name.`;
  return (
    <>
      <Callout tone="wait">{held_reason}</Callout>
      <Group gap="xs">
        <Act size="sm" variant="filled" does={() => release(false)}>
          Release
        </Act>
        {/* Allowing an address that anyone could have written would only seem to help. */}
        {from_proven && held_reason !== HELD_REASONS.allowed_since && (
          <Act size="sm" confirm={allowing} does={() => release(true)}>
            Release and allow sender
          </Act>
        )}
        <Act size="sm" does={() => reject(false)}>
          Reject
        </Act>
        {sender && held_reason !== HELD_REASONS.blocked && (
          <Act size="sm" confirm={from_proven ? undefined : blockingUnproven} does={() => reject(true)}>
            Reject and block
          </Act>
        )}
      </Group>
    </>
  );
}
