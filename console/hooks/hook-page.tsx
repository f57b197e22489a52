import { Anchor, Checkbox, Code, Group, NativeSelect, PasswordInput, Stack } from "@mantine/core";
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import type { Hook, HookCall } from "../../src/contract/hooks.js";
import { readConditions, writeConditions } from "../../src/contract/typed-conditions.js";
import { api, fileUrl } from "../data/api.js";
import { useApi, useUrlValue } from "../data/hooks.js";
import { LaneTabs } from "../lanes/lane-tabs.js";
import { Act, type Fields, Form } from "../parts/actions.js";
import { Facts, Page, Section, To } from "../parts/layout.js";
import { Loaded, Paged, Rows } from "../parts/loading.js";
import { endSecretOf } from "../parts/shown-once.js";
import { Callout, Status, Time } from "../parts/status.js";
import { HookFields } from "./hook-fields.js";
import { HookSecret } from "./hook-secret.js";
import { SENDERS } from "./senders.js";

export function HookPage({ id }: { id: string }): ReactNode {
  const query = useApi("getHook", { id });
  return (
    <Page title={query.data ? `Hook ${query.data.name}` : "Hook"}>
      <LaneTabs />
      <Loaded query={query}>
        {(hook) => (
          <Stack gap="lg" key={hook.id}>
            <Overview hook={hook} />
            <Calls id={hook.id} />
            <Section title="Settings">
              <Form
                submit="Save hook"
                saved={{
                  name: hook.name,
                  lane: hook.lane,
                  when: writeConditions(hook.when).join("\n"),
                  instructions: hook.instructions,
                }}
                does={(field) => save(hook, field)}
                done={() => <Callout tone="good">Saved.</Callout>}
              >
                <HookFields hook={hook} />
              </Form>
            </Section>
            <Secret hook={hook} />
          </Stack>
        )}
      </Loaded>
    </Page>
  );
}

async function save({ id }: Hook, field: Fields): Promise<Hook> {
  const when = readConditions(field("when").split("\n"));
  return api.updateHook({ id, name: field("name"), lane: field("lane"), when, instructions: field("instructions") });
}

function Overview({ hook: { id, name, url, lane, kind, held, needs_secret } }: { hook: Hook }): ReactNode {
  const [, navigate] = useLocation();
  return (
    <Section title="Address" hint="Behind a tunnel, use the tunnel's host with the same path.">
      <Stack gap="sm">
        {needs_secret && <Callout tone="wait">It refuses every call until you save the sender's secret below.</Callout>}
        <Facts
          of={{
            URL: <Code className="select-whole">{url}</Code>,
            Sender: SENDERS[kind].name,
            Wakes: <To href={`/lanes/${lane}`}>{lane}</To>,
            "Held calls": held,
          }}
        />
        <Group gap="xs">
          {held > 0 && (
            <Act confirm={`The held calls of ${name} will wake nobody.`} does={() => api.dropHeldCalls({ id })}>
              Drop held calls
            </Act>
          )}
          <Act
            confirm={`The URL of ${name} stops working for good. Its log and its held calls are deleted, and its handoffs stay.`}
            does={() => api.deleteHook({ id }).then(() => navigate("/webhooks"))}
          >
            Delete hook
          </Act>
        </Group>
      </Stack>
    </Section>
  );
}

function Calls({ id }: { id: string }): ReactNode {
  const [status, setStatus] = useUrlValue("status");
  const choices = [{ value: "", label: "All calls" }, "delivered", "held", "filtered", "refused"];
  return (
    <Section
      title="Calls"
      hint="A replay hands the call to the lane now, whatever the filter says."
      aside={
        <NativeSelect
          aria-label="Status"
          data={choices}
          value={status ?? ""}
          onChange={(event) => setStatus(event.currentTarget.value)}
        />
      }
    >
      <Paged list="listHookCalls" name="calls" input={{ id, status: status as HookCall["status"] }} empty="No calls.">
        {(calls) => (
          <Rows
            label="Calls"
            rows={calls}
            keyOf={(call) => call.id}
            columns={{
              time: ({ at }) => <Time at={at} />,
              status: (call) => <Status>{call.status}</Status>,
              event: ({ event }) => event && <span className="written">{event}</span>,
              reason: ({ reason }) => reason && <span className="written">{reason}</span>,
              actions: (call) =>
                call.file_id && (
                  <Group gap="xs">
                    <Anchor href={fileUrl(call.file_id)} download inherit underline="always">
                      Payload
                    </Anchor>
                    <Act does={() => api.replayHookCall({ id, call_id: call.id })}>Replay</Act>
                  </Group>
                ),
            }}
          />
        )}
      </Paged>
    </Section>
  );
}

function Secret({ hook: { id, name, kind } }: { hook: Hook }): ReactNode {
  const sendersWord = SENDERS[kind].secret;
  async function replace(field: Fields): Promise<Hook & { secret?: string | undefined }> {
    const secret = field("secret").trim();
    const hook = await api.updateHook({
      id,
      secret: secret || null,
      new_secret: !secret,
      keep_old_secret: field("keep") !== "",
    });
    endSecretOf(id);
    return hook;
  }
  return (
    <Section title="Secret" hint="The present one cannot be shown.">
      <Form
        clears
        quiet
        submit="Replace secret"
        does={replace}
        done={({ secret, ...hook }) =>
          secret ? (
            <HookSecret hook={hook} what={`This is the new secret of the hook ${name}.`} value={secret} />
          ) : (
            <Callout tone="good">The secret is saved.</Callout>
          )
        }
      >
        <PasswordInput
          name="secret"
          label="New secret"
          description={
            sendersWord
              ? `Paste the ${sendersWord} that ${SENDERS[kind].name} shows.`
              : "Leave it empty to have one made."
          }
          required={sendersWord !== undefined}
          withAsterisk={false}
          autoComplete="new-password"
        />
        <Checkbox name="keep" label="Let the old secret work for another day" />
      </Form>
    </Section>
  );
}
