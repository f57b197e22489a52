import { ActionIcon, Box, Container, Group, Text, useComputedColorScheme, useMantineColorScheme } from "@mantine/core";
import { LogOut, Moon, Sun } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Redirect, Route, Switch, useLocation } from "wouter";
import { AccountPage } from "./account/account-page.js";
import { ApprovalPage, ApprovalsPage } from "./approvals/approval-pages.js";
import { ConsentPage } from "./consent-page.js";
import { signOut } from "./data/api.js";
import { isSignedOut } from "./data/failures.js";
import { useAction, useApi } from "./data/hooks.js";
import { keepOnlyFor } from "./data/kept.js";
import { HomePage } from "./home/home-page.js";
import { HookPage, HooksPage } from "./hooks/hooks-page.js";
import icon from "./icon.svg";
import { LanePage } from "./lanes/lane-page.js";
import { LanesPage } from "./lanes/lanes-page.js";
import { NotesPage, ThreadOfNote, ThreadPage } from "./lanes/note-pages.js";
import { LaterPage } from "./later/later-page.js";
import { AddressesPage } from "./mail/addresses-page.js";
import { MailPage } from "./mail/mail-page.js";
import { MessagePage } from "./mail/message-page.js";
import { SubscriptionPage, SubscriptionsPage } from "./mail/subscription-pages.js";
import { MailboxesPage } from "./mailboxes/mailboxes-page.js";
import { Page, Tab, To } from "./parts/layout.js";
import { Loaded } from "./parts/loading.js";
import { Scope } from "./parts/scope.js";
import { Problem } from "./parts/status.js";
import { Tray } from "./parts/tray.js";
import { RunPage } from "./runs/run-page.js";
import { SchedulesPage } from "./schedules/schedules-page.js";
import { SignInPage, useLinkSignIn } from "./sign-in-page.js";

export function App(): ReactNode {
  const link = useLinkSignIn();
  const me = useApi("whoami", {}, false);
  if (link.isPending) return null;
  // In the place of the view that was asked for, which then appears as soon as the owner is in.
  if (isSignedOut(me.error)) return <SignInPage linkError={link.error} hasEnded={me.data !== undefined} />;
  return (
    <>
      <Header account={me.data?.account} />
      <Container component="main" size="lg" py="lg">
        {link.error && (
          <Box mb="md">
            <Problem error={link.error} />
          </Box>
        )}
        <Loaded query={me}>{({ account }) => <SignedIn key={account} account={account} />}</Loaded>
      </Container>
    </>
  );
}

function SignedIn({ account }: { account: string }): ReactNode {
  // Before any form looks for its draft.
  useState(() => keepOnlyFor(account));
  const [path] = useLocation();
  return (
    <Scope name={path}>
      <Views />
      <Tray />
    </Scope>
  );
}

function Views(): ReactNode {
  const [path] = useLocation();
  return (
    // Keyed, so that no form or secret of one view is carried into the next.
    <Switch key={path}>
      <Route path="/" component={HomePage} />
      <Route path="/sign-in">
        <Redirect to="/" replace />
      </Route>
      <Route path="/account" component={AccountPage} />
      <Route path="/lanes" component={LanesPage} />
      <Route path="/lanes/:name">{({ name }) => <LanePage lane={name} />}</Route>
      <Route path="/runs/:id">{({ id }) => <RunPage id={id} />}</Route>
      <Route path="/later" component={LaterPage} />
      <Route path="/schedules" component={SchedulesPage} />
      <Route path="/webhooks" component={HooksPage} />
      <Route path="/webhooks/:id">{({ id }) => <HookPage id={id} />}</Route>
      <Route path="/notes" component={NotesPage} />
      <Route path="/notes/:id">{({ id }) => <ThreadOfNote id={id} />}</Route>
      <Route path="/threads/:id">{({ id }) => <ThreadPage id={id} />}</Route>
      <Route path="/mail" component={MailPage} />
      <Route path="/mail/addresses" component={AddressesPage} />
      <Route path="/mail/subscriptions" component={SubscriptionsPage} />
      <Route path="/mail/subscriptions/:id">{({ id }) => <SubscriptionPage id={id} />}</Route>
      <Route path="/mail/:id">{({ id }) => <MessagePage id={id} />}</Route>
      <Route path="/mailboxes" component={MailboxesPage} />
      <Route path="/approvals" component={ApprovalsPage} />
      <Route path="/approvals/:id">{({ id }) => <ApprovalPage id={id} />}</Route>
      <Route path="/consent/:id">{({ id }) => <ConsentPage id={id} />}</Route>
      <Route>
        <Page title="No such page">
          <To href="/">Go to the home page</To>
        </Page>
      </Route>
    </Switch>
  );
}

function Header({ account }: { account: string | undefined }): ReactNode {
  const { toggleColorScheme } = useMantineColorScheme();
  const leaving = useAction(signOut);
  const isDark = useComputedColorScheme() === "dark";
  return (
    <header className="top">
      <Container size="lg">
        <Group gap={0} justify="space-between">
          <Group gap={8} wrap="nowrap" mr="lg" h={48}>
            <img src={icon} alt="" width={24} height={24} />
            <Text fw={600}>Wakelane</Text>
            <Text size="sm" c="dimmed" truncate maw={110}>
              {account}
            </Text>
          </Group>
          <Group component="nav" aria-label="Main" gap={0} wrap="nowrap" className="main-nav">
            <Tab href="/" exact>
              Home
            </Tab>
            <Tab href="/lanes" alsoAt={["/later", "/schedules", "/webhooks", "/runs"]}>
              Lanes
            </Tab>
            <Tab href="/mail">Mail</Tab>
            <Tab href="/approvals">Approvals</Tab>
            <Tab href="/account">Account</Tab>
          </Group>
          <Group gap={6}>
            <ActionIcon
              variant="default"
              size="lg"
              aria-label={isDark ? "Use the light theme" : "Use the dark theme"}
              onClick={toggleColorScheme}
            >
              {isDark ? <Sun size={16} /> : <Moon size={16} />}
            </ActionIcon>
            <ActionIcon variant="default" size="lg" aria-label="Sign out" onClick={() => leaving.mutate()}>
              <LogOut size={16} />
            </ActionIcon>
          </Group>
        </Group>
        <Problem error={leaving.error} />
      </Container>
    </header>
  );
}
