import { useState } from "react";
import { keep, kept } from "./kept.js";

/** State that outlasts a reload, Back and the end of a sign-in, until it is forgotten. Never for a secret. */
export function useDraft<T>(name: string, initial: T): [T, (value: T) => void, () => void] {
  const key = `draft ${name}`;
  const [typed, setTyped] = useState<{ key: string; value: T | undefined }>();
  function set(value: T | undefined): void {
    keep(key, value);
    setTyped({ key, value });
  }
  return [(typed?.key === key ? typed.value : kept<T>(key)) ?? initial, set, () => set(undefined)];
}
