import { Code, NativeSelect, PasswordInput, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Hook, HookKind } from "../../src/contract/hooks.js";
import { readConditions } from "../../src/contract/typed-conditions.js";
import { api } from "../data/api.js";
import { LaneTabs } from "../lanes/lane-tabs.js";
import { type Fields, Form } from "../parts/actions.js";
import { Page, Section, To } from "../parts/layout.js";
import { Paged, Rows } from "../parts/loading.js";
import { Time } from "../parts/status.js";
import { HookFields } from "./hook-fields.js";
import { HookSecret } from "./hook-secret.js";
import { SENDERS } from "./senders.js";

export { HookPage } from "./hook-page.js";

export function HooksPage(): ReactNode {
  return (
    <Page title="Hooks">
      <LaneTabs />
      <Section title="All hooks" hint="A hook is a URL at which another service wakes a lane.">
        <Paged list="listHooks" name="hooks" input={{}} empty="No hooks yet.">
          {(hooks) => (
            <Rows
              label="Hooks"
              rows={hooks}
              keyOf={({ id }) => id}
              columns={{
                name: ({ id, name }) => <To href={`/webhooks/${id}`}>{name}</To>,
                lane: ({ lane }) => lane,
                sender: ({ kind, needs_secret }) => `${SENDERS[kind].name}${needs_secret ? ", needs its secret" : ""}`,
                held: ({ held }) => held || null,
                "last call": ({ last_call_at }) => <Time at={last_call_at} />,
              }}
            />
          )}
        </Paged>
      </Section>
      <Section title="Add a hook">
        <Form clears submit="Add hook" does={addHook} done={(added) => <Added {...added} />}>
          <NativeSelect
            name="kind"
            label="Sender"
            data={Object.entries(SENDERS).map(([value, { name }]) => ({ value, label: name }))}
          />
          <HookFields />
          <PasswordInput
            name="secret"
            label="Secret"
            description="Leave it empty to have one made, or if the sender shows its own only after it has the URL."
            autoComplete="new-password"
          />
        </Form>
      </Section>
    </Page>
  );
}

async function addHook(field: Fields): Promise<{ hook: Hook; madeSecret?: string }> {
  const given = field("secret").trim();
  const { secret, ...hook } = await api.createHook({
    name: field("name"),
    lane: field("lane"),
    kind: field("kind") as HookKind,
    when: readConditions(field("when").split("\n")),
    instructions: field("instructions"),
    secret: given || null,
  });
  return { hook, madeSecret: given || hook.needs_secret ? undefined : secret };
}

function Added({ hook, madeSecret }: { hook: Hook; madeSecret?: string }): ReactNode {
  return (
    <Stack gap="xs">
      <Text size="sm" role="status">
        Give the sender this URL: <Code className="select-whole">{hook.url}</Code> Behind a tunnel, use the tunnel's
        host with the same path.
      </Text>
      {madeSecret && (
        <HookSecret hook={hook} what={`This is the secret of the hook ${hook.name}.`} value={madeSecret} />
      )}
      {hook.needs_secret && (
        <Text size="sm">
          The sender then shows a secret. <To href={`/webhooks/${hook.id}`}>Save it on the hook's page</To>.
        </Text>
      )}
    </Stack>
  );
}
