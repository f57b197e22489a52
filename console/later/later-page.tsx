import type { ReactNode } from "react";
import type { LaterWork } from "../../src/contract/later.js";
import { LaneTabs } from "../lanes/lane-tabs.js";
import { Muted, Page, Section, To } from "../parts/layout.js";
import { Paged, Rows } from "../parts/loading.js";
import { TimeAhead } from "../parts/status.js";
import { CallOff, isMail } from "./putting-off.js";

function whatHappens({ kind, to }: LaterWork): string {
  return {
    handoff: `A handoff to ${to.join(", ")}`,
    mail: to.length > 0 ? `A mail to ${to.join(", ")}` : "A mail",
    snooze: "Snoozed, and comes back then",
    follow_up: "A follow-up, unless a person has answered",
  }[kind];
}

export function LaterPage(): ReactNode {
  return (
    <Page title="Later" aside={<LaneTabs />}>
      <Section title="Soonest first" hint="Until its time, none of this is in an inbox or wakes anyone.">
        <Paged
          list="listLater"
          input={{}}
          empty="Nothing is set for later. Give a handoff a time when you send it, or snooze an open one."
        >
          {(entries) => (
            <Rows
              label="Set for later"
              rows={entries}
              keyOf={({ id }) => id}
              columns={{
                what: (entry) => (
                  <>
                    <To href={`/${isMail(entry.object_id) ? "mail" : "notes"}/${entry.object_id}`}>
                      {entry.summary || "(no subject)"}
                    </To>
                    <Muted>{whatHappens(entry)}</Muted>
                  </>
                ),
                when: ({ at }) => <TimeAhead at={at} />,
                lane: ({ lane }) => <To href={`/lanes/${lane}`}>{lane}</To>,
                action: ({ id, kind, summary }) => <CallOff id={id} kind={kind} summary={summary} />,
              }}
            />
          )}
        </Paged>
      </Section>
    </Page>
  );
}
