import type { ReactNode } from "react";
import { PendingApproval } from "../approvals/pending-approval.js";
import { useApi } from "../data/hooks.js";
import { LaneTable } from "../lanes/lane-table.js";
import { OpenHandoff } from "../lanes/open-handoff.js";
import { HeldMail } from "../mail/held-mail.js";
import { Muted, Page, Section, To } from "../parts/layout.js";
import { Loaded, Paged } from "../parts/loading.js";
import { Callout } from "../parts/status.js";
import { FirstWake } from "./first-wake.js";
import { OwnMail } from "./own-mail.js";
import { Trouble } from "./trouble.js";
import { WakeChart } from "./wake-chart.js";

const AT_A_TIME = 5;

export function HomePage(): ReactNode {
  const overview = useApi("getOverview", {});
  return (
    <Page title="Home">
      <Stoppages />
      <FirstWake />
      <Loaded query={overview}>
        {({ waiting, oldest_mail, digests, days }) => (
          <>
            <div className="side-by-side">
              {waiting.approvals > 0 && (
                <Section title={`Approvals (${waiting.approvals})`} hint="Nothing here happens unless you say yes.">
                  <Paged
                    list="listApprovals"
                    name="approvals"
                    input={{ status: "pending", oldest_first: true, limit: AT_A_TIME }}
                    empty="All decided."
                  >
                    {(approvals) => (
                      <div className="entries">
                        {approvals.map((approval) => (
                          <PendingApproval key={approval.id} listed={approval} />
                        ))}
                      </div>
                    )}
                  </Paged>
                </Section>
              )}
              {waiting.held_mail > 0 && (
                <Section
                  title={`Held mail (${waiting.held_mail})`}
                  hint="No agent can read these until you release them."
                >
                  <Paged
                    list="listDeliveries"
                    name="held"
                    input={{ status: "held", oldest_first: true, limit: AT_A_TIME }}
                    empty="All decided."
                  >
                    {(held) => (
                      <div className="entries">
                        {held.map((mail) => "from" in mail && <HeldMail key={mail.id} mail={mail} />)}
                      </div>
                    )}
                  </Paged>
                </Section>
              )}
            </div>
            {waiting.handoffs > 0 && (
              <Section title={`Handoffs to you (${waiting.handoffs})`}>
                <Paged list="listHandoffs" name="handoffs" input={{ limit: AT_A_TIME }} empty="All closed.">
                  {(handoffs) => (
                    <div className="entries">
                      {handoffs
                        .filter(({ id }) => !digests.includes(id))
                        .map(({ id }) => (
                          <OpenHandoff key={id} id={id} />
                        ))}
                    </div>
                  )}
                </Paged>
              </Section>
            )}
            {waiting.mail > 0 && <OwnMail count={waiting.mail} oldest={oldest_mail} />}
            <Trouble isAllElseDone={Object.values(waiting).every((count) => count === 0)} />
            <Section title="Lanes">
              <LaneTable />
            </Section>
            <Section
              title="Wakes in the last 14 days"
              hint="Days are in UTC. A wake counts once, however many attempts it took. Tests do not count."
              aside={
                <Muted>
                  <To href="/account">Delivery log</To>
                </Muted>
              }
            >
              <WakeChart days={days} />
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}

/** What stops the whole account, and so explains more than any one lane's state. */
function Stoppages(): ReactNode {
  const usage = useApi("getUsage", {}).data;
  const account = useApi("getAccount", {}).data;
  const isSpent = usage && usage.allowance !== null && usage.wakes >= usage.allowance && !usage.overage;
  return (
    <>
      {isSpent && (
        <Callout tone="wait">
          No lane is being woken: the plan has no wakes left this month. <To href="/account">See usage</To>
        </Callout>
      )}
      {account?.sending_paused && (
        <Callout tone="wait">
          Sending is paused, and queued mail waits. <To href="/account">Resume it</To>
        </Callout>
      )}
    </>
  );
}
