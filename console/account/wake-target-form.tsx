import { Checkbox, NativeSelect, SimpleGrid, Stack, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { WakeTarget } from "../../src/api/wake.js";
import { api } from "../data/api.js";
import { Act, Form, ShownOnce } from "../parts/actions.js";
import { Loaded } from "../parts/loading.js";
import { Callout, Time } from "../parts/status.js";

/** `laneField` stays in place while another lane's target loads, so that it keeps the focus. */
export function WakeTargetForm({ lane, laneField }: { lane: string; laneField?: ReactNode }): ReactNode {
  const target = useQuery({
    queryKey: ["wake target", lane],
    queryFn: async () =>
      (await api.listLaneStates({ name: lane })).data[0]?.wake_kind ? api.getWakeTarget({ lane }) : null,
    gcTime: 0,
  });
  return (
    <Stack gap="sm" mt={laneField ? 0 : "xs"}>
      {laneField}
      <Loaded query={target}>{(saved) => <Fields key={lane} lane={lane} saved={saved} />}</Loaded>
    </Stack>
  );
}

function Fields({ lane, saved }: { lane: string; saved: WakeTarget | null }): ReactNode {
  const [isUnsigned, setUnsigned] = useState(saved?.signed === false);
  const [secret, setSecret] = useState("");
  const [outcome, setOutcome] = useState<ReactNode>();
  const showSecret = (value: string): void =>
    setOutcome(<ShownOnce what="This is the secret for your endpoint." value={value} />);

  async function save(field: (name: string) => string): Promise<void> {
    const target = await api.setWakeTarget({
      lane,
      kind: "webhook",
      url: field("url"),
      secret: isUnsigned ? null : secret.trim(),
      quiet_seconds: Number(field("quiet")),
    });
    if (target.secret && !secret) showSecret(target.secret);
    else setOutcome(<Callout tone="good">The wake target is saved.</Callout>);
    setSecret("");
  }
  const [test, setTest] = useState<ReactNode>();
  async function sendTest(): Promise<void> {
    const { error, http_status, duration_ms } = await api.testWakeTarget({ lane });
    setTest(
      <Callout tone={error ? "bad" : "good"}>
        {error ?? `The test was delivered: ${http_status} in ${duration_ms} ms.`}
      </Callout>,
    );
  }

  const more = saved && (
    <>
      <Act size="sm" does={sendTest}>
        Send a test
      </Act>
      {saved.signed && (
        <Act
          size="sm"
          confirm="Your endpoint must get the new secret. Only the Standard Webhooks signature keeps the old one, for 24 hours."
          does={async () => showSecret((await api.rotateWakeSecret({ lane })).secret)}
        >
          Rotate secret
        </Act>
      )}
      <Act
        size="sm"
        confirm={`${lane} will no longer be woken. Its handoffs wait in its inbox.`}
        does={() => api.deleteWakeTarget({ lane }).then(() => setOutcome(undefined))}
      >
        Remove target
      </Act>
    </>
  );
  return (
    <>
      <Form submit="Save wake target" does={save} beside={more}>
        <SimpleGrid cols={{ base: 1, sm: 2 }} verticalSpacing="sm">
          <NativeSelect name="kind" label="Kind" data={[{ value: "webhook", label: "Generic webhook" }]} />
          <TextInput
            name="url"
            label="Wake URL"
            inputMode="url"
            placeholder="https://agent.example.com/wake"
            defaultValue={saved?.url}
            required
            withAsterisk={false}
          />
          <TextInput
            label="Secret"
            description={
              saved?.signed
                ? "Leave it empty to keep the present one."
                : "Leave it empty, and one is made and shown once."
            }
            autoComplete="off"
            disabled={isUnsigned}
            value={secret}
            onChange={(event) => setSecret(event.currentTarget.value)}
          />
          <TextInput
            name="quiet"
            type="number"
            min={0}
            label="Quiet period"
            description="Seconds in which further handoffs gather for one call."
            defaultValue={saved?.quiet_seconds ?? 120}
            required
            withAsterisk={false}
          />
        </SimpleGrid>
        <Checkbox
          label="Send unsigned"
          checked={isUnsigned}
          onChange={(event) => setUnsigned(event.currentTarget.checked)}
        />
      </Form>
      {outcome}
      {test}
      {saved?.failing_since && (
        <Callout tone="bad">
          Calls to this target have been failing since <Time at={saved.failing_since} />. Saving it again wakes what was
          missed.
        </Callout>
      )}
    </>
  );
}
