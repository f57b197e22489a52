import type { ReactNode } from "react";
import type { DeliverySummary } from "../../src/contract/deliveries.js";
import { CloseMail } from "../mail/bring-back.js";
import { subjectOf } from "../mail/message.js";
import { Section, To } from "../parts/layout.js";
import { Rows } from "../parts/loading.js";
import { Time } from "../parts/status.js";

/** Open mail at the addresses of the owner's own lane. */
export function OwnMail({ count, oldest }: { count: number; oldest: DeliverySummary[] }): ReactNode {
  const hint = count > oldest.length && `These are the oldest ${oldest.length}. Close one to see the next.`;
  return (
    <Section title={`Mail for you (${count})`} hint={hint}>
      <Rows
        label="Mail for you"
        rows={oldest}
        keyOf={({ id }) => id}
        columns={{
          subject: (mail) => <To href={`/mail/${mail.id}`}>{subjectOf(mail)}</To>,
          from: ({ from, from_proven }) => `${from.address || "nobody"}${from_proven ? "" : " (not proven)"}`,
          when: ({ created_at }) => <Time at={created_at} />,
          action: (mail) => <CloseMail mail={mail} />,
        }}
      />
    </Section>
  );
}
