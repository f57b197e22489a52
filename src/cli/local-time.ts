import { instant } from "../contract/fields.js";
import { DAY, isoTime, MINUTE } from "../platform/time.js";

/** This machine's time zone, or in the console the browser's. */

export const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/** Date.parse would take 30 February for a day in March. */
export function isOnCalendar(day: string): boolean {
  return instant.safeParse(day).success;
}

function offsetAt(at: number): number {
  return -new Date(at).getTimezoneOffset() * MINUTE;
}

/** What the clocks show at a moment, as in `2027-01-05`, `09:00` and `+01:00`. */
export function clocksAt(at: number): { day: string; clock: string; offset: string } {
  const offset = offsetAt(at);
  const shown = isoTime(at + offset);
  return {
    day: shown.slice(0, 10),
    clock: shown.slice(11, 19).replace(/:00$/, ""),
    offset: (offset < 0 ? "-" : "+") + isoTime(Math.abs(offset)).slice(11, 16),
  };
}

/** When the clocks show this, earliest first. A change of daylight saving makes that never, or twice. */
export function momentsShowing(day: string, clock: string): number[] {
  const asUtc = Date.parse(`${day}T${clock}Z`);
  const offsets = new Set([offsetAt(asUtc - DAY), offsetAt(asUtc + DAY)]);
  return [...offsets].map((offset) => asUtc - offset).filter((at) => at + offsetAt(at) === asUtc);
}

/** As in `Tuesday 2027-01-05 09:00 +01:00`, which `--at` takes back. */
export function localTime(iso: string): string {
  const { day, clock, offset } = clocksAt(Date.parse(iso));
  return `${WEEKDAYS[new Date(iso).getDay()]} ${day} ${clock} ${offset}`;
}
