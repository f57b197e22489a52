import { useDidUpdate } from "@mantine/hooks";
import { type ReactNode, useEffect, useEffectEvent, useState } from "react";
import { isActing, onAction } from "../data/hooks.js";

/** Another device may undo anything, and the page cannot always tell. */
const TRUSTED_FOR_MS = 30_000;

/**
 * A word on what an action came to, such as "Saved.". It goes as soon as it may no longer be true: at the next edit or
 * action, when `about` is changed from elsewhere, and after a while. It stays for as long as `mustStay` says so.
 */
export function useOutcome(about?: unknown, mustStay?: () => boolean): [ReactNode, (outcome: ReactNode) => void] {
  const [outcome, setOutcome] = useState<ReactNode>();
  const expire = useEffectEvent(() => mustStay?.() || setOutcome(undefined));
  useDidUpdate(() => void (isActing() || expire()), [JSON.stringify(about)]);
  useEffect(() => {
    if (!outcome) return;
    const timer = setTimeout(expire, TRUSTED_FOR_MS);
    const onInput = (event: Event): unknown => event.isTrusted && expire();
    const stop = onAction(expire);
    addEventListener("input", onInput);
    return () => {
      clearTimeout(timer);
      stop();
      removeEventListener("input", onInput);
    };
  }, [outcome]);
  return [outcome, setOutcome];
}
