import { Anchor, Code, Group, PasswordInput, Text, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { TELEGRAM_API, type Telegram } from "../../src/contract/telegram.js";
import { api } from "../data/api.js";
import { useApi } from "../data/hooks.js";
import { Act, Form } from "../parts/actions.js";
import { Facts, Muted, Section } from "../parts/layout.js";
import { Loaded } from "../parts/loading.js";
import { Callout } from "../parts/status.js";

const STATUSES: Record<Telegram["status"], string> = {
  off: "Not set up",
  pairing: "Waiting for you to send the code",
  code_expired: "The code has expired",
  connected: "Connected",
  retrying: "Failing, and being tried again",
  blocked: "Blocked",
  needs_token: "Stopped until you give its token again",
};

export function TelegramSection(): ReactNode {
  return (
    <Section
      title="Telegram"
      hint="Decide and answer from your phone, through a bot of your own. It needs no open port."
    >
      <Loaded query={useApi("getTelegram", {})}>
        {(telegram) => (
          <>
            <Muted>{telegram.notice}</Muted>
            {telegram.bot && (
              <Facts
                of={{ Bot: `@${telegram.bot}`, Status: STATUSES[telegram.status], "Paired with": telegram.person }}
              />
            )}
            {telegram.error && <Callout tone="bad">{telegram.error}</Callout>}
            {telegram.pairing_url && <Invitation {...telegram} url={telegram.pairing_url} />}
            {(telegram.status === "off" || telegram.status === "needs_token") && <TokenForm {...telegram} />}
            {telegram.bot && <Actions {...telegram} />}
          </>
        )}
      </Loaded>
    </Section>
  );
}

function TokenForm({ api_url }: Telegram): ReactNode {
  const ownServer = api_url === TELEGRAM_API ? null : api_url;
  return (
    <Form
      submit="Get a pairing code"
      clears
      does={(field) => api.setTelegram({ token: field("token"), api_url: field("api_url").trim() || undefined })}
    >
      <PasswordInput
        name="token"
        label="Bot token"
        description="In Telegram, send /newbot to @BotFather. It answers with the token."
        autoComplete="off"
        required
        withAsterisk={false}
      />
      <TextInput
        name="api_url"
        label="Bot API server"
        description="Leave this empty, unless you run one of your own."
        defaultValue={ownServer ?? ""}
      />
    </Form>
  );
}

function Invitation({ bot, url, pairing_code }: Telegram & { url: string }): ReactNode {
  return (
    <Text size="sm" className="written">
      <Anchor href={url} target="_blank" rel="noreferrer" inherit underline="always">
        Open @{bot} in Telegram
      </Anchor>{" "}
      and press Start, or send it <Code className="select-whole">/start {pairing_code}</Code>. The code works once,
      within 15 minutes of when it was made. Whoever sends it can decide for you.
    </Text>
  );
}

function Actions({ bot, status, person }: Telegram): ReactNode {
  const consequence = person ? `${person} will get nothing more, and the buttons in that chat will stop working.` : "";
  return (
    <Group gap="xs">
      {person && (
        <Act confirm={`${consequence} You then get a new code.`} does={() => api.setTelegram({})}>
          Pair anew
        </Act>
      )}
      {status === "code_expired" && <Act does={() => api.setTelegram({})}>Get a new code</Act>}
      <Act confirm={`The token of @${bot} will be forgotten. ${consequence}`} does={() => api.deleteTelegram()}>
        Remove bot
      </Act>
    </Group>
  );
}
