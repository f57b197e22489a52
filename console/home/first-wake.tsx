import { Code, Text, Timeline } from "@mantine/core";
import { Check } from "lucide-react";
import type { ReactNode } from "react";
import { useState } from "react";
import { WakeTargetForm } from "../account/wake-target-form.js";
import { api } from "../data/api.js";
import { useApi } from "../data/hooks.js";
import { NewLane } from "../lanes/lanes-page.js";
import { Act } from "../parts/actions.js";
import { Muted, Section } from "../parts/layout.js";
import { Callout } from "../parts/status.js";

/** Leads an empty account to its first wake. Once begun it stays for the visit, with the key and secret that it showed. */
export function FirstWake(): ReactNode {
  const lanes = useApi("listLaneStates", { limit: 3 }, 2000).data?.data;
  const [isBegun, setBegun] = useState(false);
  const lane = lanes?.[1];
  const isNew = lanes !== undefined && lanes.length <= 2 && !lane?.wake_kind && !lane?.last_wake;
  if (isNew && !isBegun) setBegun(true);
  if (!isBegun) return null;

  const isWoken = lane?.last_wake?.outcome === "delivered";
  const stepsDone = [lane, lane?.wake_kind, isWoken].filter(Boolean).length;
  const bullet = (step: number): ReactNode =>
    stepsDone >= step ? <Check size={14} aria-label="Done" /> : <Text size="xs">{step}</Text>;
  return (
    <Section title="Your first wake" hint="Three steps, from an empty account to a signed call.">
      <Timeline active={stepsDone - 1} bulletSize={24} lineWidth={2}>
        <Timeline.Item title="Make a lane for your agent" bullet={bullet(1)}>
          <NewLane />
        </Timeline.Item>
        <Timeline.Item title="Say where it is woken" bullet={bullet(2)}>
          <Muted>
            No endpoint yet? Run <Code>npx wakelane listen</Code>, start the server with{" "}
            <Code>WAKELANE_ALLOW_TARGETS=127.0.0.1</Code>, and use <Code>http://127.0.0.1:8471</Code>.
          </Muted>
          {lane && <WakeTargetForm lane={lane.name} />}
        </Timeline.Item>
        <Timeline.Item title="Hand it some work" bullet={bullet(3)}>
          {lane?.wake_kind && !isWoken && (
            <Act
              variant="filled"
              size="sm"
              my="xs"
              does={() => api.sendHandoff({ to: lane.name, summary: "Say hello" })}
            >
              Send a handoff
            </Act>
          )}
          {lane?.last_wake && (
            <Callout tone={isWoken ? "good" : "bad"}>
              {isWoken
                ? `${lane.name} was woken, and answered in ${lane.last_wake.duration_ms} ms.`
                : lane.last_wake.error}
            </Callout>
          )}
        </Timeline.Item>
      </Timeline>
    </Section>
  );
}
