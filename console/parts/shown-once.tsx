import { Button, Stack } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useEffectEvent } from "react";
import { isGone } from "../data/failures.js";
import { kept } from "../data/kept.js";
import { Copyable } from "./copyable.js";
import { Callout } from "./status.js";
import { createStore } from "./store.js";
import { Time } from "./time.js";

interface Secret {
  what: string;
  value: string;
  /** What it is the secret of. A newer one for the same thing ends it. */
  of: string;
  /** Asks the server whether that still takes a secret. "Not found" is a no. */
  isInUse(): Promise<boolean>;
}

type Shown = Secret & { id: number; account: unknown; path: string; at: string; isDisplaced?: boolean };

const CHECK_EVERY_MS = 5000;

/** Those that are still offered. They are only ever in memory, so a reload or signing out ends them. */
const offered = createStore<Shown[]>([]);
let count = 0;

export function endSecretOf(of: string): void {
  offered.change((secrets) => secrets.filter((secret) => secret.of !== of));
}

/** If something takes its place, it moves to the page's tray until the person has it, or it is of no more use. */
export function ShownOnce(secret: Secret): ReactNode {
  const { of, value } = secret;
  const offer = useEffectEvent((id: number) => {
    const shown = { ...secret, id, account: kept("account"), path: location.pathname, at: new Date().toISOString() };
    offered.change((secrets) => [...secrets.filter((each) => each.of !== of), shown]);
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: another value is another secret
  useEffect(() => {
    const id = ++count;
    offer(id);
    return () => offered.change((all) => all.map((each) => (each.id === id ? { ...each, isDisplaced: true } : each)));
  }, [of, value]);
  const shown = offered.useValue().find((each) => each.of === of && each.value === value);
  return (
    shown && (
      <WhileInUse secret={shown}>
        <Callout tone="good">
          <Stack gap={6} data-shown-once>
            <span>{secret.what} Copy it now: it is not shown again, and is gone after a reload.</span>
            <Copyable value={value} />
          </Stack>
        </Callout>
      </WhileInUse>
    )
  );
}

export function DisplacedSecrets(): ReactNode {
  return offered
    .useValue()
    .filter(
      ({ isDisplaced, account, path }) => isDisplaced && account === kept("account") && path === location.pathname,
    )
    .map((secret) => (
      <WhileInUse key={secret.id} secret={secret}>
        <Callout tone="wait">
          <Stack gap={6}>
            <span>
              Shown earlier, at <Time at={secret.at} />: {secret.what}
            </span>
            <Copyable value={secret.value}>
              <Button size="compact-sm" variant="default" onClick={() => endSecretOf(secret.of)}>
                I have it
              </Button>
            </Copyable>
          </Stack>
        </Callout>
      </WhileInUse>
    ));
}

function WhileInUse({ secret: { id, isInUse }, children }: { secret: Shown; children: ReactNode }): ReactNode {
  const { data } = useQuery({
    queryKey: ["secret in use", id],
    queryFn: () => isInUse().catch((error) => !isGone(error)),
    refetchInterval: CHECK_EVERY_MS,
  });
  useEffect(() => {
    if (data === false) offered.change((secrets) => secrets.filter((secret) => secret.id !== id));
  }, [data, id]);
  return children;
}
