import { Button, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { DeliveryLog } from "../account/delivery-log.js";
import { api } from "../data/api.js";
import { useApi } from "../data/hooks.js";
import { LaneFiles } from "../files/lane-files.js";
import { Act } from "../parts/actions.js";
import { Muted, Page, Section } from "../parts/layout.js";
import { Loaded } from "../parts/loading.js";
import { Status } from "../parts/status.js";
import { LaneRuns, LaneSpending } from "../runs/lane-runs.js";
import { TryAgain } from "../steering/try-again.js";
import { Callbacks } from "./callbacks.js";
import { Keys } from "./keys.js";
import { LaneInbox } from "./lane-inbox.js";
import { LaneDetail } from "./lane-table.js";
import { Pins } from "./pins.js";
import { SendHandoff } from "./send-handoff.js";

export function LanePage({ lane }: { lane: string }): ReactNode {
  const found = useApi("listLaneStates", { name: lane });
  const isPaused = found.data?.data[0]?.paused;
  return (
    <Page
      title={lane}
      aside={
        <Group gap="xs">
          {isPaused !== undefined && lane !== "owner" && (
            <Act size="sm" does={() => (isPaused ? api.resumeLane : api.pauseLane)({ lane })}>
              {isPaused ? "Resume lane" : "Pause lane"}
            </Act>
          )}
          <Button component={Link} href={`/account?lane=${lane}`} variant="default">
            Wake target
          </Button>
        </Group>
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
              <TryAgain lane={state.name} isStalled={state.stalled && !state.paused} />
              <LaneInbox lane={state.name} />
              <Section title="Send it a handoff">
                <SendHandoff to={lane} />
              </Section>
              {state.name !== "owner" && (
                <>
                  <LaneRuns lane={state.name} />
                  <LaneSpending lane={state.name} />
                </>
              )}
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
