import { Code, Container, Group, PasswordInput, TextInput } from "@mantine/core";
import { type ReactNode, useEffect, useState } from "react";
import { BASE_PATH, onSignIn, signIn } from "./data/api.js";
import { wasCutOff } from "./data/sign-in-state.js";
import icon from "./icon.svg";
import { Form } from "./parts/actions.js";
import { Muted, Page, Section } from "./parts/layout.js";
import { Callout, Problem } from "./parts/status.js";

const tokenInUrl = (): string | undefined =>
  (location.pathname === `${BASE_PATH}/sign-in` && location.hash.slice(1)) || undefined;

/** Spends the token of a sign-in link, also of one that is pasted over the open page. */
export function useLinkSignIn(): { isPending: boolean; error: Error | null } {
  const [state, setState] = useState({ isPending: tokenInUrl() !== undefined, error: null as Error | null });
  useEffect(() => {
    function spend(): void {
      const token = tokenInUrl();
      if (!token) return;
      history.replaceState(null, "", location.pathname);
      signIn({ token }).then(
        () => setState({ isPending: false, error: null }),
        (error: Error) => setState({ isPending: false, error }),
      );
    }
    spend();
    // A failed link is worth a word only until the owner is in by another way.
    const stop = onSignIn(() => setState({ isPending: false, error: null }));
    addEventListener("hashchange", spend);
    return () => {
      removeEventListener("hashchange", spend);
      stop();
    };
  }, []);
  return state;
}

export function SignInPage({ linkError, hasEnded }: { linkError: Error | null; hasEnded: boolean }): ReactNode {
  const isActionLost = wasCutOff.useValue();
  return (
    <Container component="main" size={420} py={48}>
      <Group mb="md">
        <img src={icon} alt="" width={36} height={36} />
      </Group>
      <Page title="Sign in">
        {hasEnded && (
          <Callout tone="wait">
            Your sign-in has ended{isActionLost && ", so your last action was not carried out"}. Sign in to go on where
            you were.
          </Callout>
        )}
        <Problem error={linkError} />
        <Section title="With a password">
          <Form submit="Sign in" does={(field) => signIn({ account: field("account"), password: field("password") })}>
            <TextInput
              name="account"
              label="Account"
              autoComplete="username"
              autoCapitalize="none"
              required
              withAsterisk={false}
            />
            <PasswordInput
              name="password"
              label="Password"
              autoComplete="current-password"
              required
              withAsterisk={false}
            />
          </Form>
        </Section>
        <Section title="With a key">
          <Form submit="Sign in with the key" does={(field) => signIn({ key: field("key") })}>
            <PasswordInput name="key" label="Owner key" autoComplete="off" required withAsterisk={false} />
          </Form>
        </Section>
        <Muted>
          Have neither? On the server, <Code>wakelane account sign-in main</Code> prints a link that signs you in.
        </Muted>
      </Page>
    </Container>
  );
}
