import { Button, Group, Stack, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { useState } from "react";
import type { Key } from "../../src/contract/accounts.js";
import { api } from "../data/api.js";
import { Act, Form, ShownOnce } from "../parts/actions.js";
import { AddressChoice } from "../parts/address-choice.js";
import { Muted, Section } from "../parts/layout.js";
import { Paged, Rows } from "../parts/loading.js";
import { Status, Time } from "../parts/status.js";

export function Keys({ lane }: { lane: string }): ReactNode {
  const isOwners = lane === "owner";
  return (
    <Section
      title="Keys"
      hint={
        isOwners
          ? "These manage the whole account. The operator makes them."
          : "Each acts as this lane, as does an app that you have connected."
      }
    >
      <Paged list="listKeys" name="keys" input={{ lane }} empty="No keys.">
        {(keys) => (
          <Rows
            label="Keys"
            rows={keys}
            keyOf={({ id }) => id}
            columns={{
              key: ({ id }) => id,
              label: (key) => (key.addresses ? <GrantLabel grant={key} addresses={key.addresses} /> : key.label),
              status: ({ status }) => <Status>{status}</Status>,
              made: ({ created_at }) => <Time at={created_at} />,
              actions: ({ id, label, status, paused }) =>
                status !== "revoked" && (
                  <Group gap="xs">
                    <Act does={() => api.updateKey({ id, paused: !paused })}>{paused ? "Resume" : "Pause"}</Act>
                    <Act
                      confirm={`The key ${label ? `“${label}” (${id})` : id} of ${lane} stops working for good. Its subscriptions end, and its waiting mail is dropped.`}
                      does={() => api.revokeKey({ id })}
                    >
                      Revoke
                    </Act>
                  </Group>
                ),
            }}
          />
        )}
      </Paged>
      {!isOwners && (
        <Form
          inline
          clears
          submit="Make key"
          does={(field) => api.createKey({ lane, label: field("label").trim() || null })}
          done={({ key, id }) => (
            <NewKey what={`This is the new key for ${lane}, ${id}.`} lane={lane} id={id} value={key} />
          )}
        >
          <TextInput name="label" label="Label of a new key" placeholder="laptop" />
        </Form>
      )}
    </Section>
  );
}

/** Without an id, it is the key that the lane was made with. */
export function NewKey({
  what,
  lane,
  id,
  value,
}: {
  what: string;
  lane: string;
  id?: string;
  value: string;
}): ReactNode {
  async function isInUse(): Promise<boolean> {
    const { data } = await api.listKeys({ lane, limit: 200 });
    return (id ? data.find((key) => key.id === id) : data[0])?.status !== "revoked";
  }
  return <ShownOnce what={what} value={value} of={id ?? `first key of ${lane}`} isInUse={isInUse} />;
}

function GrantLabel({ grant: { id, lane, label, status }, addresses }: { grant: Key; addresses: string[] }): ReactNode {
  // Only the ticks that were changed, so that a save keeps what was changed elsewhere meanwhile.
  const [ticks, setTicks] = useState<Record<string, boolean>>();
  const withTicks = (saved: string[]): string[] =>
    [...new Set([...saved, ...Object.keys(ticks ?? {})])].filter((address) => ticks?.[address] ?? true);
  function tick(chosen: string[]): void {
    const shown = withTicks(addresses);
    const changed = [...shown, ...chosen].filter((address) => shown.includes(address) !== chosen.includes(address));
    setTicks({ ...ticks, ...Object.fromEntries(changed.map((address) => [address, chosen.includes(address)])) });
  }
  async function save(): Promise<void> {
    const newest = (await api.listKeys({ lane, limit: 200 })).data.find((key) => key.id === id)?.addresses;
    await api.updateKey({ id, addresses: withTicks(newest ?? addresses) });
    setTicks(undefined);
  }
  return (
    <Stack gap={6} align="start">
      <span className="written">Connected app: {label}</span>
      {ticks ? (
        <>
          <AddressChoice lane={lane} value={withTicks(addresses)} onChange={tick} />
          <Act does={save}>Save addresses</Act>
        </>
      ) : (
        <>
          <Muted>{addresses.join(", ") || "No addresses"}</Muted>
          {status !== "revoked" && (
            <Button size="xs" variant="default" onClick={() => setTicks({})}>
              Change addresses
            </Button>
          )}
        </>
      )}
    </Stack>
  );
}
