import { Group, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useState } from "react";
import { api, decideConsent, readConsent } from "./data/api.js";
import { Act, Form } from "./parts/actions.js";
import { AddressChoice } from "./parts/address-choice.js";
import { LaneSelect } from "./parts/lane-select.js";
import { Facts, Muted, Page, Section } from "./parts/layout.js";
import { Loaded } from "./parts/loading.js";
import { Callout } from "./parts/status.js";

/** An app asks, by OAuth, to act as one of the lanes. */
export function ConsentPage({ id }: { id: string }): ReactNode {
  const asked = useQuery({ queryKey: ["consent", id], queryFn: () => readConsent(id), staleTime: "static" });
  return (
    <Page title="Connect an app">
      <Loaded query={asked}>
        {({ name, published_by, redirect_uri }) => (
          <Section
            title={`“${name}” asks to act as one of your agents`}
            hint="Allow it only if you began this yourself, just now."
          >
            <Facts
              of={{
                "Sends you back to": <b>{new URL(redirect_uri).host || redirect_uri}</b>,
                "In full": redirect_uri,
                "Its name": published_by ? `Published by ${published_by}` : "Its own claim. Go by where it sends you.",
              }}
            />
            <Choice id={id} />
          </Section>
        )}
      </Loaded>
    </Page>
  );
}

function Choice({ id }: { id: string }): ReactNode {
  const [lane, setLane] = useState("");
  const [newName, setNewName] = useState("");
  const [addresses, setAddresses] = useState<string[]>([]);
  const [decided, setDecided] = useState<string>();
  async function decide(as: string | null): Promise<void> {
    const { go_to } = await decideConsent({ id, lane: as, addresses });
    setDecided(as ? `You allowed it to act as ${as}.` : "You denied it.");
    location.assign(go_to);
  }
  function choose(name: string): void {
    setLane(name);
    setNewName("");
    setAddresses([]);
  }
  /** A new name and a chosen lane exclude each other, so Allow cannot go to a lane that was not meant. */
  function type(name: string): void {
    if (name) choose("");
    setNewName(name);
  }
  // This page stays while the app is slow to answer, and for good if the app has a URL scheme of its own.
  if (decided) return <Callout tone="good">{decided} Go on in the app.</Callout>;
  return (
    <>
      <LaneSelect label="Lane" agentsOnly value={lane} onChange={choose} />
      <Form
        inline
        submit="Make lane"
        quiet
        does={async (field) => choose((await api.createLane({ name: field("name") })).name)}
      >
        <TextInput
          name="name"
          aria-label="Name of a new one"
          placeholder="Or name a new one"
          autoCapitalize="none"
          value={newName}
          onChange={(event) => type(event.currentTarget.value)}
          required
        />
      </Form>
      {newName && <Muted>Make the lane first, and then allow the app to act as it.</Muted>}
      {lane && <AddressChoice lane={lane} value={addresses} onChange={setAddresses} />}
      <Muted>
        It can read and answer the lane's handoffs, hand work to other lanes, claim new addresses, and read and send
        mail at those and at the ones that you tick. It never gets your own rights. Pause or revoke it among the lane's
        keys.
      </Muted>
      <Callout tone="wait">
        Being woken also depends on the host: it must support MCP Events, subscribe to them, and run the agent when one
        arrives.
      </Callout>
      <Group gap="xs">
        <Act size="sm" variant="filled" disabled={!lane} does={() => decide(lane)}>
          {lane ? `Allow as ${lane}` : "Allow"}
        </Act>
        <Act size="sm" does={() => decide(null)}>
          Deny
        </Act>
      </Group>
    </>
  );
}
