import { Checkbox, NativeSelect, SimpleGrid, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { outlookFor, serverUrl } from "../../src/client/mailbox-setup.js";
import type { Mailbox } from "../../src/contract/mailboxes.js";
import type { Output } from "../../src/contract/operations.js";
import { api } from "../data/api.js";
import { useApi } from "../data/hooks.js";
import { type Fields, Form } from "../parts/actions.js";
import { LaneSelect } from "../parts/lane-select.js";
import { Muted, Section, To, Written } from "../parts/layout.js";
import { Scope } from "../parts/scope.js";
import { Callout } from "../parts/status.js";
import { NEEDED, useLogin } from "./login.js";

type Found = Output<"findMailboxServers"> & { address: string };

const LOGINS = [
  { value: "password", label: "A password" },
  { value: "microsoft", label: "A Microsoft sign-in" },
];

export function ConnectMailbox(): ReactNode {
  const [address, setAddress] = useState("");
  const [lane, setLane] = useState("");
  const [found, setFound] = useState<Found>();
  const [connected, setConnected] = useState<Mailbox>();

  async function find(): Promise<void> {
    setConnected(undefined);
    const servers = await api.findMailboxServers({ address }).catch((error: Error & { code?: string }) => {
      // DNS has failed, and the servers can still be typed.
      if (error.code !== "mailbox_refused") throw error;
      return { provider: null, imap: null, smtp: null, login: "password", advice: error.message } as const;
    });
    setFound({ address, ...servers });
  }
  function finish(mailbox: Mailbox): void {
    setConnected(mailbox);
    setFound(undefined);
    setAddress("");
    setLane("");
  }
  // The servers that were found for one address must never get the password of another.
  const isFound = found?.address === address;
  return (
    <Section
      title="Connect a mailbox"
      hint="One that you have at Gmail, Fastmail, Microsoft or any IMAP server. You go on using it as before."
    >
      {connected && <Connected mailbox={connected} />}
      <Form inline quiet={isFound} submit="Find its servers" does={find}>
        <TextInput
          label="Address"
          placeholder="support@example.com"
          inputMode="email"
          w={260}
          value={address}
          onChange={(event) => setAddress(event.currentTarget.value)}
          {...NEEDED}
        />
        <LaneSelect label="Lane" value={lane} onChange={setLane} />
      </Form>
      {isFound && (
        <Scope key={address} name={address}>
          <LoginForm found={found} lane={lane} onConnected={finish} />
        </Scope>
      )}
    </Section>
  );
}

interface LoginFormProps {
  found: Found;
  lane: string;
  onConnected(mailbox: Mailbox): void;
}

function LoginForm({ found, lane, onConnected }: LoginFormProps): ReactNode {
  const { address, provider, advice } = found;
  const [kind, setKind] = useState(found.login);
  const [servers, setServers] = useState({ imap: found.imap ?? "", smtp: found.smtp ?? "" });
  const { fields, withLogin } = useLogin(address, kind);
  const areKnown = found.imap !== null && found.smtp !== null;

  async function connect(field: Fields): Promise<void> {
    const given = (name: string): string | undefined => field(name).trim() || undefined;
    const settings = {
      address,
      lane,
      imap: serverUrl("imap", servers.imap),
      smtp: serverUrl("smtp", servers.smtp),
      user: given("user"),
      folder: given("folder"),
      since: startOfDay(field("since")),
      trusted_authserv: given("trusted_authserv"),
      inbound: field("strangers") ? ("anyone" as const) : ("known" as const),
    };
    onConnected(await withLogin(field, (login) => api.connectMailbox({ ...settings, ...login })));
  }

  const serverFields = (
    <>
      {(["imap", "smtp"] as const).map((role) => (
        <TextInput
          key={role}
          label={`${role.toUpperCase()} server`}
          placeholder={role === "imap" ? "imap.example.com" : "smtp.example.com:587"}
          value={servers[role]}
          onChange={(event) => setServers({ ...servers, [role]: event.currentTarget.value })}
          {...NEEDED}
          required={!areKnown}
        />
      ))}
      <NativeSelect
        label="Kind of login"
        data={LOGINS}
        value={kind}
        onChange={(event) => setKind(event.currentTarget.value as typeof kind)}
      />
    </>
  );
  return (
    <Form submit="Connect" does={connect}>
      <Written>
        {areKnown
          ? `${provider ? `It is at ${provider}. ` : ""}The login will go to ${servers.imap} and ${servers.smtp}.`
          : "Its servers could not be found. Its provider lists them as the settings for a mail program."}
      </Written>
      <Muted>{advice}</Muted>
      {!areKnown && <SimpleGrid cols={COLUMNS}>{serverFields}</SimpleGrid>}
      {fields}
      <Checkbox
        name="strangers"
        label="Let strangers' mail reach the agent"
        description="If not, it is held for you."
      />
      <details>
        <summary>More settings</summary>
        <SimpleGrid cols={COLUMNS} mt="xs">
          <TextInput name="user" label="User name" placeholder={address} autoCapitalize="none" />
          <TextInput name="folder" label="Folder" placeholder="INBOX" />
          <TextInput name="since" type="date" label="Also take the mail since" />
          {areKnown && serverFields}
          <TextInput name="trusted_authserv" label="Name in its Authentication-Results" autoCapitalize="none" />
        </SimpleGrid>
      </details>
    </Form>
  );
}

const COLUMNS = { base: 1, sm: 3 };

/** In the reader's own time zone. */
export function startOfDay(day: string): string | undefined {
  return day ? new Date(`${day}T00:00`).toISOString() : undefined;
}

function Connected({ mailbox }: { mailbox: Mailbox }): ReactNode {
  const { data } = useQuery({ queryKey: ["outlook", mailbox.id], queryFn: () => outlookFor(api, mailbox) });
  const latest = useApi("getMailbox", { id: mailbox.id });
  // The news must not outlast its truth.
  if (latest.isError || latest.data?.status !== "connected") return null;
  return (
    <Callout tone="good">
      Connected {mailbox.address}. {data?.policies}{" "}
      {data?.isWokenForMail === false && (
        <>
          Nothing wakes <To href={`/lanes/${mailbox.lane}`}>{mailbox.lane}</To> for mail yet.
        </>
      )}
    </Callout>
  );
}
