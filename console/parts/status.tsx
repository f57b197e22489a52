import type { ReactNode } from "react";
import { inPlainWords } from "./plain-words.js";
import { Sentence } from "./sentence.js";

export type Tone = "good" | "bad" | "wait" | "neutral";

const TONES: Record<string, Tone> = Object.fromEntries([
  ...["delivered", "sent", "approved", "active", "proven", "done", "succeeded"].map((word) => [word, "good"]),
  ...[
    "failed",
    "failing",
    "refused",
    "bounced",
    "partly bounced",
    "not proven",
    "not_listening",
    "no_runner",
    "stalled",
  ].map((word) => [word, "bad"]),
  ...[
    "held",
    "withheld",
    "pending",
    "paused",
    "queued",
    "open",
    "awaiting_approval",
    "retrying",
    "uncertain",
    "running",
    "over_budget",
  ].map((word) => [word, "wait"]),
]);

export function Status({ children }: { children: string }): ReactNode {
  return (
    <span className="status" data-tone={TONES[children]}>
      {children.replace("_", " ")}
    </span>
  );
}

export function Callout({ tone, children }: { tone: Tone; children: ReactNode }): ReactNode {
  return (
    <div className="callout" data-tone={tone} role={tone === "bad" ? "alert" : "status"}>
      {children}
    </div>
  );
}

export function Problem({ error }: { error: Error | null }): ReactNode {
  return (
    error && (
      <Callout tone="bad">
        <Sentence text={inPlainWords(error)} />
      </Callout>
    )
  );
}

export { Time, TimeAhead } from "./time.js";
