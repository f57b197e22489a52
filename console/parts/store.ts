import { useSyncExternalStore } from "react";

interface Store<T> {
  change(to: (now: T) => T): void;
  now(): T;
  useValue(): T;
}

/** A value that outlives the components that show it. */
export function createStore<T>(initial: T): Store<T> {
  let value = initial;
  const listeners = new Set<() => void>();
  function subscribe(listener: () => void): () => void {
    listeners.add(listener);
    return () => listeners.delete(listener);
  }
  return {
    change(to) {
      value = to(value);
      for (const listener of listeners) listener();
    },
    now: () => value,
    useValue: () => useSyncExternalStore(subscribe, () => value),
  };
}
