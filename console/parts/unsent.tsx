import { Button, Stack } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { createContext, type ReactNode, useContext, useEffect, useRef } from "react";
import { isUnanswered } from "../data/failures.js";
import { fateOf, type Subject } from "../data/fate.js";
import { keep, kept } from "../data/kept.js";
import { Copyable } from "./copyable.js";
import { Callout } from "./status.js";
import { createStore } from "./store.js";

/**
 * Text that is typed for an item is listed here too. While its form is not on screen, the tray watches the item, and
 * shows the text once the item can no longer take it.
 */

type Item = Subject & { name: string };

interface Typed extends Item {
  account: unknown;
  /** Tells it from what is typed for the same item in another form. */
  slot: string;
  text: string;
  /** The presses on its item that have had no answer. Any of them may have sent it. */
  unanswered: number;
  /** It was changed while the person's own press was deciding its item. */
  isLate?: boolean;
}

const CHECK_EVERY_MS = 5000;

const CurrentItem = createContext<Item | undefined>(undefined);
const typed = createStore(kept<Typed[]>("typed") ?? []);
/** The slots whose forms are on screen, and the ids of the items that have a press under way. */
const attended = createStore<string[]>([]);

function isOfThisAccount({ account }: Typed): boolean {
  return account === kept("account");
}

function changeTyped(to: (all: Typed[]) => Typed[]): void {
  typed.change((all) => to(all).filter(isOfThisAccount));
  keep("typed", typed.now());
}

function attend(key: string): () => void {
  attended.change((keys) => [...keys, key]);
  return () => attended.change((keys) => keys.filter((_, at) => at !== keys.indexOf(key)));
}

/** Around the means to act on something that another device may decide or delete first. */
export function Decidable({ children, ...item }: Item & { children: ReactNode }): ReactNode {
  return <CurrentItem value={item}>{children}</CurrentItem>;
}

/** Pass a press's work through what this returns, so that the person's own decision is not taken for another's. */
export function useOwnPress(): (work: Promise<unknown>) => Promise<unknown> {
  const item = useContext(CurrentItem);
  return (work) => (item ? asOwn(item, work) : work);
}

async function asOwn(item: Item, work: Promise<unknown>): Promise<void> {
  const isForItem = ({ id }: Typed): boolean => id === item.id;
  const countUnanswered = (more: number): void =>
    changeTyped((all) =>
      all.map((each) => (isForItem(each) ? { ...each, unanswered: Math.max(0, each.unanswered + more) } : each)),
    );
  const atPress = typed.now();
  const hasNothingNew = ({ slot, text }: Typed): boolean =>
    atPress.some((each) => each.slot === slot && each.text.includes(text));
  const leave = attend(item.id);
  // Counted beforehand, as a reload also loses the answer.
  countUnanswered(1);
  try {
    await work;
    countUnanswered(-1);
    // Some presses, such as Snooze, leave the item to be decided.
    if (typed.now().some(isForItem) && (await fateOf(item).catch(() => "unknown")))
      changeTyped((all) =>
        all
          .filter((each) => !(isForItem(each) && hasNothingNew(each)))
          .map((each) => (isForItem(each) ? { ...each, isLate: true } : each)),
      );
  } catch (error) {
    if (!isUnanswered(error)) countUnanswered(-1);
    throw error;
  } finally {
    leave();
  }
}

/**
 * Sees that what is typed in `form` reaches the tray, if the item around it is decided elsewhere. Call what this returns
 * after a change that draws nothing anew.
 */
export function useRescue(read: () => string, form = ""): () => void {
  const item = useContext(CurrentItem);
  const slot = item && `${item.id} ${item.lane} ${form}`;
  const noted = useRef<string>(undefined);
  function note(): void {
    const text = read();
    if (!item || !slot || text === noted.current) return;
    noted.current = text;
    changeTyped((all) => {
      const others = all.filter((each) => each.slot !== slot);
      const before = all.find((each) => each.slot === slot) ?? { unanswered: 0 };
      return text.trim() ? [...others, { ...before, ...item, account: kept("account"), slot, text }] : others;
    });
  }
  useEffect(() => (slot ? attend(slot) : undefined), [slot]);
  useEffect(note);
  return note;
}

export function UnsentTexts(): ReactNode {
  const keys = attended.useValue();
  return typed
    .useValue()
    .filter((each) => isOfThisAccount(each) && !keys.includes(each.slot) && !keys.includes(each.id))
    .map((each) => <OnceOvertaken key={each.slot} {...each} />);
}

function OnceOvertaken(left: Typed): ReactNode {
  const { id, lane, slot, text } = left;
  const { data: fate } = useQuery({
    queryKey: ["fate", id, lane],
    queryFn: () => fateOf({ id, lane }),
    gcTime: 0,
    refetchInterval: CHECK_EVERY_MS,
  });
  if (!fate) return null;
  const discard = (): void => changeTyped((all) => all.filter((each) => each.slot !== slot));
  return (
    <Callout tone="wait">
      <Stack gap={6}>
        <span className="written">{whyItIsLeft(left, fate)}</span>
        <Copyable value={text}>
          <Button size="compact-sm" variant="default" onClick={discard}>
            Discard text
          </Button>
        </Copyable>
      </Stack>
    </Callout>
  );
}

function whyItIsLeft({ name, isLate, unanswered }: Typed, fate: string): string {
  if (isLate) return `“${name}” has been ${fate}. What you typed after your press was not sent. The whole text was:`;
  return unanswered > 0
    ? `“${name}” has been ${fate}. Your press got no answer, so what you had typed may have been sent:`
    : `“${name}” was ${fate} elsewhere. What you had typed was not sent:`;
}
