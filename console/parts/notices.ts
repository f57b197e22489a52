import type { ReactNode } from "react";
import { onAction } from "../data/hooks.js";
import type { Tone } from "./status.js";
import { createStore } from "./store.js";

interface Notice {
  id: number;
  message: ReactNode;
  tone: Tone;
  undo?(): Promise<unknown>;
  /** The page on which it was given. */
  path: string;
}

export const lastNotice = createStore<Notice | undefined>(undefined);
let count = 0;

/** Says what came of an action whose row has gone. It stays until the next action, or the next page. */
export function announce(
  message: ReactNode,
  { tone = "good", undo }: Partial<Pick<Notice, "tone" | "undo">> = {},
): void {
  lastNotice.change(() => ({ id: ++count, message, tone, undo, path: location.pathname }));
}

export function dismissNotice(): void {
  lastNotice.change(() => undefined);
}

onAction(dismissNotice);
