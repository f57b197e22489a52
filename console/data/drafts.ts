import { useRef, useState } from "react";
import { keep, kept } from "./kept.js";

/**
 * State that outlasts a reload, Back and the end of a sign-in, until it is forgotten. Never for a secret. The function that
 * forgets it spares what has been typed since it was handed out, as that cannot have been sent.
 */
export function useDraft<T>(name: string, initial: T): [T, (value: T) => void, () => void] {
  const key = `draft ${name}`;
  const [typed, setTyped] = useState<{ key: string; value: T | undefined }>();
  const latest = useRef(typed);
  function set(value: T | undefined): void {
    keep(key, value);
    latest.current = { key, value };
    setTyped(latest.current);
  }
  function forget(): void {
    if (latest.current === typed) set(undefined);
  }
  return [(typed?.key === key ? typed.value : kept<T>(key)) ?? initial, set, forget];
}
