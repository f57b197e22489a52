import { Button, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { DeliveryLog } from "../account/delivery-log.js";
import { useApi } from "../data/hooks.js";
import { LaneFiles } from "../files/lane-files.js";
import { LastSnooze } from "../later/putting-off.js";
import { Muted, Page, Section } from "../parts/layout.js";
import { Loaded, Paged } from "../parts/loading.js";
import { Status } from "../parts/status.js";
import { Callbacks } from "./callbacks.js";
import { Keys } from "./keys.js";
import { LaneDetail } from "./lane-table.js";
import { OpenHandoff } from "./open-handoff.js";
import { Pins } from "./pins.js";
import { SendHandoff } from "./send-handoff.js";

export function LanePage({ lane }: { lane: string }): ReactNode {
  const found = useApi("listLaneStates", { name: lane });
  return (
    <Page
      title={lane}
      aside={
        <Button component={Link} href={`/account?lane=${lane}`} variant="default">
          Wake target
        </Button>
      }
    >
      <Loaded query={found}>
        {({ data: [state] }) =>
          state ? (
            <>
              <Group gap="xs">
                <Status>{state.state}</Status>
                <Text size="sm">
                  <LaneDetail lane={state} />
                </Text>
              </Group>
              <Section title="Open handoffs">
                <LastSnooze />
                <Paged list="listHandoffs" name="open" input={{ lane, limit: 10 }} empty="Its inbox is empty.">
                  {(handoffs) => (
                    <div className="entries">
                      {handoffs.map(({ id }) => (
                        <OpenHandoff key={id} id={id} />
                      ))}
                    </div>
                  )}
                </Paged>
              </Section>
              <Section title="Send it a handoff">
                <SendHandoff to={lane} />
              </Section>
              <Section title="Delivery log">
                <DeliveryLog lane={lane} />
              </Section>
              <LaneFiles lane={state.name} />
              <Callbacks lane={state.name} />
              <Keys lane={state.name} />
              <Pins lane={lane} />
            </>
          ) : (
            <Muted>This account has no lane of that name.</Muted>
          )
        }
      </Loaded>
    </Page>
  );
}
