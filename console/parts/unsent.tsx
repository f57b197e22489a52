import { Button, Stack } from "@mantine/core";
import { createContext, type ReactNode, useContext, useEffect, useRef } from "react";
import { isGone } from "../data/api.js";
import { isActing } from "../data/hooks.js";
import { kept } from "../data/kept.js";
import { Copyable } from "./copyable.js";
import { Callout } from "./status.js";
import { createStore } from "./store.js";

interface Item {
  name: string;
  /** Asks the server. A card also goes when its list is paged or the sign-in ends, and its draft then comes back. */
  isDecided(): Promise<boolean>;
  /** Whether the last press on its card worked. */
  pressed?: Promise<boolean>;
}

const CurrentItem = createContext<Item | undefined>(undefined);
const unsent = createStore<{ id: number; account: unknown; name: string; text: string }[]>([]);
let count = 0;

/** Around the means to decide something that another device may decide first. */
export function Decidable({ name, isDecided, children }: Item & { children: ReactNode }): ReactNode {
  const item = useRef<Item>({ name, isDecided }).current;
  return <CurrentItem value={item}>{children}</CurrentItem>;
}

/** Pass a press's work through what this returns, so that the person's own decision is not taken for another's. */
export function useOwnPress(): (work: Promise<unknown>) => Promise<unknown> {
  const item = useContext(CurrentItem);
  return (work) => {
    if (item)
      item.pressed = work.then(
        () => true,
        () => false,
      );
    return work;
  };
}

/** Moves what is typed to the tray, if its place goes because the item around it was decided elsewhere. */
export function useRescue(typed: () => string): void {
  const item = useContext(CurrentItem);
  const latest = useRef(typed);
  useEffect(() => {
    latest.current = typed;
  });
  useEffect(() => {
    const path = location.pathname;
    return () => {
      if (item && location.pathname === path) void rescue(item, latest.current());
    };
  }, [item]);
}

async function rescue({ name, isDecided, pressed }: Item, text: string): Promise<void> {
  const account = kept("account");
  if (!text.trim() || (isActing() && (await pressed))) return;
  if (await isDecided().catch(isGone)) unsent.change((all) => [...all, { id: ++count, account, name, text }]);
}

export function UnsentTexts(): ReactNode {
  const dismiss = (id: number): void => unsent.change((all) => all.filter((each) => each.id !== id));
  return unsent
    .useValue()
    .filter(({ account }) => account === kept("account"))
    .map(({ id, name, text }) => (
      <Callout key={id} tone="wait">
        <Stack gap={6}>
          <span className="written">“{name}” was dealt with elsewhere. What you had typed was not sent:</span>
          <Copyable value={text}>
            <Button size="compact-sm" variant="default" onClick={() => dismiss(id)}>
              Discard text
            </Button>
          </Copyable>
        </Stack>
      </Callout>
    ));
}
