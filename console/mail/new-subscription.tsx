import { Checkbox, NativeSelect, SimpleGrid, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { MAIL_EVENTS } from "../../src/contract/mail-fields.js";
import { api } from "../data/api.js";
import { useApi } from "../data/hooks.js";
import { NEEDED } from "../mailboxes/login.js";
import { type Fields, Form, ShownOnce } from "../parts/actions.js";
import { Section } from "../parts/layout.js";

export interface NewSecret {
  signing_id: string | null;
  id: string;
  url: string;
  secret: string;
  /** The subscription was there before, with another secret. */
  replaces: boolean;
}

export function NewSubscription(): ReactNode {
  async function subscribe(field: Fields): Promise<NewSecret> {
    const events = MAIL_EVENTS.filter((type) => field(type));
    if (events.length === 0) throw new Error("Tick at least one event.");
    const before = await api.listSubscriptions({ address: field("address"), limit: 200 });
    const made = await api.createSubscription({
      address: field("address"),
      url: field("url"),
      // Left out, it also covers the types that are yet to be added.
      events: events.length < MAIL_EVENTS.length ? events : undefined,
      secret: field("secret").trim() || undefined,
    });
    return { ...made, replaces: before.data.some(({ id }) => id === made.id) };
  }
  return (
    <Section
      title="New subscription"
      hint="The URL is called at once, and must echo the challenge that it is sent. It may then get events for earlier work that is still open and unread, if nothing else is waking the lane for it."
    >
      <Form clears submit="Subscribe" does={subscribe} done={(made) => <Secret of={made} />}>
        <SimpleGrid cols={{ base: 1, sm: 2 }} verticalSpacing="sm">
          <AddressField />
          <TextInput name="url" label="URL" placeholder="https://example.com/events" inputMode="url" {...NEEDED} />
        </SimpleGrid>
        <TextInput
          name="secret"
          label="Secret (optional)"
          description="Give one if the receiver checks the challenge's signature. Otherwise one is made."
          placeholder="whsec_…"
          autoComplete="off"
          autoCapitalize="none"
        />
        <details>
          <summary>Choose events</summary>
          <SimpleGrid cols={{ base: 1, sm: 3 }} verticalSpacing="xs" mt="xs">
            {MAIL_EVENTS.map((type) => (
              <Checkbox key={type} name={type} label={type} defaultChecked />
            ))}
          </SimpleGrid>
        </details>
      </Form>
    </Section>
  );
}

export function Secret({ of: { id, url, secret, signing_id, replaces } }: { of: NewSecret }): ReactNode {
  const earlier = replaces
    ? " It is the same subscription as before, and its earlier secret also signs for 24 hours."
    : "";
  return (
    <ShownOnce
      what={`This secret signs the calls to ${url}, as Standard Webhooks.${earlier}`}
      value={secret}
      of={id}
      isInUse={async () => (await api.getSubscription({ id })).signing_id === signing_id}
    />
  );
}

/** With more addresses than a menu can hold, it is typed. */
function AddressField(): ReactNode {
  const { data } = useApi("listAddresses", { limit: 200 });
  if (data?.next_cursor) return <TextInput name="address" label="Address" {...NEEDED} />;
  const addresses = data?.data.map(({ address }) => address) ?? [];
  return (
    <NativeSelect
      name="address"
      label="Address"
      data={[{ value: "", label: "Choose an address" }, ...addresses]}
      {...NEEDED}
    />
  );
}
