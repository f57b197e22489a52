import { Checkbox, NativeSelect, SimpleGrid, Stack, Textarea, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Output } from "../../src/contract/operations.js";
import type { WakeKind, WakeTarget } from "../../src/contract/wake.js";
import { api, queryClient } from "../data/api.js";
import { useApi } from "../data/hooks.js";
import { type Fields, Form } from "../parts/actions.js";
import { Muted } from "../parts/layout.js";
import { Loaded } from "../parts/loading.js";
import { useOutcome } from "../parts/outcome.js";
import { Scope } from "../parts/scope.js";
import { Callout, Time } from "../parts/status.js";
import { endReplacedSecrets, NewSecrets, type Secrets, TargetActions } from "./target-actions.js";

const SECRET_HINTS = {
  shared: "Leave it empty, and one is made and shown once.",
  token: "The token that the host gave you.",
  optional_token: "An access token, if the topic needs one.",
};

const keyOfTarget = (lane: string): string[] => ["wake target", lane];

export function WakeTargetForm({ lane }: { lane: string }): ReactNode {
  const target = useQuery({
    queryKey: keyOfTarget(lane),
    queryFn: async () =>
      (await api.listLaneStates({ name: lane })).data[0]?.wake_kind ? api.getWakeTarget({ lane }) : null,
    gcTime: 0,
    refetchInterval: 5000,
  });
  const kinds = useApi("listWakeKinds", {}, false);
  return (
    <Stack gap="sm">
      <Scope key={lane} name={lane}>
        <Loaded query={kinds}>
          {({ data }) => <Loaded query={target}>{(saved) => <Editor lane={lane} saved={saved} kinds={data} />}</Loaded>}
        </Loaded>
      </Scope>
    </Stack>
  );
}

interface EditorProps {
  lane: string;
  saved: WakeTarget | null;
  kinds: Output<"listWakeKinds">["data"];
}

function Editor({ lane, saved, kinds }: EditorProps): ReactNode {
  const values = {
    kind: saved?.kind ?? "webhook",
    url: saved?.url ?? "",
    quiet_seconds: saved?.quiet_seconds ?? 120,
    ...(!kinds.find(({ kind }) => kind === saved?.kind)?.is_preset && { unsigned: saved?.signed === false }),
  };
  const [kind, setKind] = useState(values.kind);
  const [url, setUrl] = useState(values.url);
  const [isUnsigned, setUnsigned] = useState(values.unsigned ?? false);
  const [secret, setSecret] = useState("");
  const [header, setHeader] = useState("");
  const [dropsHeader, setDropsHeader] = useState(false);
  const [isEdited, setEdited] = useState(false);
  const [secrets, setSecrets] = useState<Secrets>();
  const [outcome, setOutcome] = useOutcome(saved?.edition);
  const chosen = kinds.find((each) => each.kind === kind);
  const isWebhook = !chosen?.is_preset;
  // The server sends no credential on to another host, nor keeps one for another kind.
  const isSameReceiver =
    saved?.kind === kind && (!URL.canParse(url) || new URL(url).origin === new URL(saved.url).origin);
  const keepsSecret = saved?.signed && (chosen?.secret === "shared" ? saved.kind === kind : isSameReceiver);

  function showSecrets(newest: Secrets): void {
    endReplacedSecrets(lane, newest);
    setSecrets(newest);
  }

  async function save(field: Fields): Promise<string | undefined> {
    // The form has just read the target again, and has taken in what changed.
    const before = queryClient.getQueryData<WakeTarget | null>(keyOfTarget(lane));
    const typed = field("secret").trim();
    const target = await api.setWakeTarget({
      lane,
      kind: field("kind") as WakeKind,
      url: field("url"),
      secret: field("unsigned") ? null : typed,
      auth_header: field("drops_header") ? null : field("auth_header").trim() || undefined,
      quiet_seconds: Number(field("quiet_seconds")),
      if_edition: before?.edition ?? null,
    });
    if (target.secret || !target.signed) showSecrets({ ...target, secret: typed ? undefined : target.secret });
    // What has been typed since was not saved.
    setSecret((now) => (now === secret ? "" : now));
    setHeader((now) => (now === header ? "" : now));
    setDropsHeader(false);
    return (!target.auth_header && before?.auth_header) || undefined;
  }

  const hasEdits = isEdited || Boolean(secret || header || dropsHeader) || url !== values.url;
  return (
    <>
      <Form
        submit="Save wake target"
        saved={values}
        onEdited={setEdited}
        does={save}
        done={(dropped) => (
          <Callout tone="good">The wake target is saved.{dropped && ` ${dropped} is no longer sent.`}</Callout>
        )}
        beside={
          saved && (
            <TargetActions
              target={saved}
              hasEdits={hasEdits}
              canRotate={saved.signed && kinds.some((each) => each.kind === saved.kind && each.secret === "shared")}
              onTested={setOutcome}
              onSecrets={showSecrets}
            />
          )
        }
      >
        <SimpleGrid cols={{ base: 1, sm: 2 }} verticalSpacing="sm">
          <NativeSelect
            name="kind"
            label="Kind"
            data={kinds
              .filter((each) => each.kind !== "ntfy" || lane === "owner")
              .map((each) => ({ value: each.kind, label: each.label }))}
            value={kind}
            onChange={(event) => setKind(event.currentTarget.value as WakeKind)}
          />
          <TextInput
            name="url"
            label="Wake URL"
            inputMode="url"
            placeholder={chosen?.example_url}
            value={url}
            onChange={(event) => setUrl(event.currentTarget.value)}
            required
            withAsterisk={false}
          />
          <TextInput
            name="secret"
            label="Secret"
            description={
              keepsSecret ? "Leave it empty to keep the present one." : SECRET_HINTS[chosen?.secret ?? "shared"]
            }
            autoComplete="off"
            disabled={isWebhook && isUnsigned}
            value={secret}
            onChange={(event) => setSecret(event.currentTarget.value)}
          />
          <TextInput
            name="quiet_seconds"
            type="number"
            min={0}
            label="Quiet period"
            description="Seconds in which further handoffs gather for one call."
            defaultValue={values.quiet_seconds}
            required
            withAsterisk={false}
          />
          {isWebhook && (
            <TextInput
              name="auth_header"
              label="Auth header"
              placeholder="Authorization: Bearer TOKEN"
              autoComplete="off"
              description={
                saved?.auth_header && isSameReceiver
                  ? `Leave it empty to keep ${saved.auth_header}.`
                  : "Optional, for n8n, Cursor and the like."
              }
              disabled={dropsHeader && Boolean(saved?.auth_header)}
              value={header}
              onChange={(event) => setHeader(event.currentTarget.value)}
            />
          )}
        </SimpleGrid>
        {isWebhook && (
          <Checkbox
            name="unsigned"
            label="Send unsigned"
            checked={isUnsigned}
            onChange={(event) => setUnsigned(event.currentTarget.checked)}
          />
        )}
        {isWebhook && saved?.auth_header && (
          <Checkbox
            name="drops_header"
            label={`Stop sending ${saved.auth_header}`}
            checked={dropsHeader}
            onChange={(event) => setDropsHeader(event.currentTarget.checked)}
          />
        )}
        {saved?.auth_header && !isSameReceiver && !dropsHeader && !(isWebhook && header.trim()) && (
          <Callout tone="wait">
            Saving drops the header {saved.auth_header}, as it does not follow the target to another host or kind.
            {isWebhook && " Enter it again to send it there."}
          </Callout>
        )}
        {!isWebhook && chosen && <HostSetup setup={chosen.setup} prompt={chosen.prompt} />}
      </Form>
      {saved && hasEdits ? <Muted>Save your changes before you send a test.</Muted> : outcome}
      <NewSecrets key={secrets?.signing_id} {...secrets} lane={lane} />
      {saved?.failing_since && (
        <Callout tone="bad">
          Calls to this target have been failing since <Time at={saved.failing_since} />. Saving it again wakes what was
          missed.
        </Callout>
      )}
    </>
  );
}

function HostSetup({ setup, prompt }: { setup: string; prompt: string | null }): ReactNode {
  return (
    <>
      <Muted>{setup}</Muted>
      {prompt && (
        <Textarea
          label="Prompt to save on the host"
          readOnly
          rows={5}
          resize="vertical"
          value={prompt}
          onFocus={(event) => event.currentTarget.select()}
        />
      )}
    </>
  );
}
