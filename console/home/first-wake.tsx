import { Box, Button, Code, Stack, Text, Timeline } from "@mantine/core";
import { Check } from "lucide-react";
import type { ReactNode } from "react";
import type { LaneState } from "../../src/contract/overview.js";
import type { WakeAttempt } from "../../src/contract/wake.js";
import { WakeTargetForm } from "../account/wake-target-form.js";
import { api } from "../data/api.js";
import { useDraft } from "../data/drafts.js";
import { useApi } from "../data/hooks.js";
import { NewLane } from "../lanes/lanes-page.js";
import { Act } from "../parts/actions.js";
import { LaneSelect } from "../parts/lane-select.js";
import { Muted, Section } from "../parts/layout.js";
import { Callout, Time } from "../parts/status.js";

const REFRESH_MS = 2000;

/** Leads an empty account to its first wake. In a tab where one of its steps was taken, it stays until it is hidden. */
export function FirstWake(): ReactNode {
  const lanes = useApi("listLaneStates", { limit: 3 }).data?.data;
  const agents = lanes?.slice(1) ?? [];
  const [isHidden, setHidden] = useDraft("first wake is hidden", false);
  const [chosen, choose] = useDraft("first wake's lane", "");
  const [first] = agents;
  const isNotSetUp = agents.length <= 1 && !first?.wake_kind && !first?.last_wake && !first?.runner;
  // An agent that pulls its work needs no more than its lane.
  const refreshMs = isNotSetUp && !isHidden ? undefined : false;
  const notes = useApi("listNotes", { limit: 1 }, refreshMs).data?.data;
  const mail = useApi("listDeliveries", { limit: 1 }, refreshMs).data?.data;
  const isNew = isNotSetUp && notes?.length === 0 && mail?.length === 0;
  if (isHidden || !lanes || !(isNew || chosen)) return null;
  const name = agents.length > 1 ? chosen : (first?.name ?? "");
  return (
    <Section
      title="Your first wake"
      hint="Three steps, from an empty account to a signed call."
      aside={
        <Button size="xs" variant="default" onClick={() => setHidden(true)}>
          Hide this guide
        </Button>
      }
    >
      <div onSubmit={() => choose(name)}>
        <Steps name={name} hasChoice={agents.length > 1} choose={choose} />
      </div>
    </Section>
  );
}

function Steps({
  name,
  hasChoice,
  choose,
}: {
  name: string;
  hasChoice: boolean;
  choose(name: string): void;
}): ReactNode {
  // Until there is a lane, the owner's own stands in, and what is read of it is not used.
  const asked = name || "owner";
  const lane = useApi("listLaneStates", { name: asked }, REFRESH_MS).data?.data.find((each) => each.name === name);
  const log = useApi("listWakes", { lane: asked, limit: 25 }, REFRESH_MS).data?.data ?? [];
  // The lane may have other work, of which the guide says nothing.
  const [sent, setSent] = useDraft<string[]>(`first wake's handoffs to ${name}`, []);
  const wakes = log.filter(({ handoff_ids }) => handoff_ids.some((id) => sent.includes(id)));
  const stepsDone = [name, lane?.wake_kind, wakes.some(isDelivered)].filter(Boolean).length;
  const bullet = (step: number): ReactNode =>
    stepsDone >= step ? <Check size={14} aria-label="Done" /> : <Text size="xs">{step}</Text>;
  return (
    <Timeline active={stepsDone - 1} bulletSize={24} lineWidth={2}>
      <Timeline.Item title="Make a lane for your agent" bullet={bullet(1)}>
        <Stack gap="sm">
          <NewLane onMade={choose} />
          {hasChoice && <LaneSelect label="Lane to set up" agentsOnly value={name} onChange={choose} />}
        </Stack>
      </Timeline.Item>
      <Timeline.Item title={`Say where ${name || "it"} is woken`} bullet={bullet(2)}>
        <Muted>
          No endpoint yet? Run <Code>npx wakelane listen</Code>, start the server with{" "}
          <Code>WAKELANE_ALLOW_TARGETS=127.0.0.1</Code>, and use <Code>http://127.0.0.1:8471</Code>.
        </Muted>
        {name && (
          <Box mt="xs">
            <WakeTargetForm lane={name} />
          </Box>
        )}
      </Timeline.Item>
      <Timeline.Item title={`Hand ${name || "it"} some work`} bullet={bullet(3)}>
        {lane?.wake_kind && (
          <FirstHandoff lane={lane} wakes={wakes} newest={sent.at(-1)} onSent={(id) => setSent([...sent, id])} />
        )}
      </Timeline.Item>
    </Timeline>
  );
}

function isDelivered({ outcome }: WakeAttempt): boolean {
  return outcome === "delivered";
}

interface FirstHandoffProps {
  lane: LaneState;
  /** Those for the guide's own handoffs. */
  wakes: WakeAttempt[];
  newest: string | undefined;
  onSent(id: string): void;
}

function FirstHandoff({ lane: { name, quiet_until }, wakes, newest, onSent }: FirstHandoffProps): ReactNode {
  const open = useApi("listHandoffs", { lane: name, limit: 200 }, REFRESH_MS).data?.data ?? [];
  const last = wakes.find(isDelivered) ?? wakes[0];
  const isWoken = last?.outcome === "delivered";
  const isUntried = open.some(({ id }) => id === newest && !wakes.some(({ handoff_ids }) => handoff_ids.includes(id)));
  const isHeld = !isWoken && isUntried && quiet_until;
  return (
    <Stack gap="xs" mt="xs" align="start">
      {!isWoken && !isHeld && (
        <Act
          variant="filled"
          size="sm"
          does={() => api.sendHandoff({ to: name, summary: "Say hello" }).then(({ id }) => onSent(id))}
        >
          Send a handoff
        </Act>
      )}
      {last && !isHeld && (
        <Callout tone={isWoken ? "good" : "bad"}>
          {isWoken ? `${name} was woken, and answered in ${last.duration_ms} ms.` : last.error}
        </Callout>
      )}
      {isHeld && (
        <Callout tone="wait">
          The handoff has landed. The quiet period holds its wake until <Time at={quiet_until} />.
        </Callout>
      )}
    </Stack>
  );
}
