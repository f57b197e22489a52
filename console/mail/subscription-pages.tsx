import { Group } from "@mantine/core";
import { useDidUpdate } from "@mantine/hooks";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { MAIL_EVENTS } from "../../src/contract/mail-fields.js";
import type { EventAttempt } from "../../src/contract/subscriptions.js";
import { counted } from "../../src/platform/text.js";
import { ATTEMPT_COLUMNS } from "../account/delivery-log.js";
import { api } from "../data/api.js";
import { useApi } from "../data/hooks.js";
import { Act } from "../parts/actions.js";
import { Facts, Page, Section, To } from "../parts/layout.js";
import { Loaded, Paged, Rows } from "../parts/loading.js";
import { useOutcome } from "../parts/outcome.js";
import { Callout, Status, Time } from "../parts/status.js";
import { MailTabs } from "./mail-tabs.js";
import { type NewSecret, NewSubscription, Secret } from "./new-subscription.js";

export function SubscriptionsPage(): ReactNode {
  return (
    <Page title="Mail" aside={<MailTabs />}>
      <Section title="Subscriptions" hint="Webhooks that hear of an address's mail. An agent can also make its own.">
        <Paged list="listSubscriptions" input={{}} empty="No subscriptions yet.">
          {(subscriptions) => (
            <Rows
              label="Subscriptions"
              rows={subscriptions}
              keyOf={({ id }) => id}
              columns={{
                endpoint: ({ id, url }) => <To href={`/mail/subscriptions/${id}`}>{url}</To>,
                address: ({ address }) => address,
                status: ({ status, failures }) => (
                  <Status>{status === "active" && failures > 0 ? "retrying" : status}</Status>
                ),
              }}
            />
          )}
        </Paged>
      </Section>
      <NewSubscription />
    </Page>
  );
}

export function SubscriptionPage({ id }: { id: string }): ReactNode {
  const found = useApi("getSubscription", { id });
  const [outcome, setOutcome] = useOutcome();
  const failed = found.data?.failures;
  // Hiding it would not do: it would be back, with its old figures, once a call gets through.
  useDidUpdate(() => void (failed && setOutcome(undefined)), [failed]);
  const [rotated, setRotated] = useState<NewSecret>();
  const [, navigate] = useLocation();
  async function resume(): Promise<void> {
    const { pending_events, expired_events } = await api.resumeSubscription({ id });
    setOutcome(
      <Callout tone="good">
        Resumed, with {counted(pending_events, "event")} to send. {counted(expired_events, "event")} had expired.
      </Callout>,
    );
  }
  const rotate = async (): Promise<void> =>
    setRotated({ ...(await api.rotateSubscriptionSecret({ id })), replaces: true });
  return (
    <Page title="Mail" aside={<MailTabs />}>
      <Loaded query={found}>
        {({ address, url, events, status, failures, key_id }) => (
          <>
            <Section title="Subscription" aside={<Status>{status}</Status>}>
              <Facts
                of={{
                  Address: address,
                  URL: url,
                  Events: events.length === MAIL_EVENTS.length ? "all" : events.join(", "),
                  Failures: failures > 0 && `${failures} in a row`,
                  "Made by": key_id,
                }}
              />
              <Group gap="xs">
                {failures > 0 && (
                  <Act size="sm" variant="filled" does={resume}>
                    Resume
                  </Act>
                )}
                <Act
                  size="sm"
                  confirm={`The calls to ${url} get a new secret. The present one also signs for 24 hours, so give the receiver the new one in that time.`}
                  does={rotate}
                >
                  Rotate secret
                </Act>
                <Act
                  size="sm"
                  confirm={`${url} no longer hears of ${address}, and the events that wait for it are dropped.`}
                  does={() => api.deleteSubscription({ id }).then(() => navigate("/mail/subscriptions"))}
                >
                  Delete
                </Act>
              </Group>
              {failures === 0 && outcome}
              {rotated && <Secret key={rotated.secret} of={rotated} />}
            </Section>
            <Section title="Attempts">
              <Paged list="listSubscriptionAttempts" input={{ id }} refreshMs={1500} empty="No calls yet.">
                {(attempts) => (
                  <Rows<EventAttempt>
                    label="Attempts"
                    rows={attempts}
                    keyOf={({ event_id, attempt, at }) => `${event_id} ${attempt} ${at}`}
                    columns={{ when: ({ at }) => <Time at={at} />, Event: ({ type }) => type, ...ATTEMPT_COLUMNS }}
                  />
                )}
              </Paged>
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}
