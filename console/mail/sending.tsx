import { Stack } from "@mantine/core";
import type { ReactNode } from "react";
import type { DeliverySummary } from "../../src/contract/deliveries.js";
import { api } from "../data/api.js";
import { useApi } from "../data/hooks.js";
import { Act } from "../parts/actions.js";
import { Section, To } from "../parts/layout.js";
import { Paged, Rows } from "../parts/loading.js";
import { announce } from "../parts/notices.js";
import { Sentence } from "../parts/sentence.js";
import { Callout, Status, Time } from "../parts/status.js";

/** What keeps a send from its recipients. */
export function SendTrouble({ mail: { id, direction, status, bounces } }: { mail: DeliverySummary }): ReactNode {
  if (direction !== "outbound") return null;
  return (
    <>
      {status === "queued" && <WhyQueued id={id} />}
      {bounces.map(({ recipient }) => (
        <Suppression key={recipient} address={recipient} />
      ))}
    </>
  );
}

function WhyQueued({ id }: { id: string }): ReactNode {
  const { data } = useApi("explain", { id });
  return (
    data?.state === "sending" && (
      <Callout tone="wait">
        <Sentence text={data.why} />
      </Callout>
    )
  );
}

function Suppression({ address }: { address: string }): ReactNode {
  const isSuppressed = useApi("listSuppressions", { address }, false).data?.data.length === 1;
  return (
    isSuppressed && (
      <Callout tone="bad">
        <Stack gap="xs" align="start">
          <span className="written">
            {address} bounced for good, and gets no more mail while it is among the{" "}
            <To href={`/mail/addresses?${new URLSearchParams({ suppressed: address })}`}>suppressed recipients</To>.
          </span>
          <ClearSuppression address={address} />
        </Stack>
      </Callout>
    )
  );
}

export function ClearSuppression({ address }: { address: string }): ReactNode {
  async function clear(): Promise<void> {
    await api.clearSuppression({ address });
    announce(`New mail can go to ${address} again. What bounced is not sent again.`);
  }
  return (
    <Act aria-label={`Clear ${address}`} does={clear}>
      Clear
    </Act>
  );
}

export function SendAttempts({ id }: { id: string }): ReactNode {
  return (
    <Section title="Attempts">
      <Paged list="listSendAttempts" name="attempts" input={{ id }} empty="None.">
        {(attempts) => (
          <Rows
            label="Attempts"
            rows={attempts}
            keyOf={({ recipient, attempt, at }) => `${recipient} ${attempt} ${at}`}
            columns={{
              when: ({ at }) => <Time at={at} />,
              to: ({ recipient }) => recipient,
              outcome: ({ outcome, error }) => (
                <>
                  <Status>{outcome}</Status> {error}
                </>
              ),
            }}
          />
        )}
      </Paged>
    </Section>
  );
}
