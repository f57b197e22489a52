import { Group, NativeSelect, SimpleGrid, TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Address } from "../../src/contract/addresses.js";
import { api } from "../data/api.js";
import { useUrlValue } from "../data/hooks.js";
import { Act, type Fields, Form } from "../parts/actions.js";
import { LaneSelect } from "../parts/lane-select.js";
import { Page, Section, To } from "../parts/layout.js";
import { Paged, Rows } from "../parts/loading.js";
import { Scope } from "../parts/scope.js";
import { Callout, Time } from "../parts/status.js";
import { AddressLists } from "./address-lists.js";
import { MailTabs } from "./mail-tabs.js";
import { ClearSuppression } from "./sending.js";

const INBOUND = {
  known: "Known, proven senders; hold the rest",
  expected: "Known senders, and expected domains",
  anyone: "Anyone",
};
const OUTBOUND = {
  known: "Known recipients; ask about the rest",
  replies: "Known recipients, and replies",
  ask: "Nobody; always ask",
  anyone: "Anyone",
};

const options = (labels: object): { value: string; label: string }[] =>
  Object.entries(labels).map(([value, label]) => ({ value, label }));

export function AddressesPage(): ReactNode {
  const [suppressed] = useUrlValue("suppressed");
  return (
    <Page title="Mail" aside={<MailTabs />}>
      {suppressed ? <Suppressions address={suppressed} /> : <Addresses />}
    </Page>
  );
}

function Addresses(): ReactNode {
  return (
    <>
      <Section
        title="New address"
        hint="Mail wakes a lane through a Wakelane webhook, a runner, a preset, MCP Events or a subscription. A generic webhook carries handoffs only."
      >
        <Form
          inline
          clears
          submit="Claim address"
          does={(field) => api.claimAddress({ local: field("local"), lane: field("lane") })}
        >
          <TextInput
            name="local"
            label="Name before the @"
            placeholder="desk"
            autoCapitalize="none"
            required
            withAsterisk={false}
          />
          <LaneSelect name="lane" label="Lane" />
        </Form>
      </Section>
      <Paged list="listAddresses" input={{ limit: 10 }} empty="No lane has an address yet.">
        {(addresses) =>
          addresses.map((address) => (
            <Scope key={address.id} name={address.id}>
              <Policies address={address} />
            </Scope>
          ))
        }
      </Paged>
      <Suppressions />
    </>
  );
}

/** With `address`, only that one. */
function Suppressions({ address }: { address?: string }): ReactNode {
  return (
    <Section
      title="Suppressed recipients"
      hint="They bounced for good, and get no mail until you clear them."
      aside={address && <To href="/mail/addresses">Show all</To>}
    >
      <Paged
        list="listSuppressions"
        name="suppressed"
        input={{ address }}
        empty={address ? `${address} is not suppressed.` : "None."}
      >
        {(suppressions) => (
          <Rows
            label="Suppressed recipients"
            rows={suppressions}
            keyOf={({ address }) => address}
            columns={{
              address: ({ address }) => address,
              reason: ({ reason }) => reason,
              since: ({ created_at }) => <Time at={created_at} />,
              action: ({ address }) => <ClearSuppression address={address} />,
            }}
          />
        )}
      </Paged>
    </Section>
  );
}

function Policies({ address }: { address: Address }): ReactNode {
  const saved = { name: address.name ?? "", inbound: address.inbound, outbound: address.outbound };
  function save(field: Fields): Promise<unknown> {
    // Only what was edited here, so that a change from elsewhere is not undone.
    const edited = Object.entries(saved).flatMap(([name, value]) =>
      field(name) === value ? [] : [[name, field(name)]],
    );
    return api.updateAddress({ id: address.id, ...Object.fromEntries(edited) });
  }
  return (
    <Section
      title={address.address}
      hint={
        <>
          Of the lane <To href={`/lanes/${address.lane}`}>{address.lane}</To>
        </>
      }
    >
      <Form submit="Save" saved={saved} does={save} done={() => <Callout tone="good">Saved.</Callout>}>
        <SimpleGrid cols={{ base: 1, sm: 3 }} verticalSpacing="sm">
          <TextInput name="name" label="Name that recipients see" defaultValue={saved.name} />
          <NativeSelect name="inbound" label="Receives from" data={options(INBOUND)} defaultValue={saved.inbound} />
          <NativeSelect name="outbound" label="Sends to" data={options(OUTBOUND)} defaultValue={saved.outbound} />
        </SimpleGrid>
      </Form>
      <AddressLists address={address} />
      <Leaving key={address.lane} address={address} />
    </Section>
  );
}

function Leaving({ address: { id, address, lane } }: { address: Address }): ReactNode {
  const [to, setTo] = useState(lane);
  const whatEnds =
    "Its mail that is set for later fails and is never sent, its drafts that wait for you are rejected, its subscriptions end, and connected apps lose it.";
  return (
    <Group align="end" gap="xs">
      <LaneSelect label="Belongs to" value={to} onChange={setTo} />
      {to && to !== lane && (
        <Act
          size="sm"
          confirm={`${address} and all its mail go to ${to}, which is woken for the open mail. ${lane} can no longer read any of it. ${whatEnds}`}
          does={() => api.updateAddress({ id, lane: to })}
        >
          Move address
        </Act>
      )}
      <Act
        size="sm"
        ml="auto"
        confirm={`Mail to ${address} is refused from now on, and none is sent from it. ${whatEnds} Its mail is kept, and only you can claim it again.`}
        does={() => api.giveUpAddress({ id })}
      >
        Give up address
      </Act>
    </Group>
  );
}
