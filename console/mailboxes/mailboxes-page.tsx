import { Button, Group, TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Mailbox } from "../../src/contract/mailboxes.js";
import { api } from "../data/api.js";
import { MailTabs } from "../mail/mail-tabs.js";
import { Act, type Fields, Form } from "../parts/actions.js";
import { Facts, Muted, Page, Section, To } from "../parts/layout.js";
import { Paged } from "../parts/loading.js";
import { Scope } from "../parts/scope.js";
import { Callout, Time } from "../parts/status.js";
import { ConnectMailbox, startOfDay } from "./connect.js";
import { NEEDED, useLogin } from "./login.js";

const STATES = {
  connected: { tone: "good", outlook: "" },
  retrying: { tone: "wait", outlook: "It is tried again every minute, and its mail comes in once it is back." },
  needs_login: { tone: "bad", outlook: "No mail comes in or goes out until it has a login that works. None is lost." },
} as const;

export function MailboxesPage(): ReactNode {
  return (
    <Page title="Mail" aside={<MailTabs />}>
      <Paged list="listMailboxes" input={{}} empty="">
        {(mailboxes) =>
          mailboxes.map((mailbox) => (
            <Scope key={mailbox.id} name={mailbox.id}>
              <MailboxCard mailbox={mailbox} />
            </Scope>
          ))
        }
      </Paged>
      <ConnectMailbox />
    </Page>
  );
}

function MailboxCard({ mailbox }: { mailbox: Mailbox }): ReactNode {
  const { id, address, lane, status, error, left_behind } = mailbox;
  const { tone, outlook } = STATES[status];
  const [editing, setEditing] = useState<"login" | "folder">();
  const opener = (form: typeof editing, label: string): ReactNode => (
    <Button size="xs" variant="default" aria-expanded={editing === form} onClick={() => setEditing(form)}>
      {label}
    </Button>
  );
  const remove = () => api.disconnectMailbox({ id });
  const retry = () => api.updateMailbox({ id });
  const editor = { mailbox, onEnd: () => setEditing(undefined) };
  return (
    <Section
      title={address}
      aside={
        <span className="status" data-tone={tone}>
          {status.replace("_", " ")}
        </span>
      }
    >
      {error && (
        <Callout tone={status === "connected" ? "wait" : tone}>
          {error} {outlook}
        </Callout>
      )}
      <Facts
        of={{
          Lane: <To href={`/lanes/${lane}`}>{lane}</To>,
          Provider: mailbox.provider,
          Servers: `${mailbox.imap}\n${mailbox.smtp}`,
          User: mailbox.user !== address && mailbox.user,
          Folder: mailbox.folder,
          "Last checked": <Time at={mailbox.checked_at} />,
          "Left behind": left_behind > 0 && (
            <>
              {left_behind} could not be taken in. <To href="/">A note to you</To> says why.
            </>
          ),
        }}
      />
      <Group gap="xs">
        {opener("login", "New login")}
        {opener("folder", "Change folder")}
        <Act
          confirm={`Wakelane forgets the login of ${address}, and stops reading it and sending from it. Its drafts that wait for you are rejected, and its subscriptions end. Its mail stays, both here and at the provider, where you can then revoke the login.`}
          does={remove}
        >
          Remove
        </Act>
        {(error !== null || left_behind > 0) && <Act does={retry}>Retry now</Act>}
      </Group>
      {editing === "login" && <NewLogin {...editor} />}
      {editing === "folder" && <OtherFolder {...editor} />}
    </Section>
  );
}

interface EditorProps {
  mailbox: Mailbox;
  onEnd(): void;
}

function Cancel({ onEnd }: Pick<EditorProps, "onEnd">): ReactNode {
  return (
    <Button variant="default" onClick={onEnd}>
      Cancel
    </Button>
  );
}

function NewLogin({ mailbox: { id, address, login, app }, onEnd }: EditorProps): ReactNode {
  const { fields, withLogin } = useLogin(address, login, app);
  const logIn = (field: Fields) => withLogin(field, (given) => api.updateMailbox({ id, ...given })).then(onEnd);
  return (
    <Form submit="Log in" does={logIn} beside={<Cancel onEnd={onEnd} />}>
      {fields}
    </Form>
  );
}

function OtherFolder({ mailbox: { id, folder }, onEnd }: EditorProps): ReactNode {
  const save = (field: Fields) =>
    api.updateMailbox({ id, folder: field("folder"), since: startOfDay(field("since")) }).then(onEnd);
  return (
    <>
      <Muted>Another folder is read from now on, unless you give a day.</Muted>
      <Form inline submit="Save" saved={{ folder }} does={save} beside={<Cancel onEnd={onEnd} />}>
        <TextInput name="folder" label="Folder" defaultValue={folder} {...NEEDED} />
        <TextInput name="since" type="date" label="Also take the mail since" />
      </Form>
    </>
  );
}
