import type { ReactNode } from "react";

type Tone = "good" | "bad" | "wait" | "neutral";

const TONES: Record<string, Tone> = Object.fromEntries([
  ...["delivered", "sent", "approved", "active", "proven"].map((word) => [word, "good"]),
  ...["failed", "failing", "bounced", "not proven", "not listening", "no runner"].map((word) => [word, "bad"]),
  ...["held", "withheld", "pending", "paused", "queued", "open", "awaiting_approval", "retrying", "uncertain"].map(
    (word) => [word, "wait"],
  ),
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
