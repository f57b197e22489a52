import { Button, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { api } from "../data/api.js";
import { Form } from "../parts/actions.js";
import { Page, Section } from "../parts/layout.js";
import { NewKey } from "./keys.js";
import { LaneTable } from "./lane-table.js";
import { LaneTabs } from "./lane-tabs.js";
import { Pins } from "./pins.js";
import { SendHandoff } from "./send-handoff.js";

export function LanesPage(): ReactNode {
  return (
    <Page title="Lanes" aside={<LaneTabs />}>
      <Section
        title="All lanes"
        hint="A lane is one agent's inbox."
        aside={
          <Button component={Link} href="/notes" variant="default">
            Search notes and threads
          </Button>
        }
      >
        <LaneTable />
        <NewLane />
      </Section>
      <Section title="Send a handoff">
        <SendHandoff />
      </Section>
      <Pins />
    </Page>
  );
}

export function NewLane({ onMade }: { onMade?(name: string): void }): ReactNode {
  return (
    <Form
      inline
      clears
      submit="Create lane"
      does={async (field) => {
        const lane = await api.createLane({ name: field("name") });
        onMade?.(lane.name);
        return lane;
      }}
      done={({ name, key }) => <NewKey lane={name} what={`This is the key for ${name}'s agent.`} value={key} />}
    >
      <TextInput
        name="name"
        label="New lane"
        placeholder="assistant"
        autoCapitalize="none"
        required
        withAsterisk={false}
      />
    </Form>
  );
}
