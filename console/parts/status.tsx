import type { ReactNode } from "react";
import { DAY } from "../../src/platform/time.js";
import { To } from "./layout.js";

type Tone = "good" | "bad" | "wait" | "neutral";

const TONES: Record<string, Tone> = Object.fromEntries([
  ...["delivered", "sent", "approved", "active", "proven", "done", "succeeded"].map((word) => [word, "good"]),
  ...["failed", "failing", "refused", "bounced", "not proven", "not_listening", "no_runner", "stalled"].map((word) => [
    word,
    "bad",
  ]),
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
  return error && <Callout tone="bad">{error.message}</Callout>;
}

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** In the reader's own time zone, and without the date if it is today's. */
export function Time({ at }: { at: string | null }): ReactNode {
  if (!at) return null;
  const date = new Date(at);
  return (
    <time dateTime={at} title={at}>
      {(date.toDateString() === new Date().toDateString() ? CLOCK : CALENDAR).format(date)}
    </time>
  );
}

const MINUTES = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DATE = new Intl.DateTimeFormat(undefined, { weekday: "short", day: "numeric", month: "short", year: "numeric" });

/** For a time that someone has chosen, as in "tomorrow at 09:00". */
export function TimeAhead({ at }: { at: string }): ReactNode {
  const date = new Date(at);
  const midnightBefore = (time: Date): number => new Date(time).setHours(0, 0, 0, 0);
  const days = Math.round((midnightBefore(date) - midnightBefore(new Date())) / DAY);
  return (
    <time dateTime={at} title={at}>
      {["today", "tomorrow"][days] ?? DATE.format(date)} at {MINUTES.format(date)}
      {days > 1 && ` (in ${days} days)`}
    </time>
  );
}

/** One of the server's sentences, with its times as the reader's clock shows them, and its runs as links. */
export function WithTimes({ text }: { text: string }): ReactNode {
  return text.split(/(\d{4}-\d\d-\d\dT[\d:]{8}Z|\brun_[0-9a-f]{16,32}\b)/).map((part, index) =>
    // biome-ignore lint/suspicious/noArrayIndexKey: the parts of one sentence keep their order.
    index % 2 ? <TimeOrRun key={index} named={part} /> : part,
  );
}

function TimeOrRun({ named }: { named: string }): ReactNode {
  return named.startsWith("run_") ? <To href={`/runs/${named}`}>{named}</To> : <Time at={named} />;
}
