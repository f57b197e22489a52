import { Button, Code, CopyButton, Group, Stack } from "@mantine/core";
import { type ReactNode, useEffect } from "react";
import { kept } from "../data/kept.js";
import { Callout } from "./status.js";
import { createStore } from "./store.js";
import { Time } from "./time.js";

interface Secret {
  what: string;
  value: string;
}

/** Those that have left their place on the page. They are only ever in memory, so a reload or signing out ends them. */
const displaced = createStore<(Secret & { account: unknown; path: string; at: string })[]>([]);

function forget(value: string): void {
  displaced.change((secrets) => secrets.filter((secret) => secret.value !== value));
}

/** If something takes its place, it moves to the page's tray until the person has it. */
export function ShownOnce({ what, value }: Secret): ReactNode {
  useEffect(() => {
    const shown = { what, value, account: kept("account"), path: location.pathname, at: new Date().toISOString() };
    forget(value);
    return () => displaced.change((secrets) => [...secrets, shown]);
  }, [what, value]);
  return (
    <Callout tone="good">
      <Stack gap={6} data-shown-once>
        <span>{what} Copy it now: it is not shown again.</span>
        <Copyable value={value} />
      </Stack>
    </Callout>
  );
}

export function DisplacedSecrets(): ReactNode {
  return displaced
    .useValue()
    .filter(({ account, path }) => account === kept("account") && path === location.pathname)
    .map(({ what, value, at }) => (
      <Callout key={value} tone="wait">
        <Stack gap={6}>
          <span>
            Shown earlier, at <Time at={at} />: {what}
          </span>
          <Copyable value={value}>
            <Button size="compact-sm" variant="default" onClick={() => forget(value)}>
              I have it
            </Button>
          </Copyable>
        </Stack>
      </Callout>
    ));
}

function Copyable({ value, children }: { value: string; children?: ReactNode }): ReactNode {
  return (
    <Group gap="xs">
      <Code className="select-whole">{value}</Code>
      {/* Browsers have no clipboard over plain http, except on localhost. A tap still selects it all. */}
      {isSecureContext && (
        <CopyButton value={value}>
          {({ copied, copy }) => (
            <Button size="compact-sm" variant="default" onClick={copy}>
              {copied ? "Copied" : "Copy"}
            </Button>
          )}
        </CopyButton>
      )}
      {children}
    </Group>
  );
}
