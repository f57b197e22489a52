import type { ReactNode } from "react";
import { DAY } from "../../src/platform/time.js";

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
