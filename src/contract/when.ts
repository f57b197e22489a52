import { z } from "zod";
import { DAY, HOUR, MINUTE, SECOND } from "../platform/time.js";
import * as field from "./fields.js";

/** A time that is yet to come, given as such or as a wait. A model may not know what time it is. */

export const FURTHEST_AHEAD = 366 * DAY;

/** Months and years have no fixed length, so they are left out. */
const UNITS: [RegExp, number][] = [
  [/^(s|secs?|seconds?)$/, SECOND],
  [/^(m|mins?|minutes?)$/, MINUTE],
  [/^(h|hrs?|hours?)$/, HOUR],
  [/^(d|days?)$/, DAY],
  [/^(w|wks?|weeks?)$/, 7 * DAY],
];
const PART = /(\d{1,9}(?:\.\d{1,3})?) *([a-z]+)(?:,? *(?:and )?)/gy;
/** ISO 8601-1, 5.5.2, as in P3D or PT1H30M. */
const ISO_DURATION = /^p(\d+w)?(\d+d)?(?:t((?:\d+[hms])+))?$/;

/** The milliseconds in `3d`, `in 2 hours` or `1h30m`. Undefined for anything else. */
export function lengthOf(typed: string): number | undefined {
  // To many people 3M is three months.
  if (/^\W*(in\s+)?[\d.]+\s*M\s*$/.test(typed)) return undefined;
  const spaced = typed.trim().toLowerCase().replace(/\s+/g, " ");
  const text = ISO_DURATION.exec(spaced)?.slice(1).join("") ?? spaced.replace(/^(in |\+)/, "");
  const parts = [...text.matchAll(PART)];
  if (parts.length === 0 || parts.map(([whole]) => whole).join("") !== text) return undefined;
  const lengths = parts.map(
    ([, count, unit = ""]) => Number(count) * (UNITS.find(([name]) => name.test(unit))?.[1] ?? NaN),
  );
  const length = Math.round(lengths.reduce((sum, each) => sum + each));
  return Number.isNaN(length) ? undefined : length;
}

/** RFC 3339, 5.6, which allows a space and lower case. The seconds may be left out. */
function timeOf(typed: string): number | undefined {
  const text = typed
    .toUpperCase()
    .replace(/^(\S{10})[T ](\d\d:\d\d)(:[\d.]+)? ?/, (_, day, clock, seconds = ":00") => `${day}T${clock}${seconds}`);
  return z.iso.datetime({ offset: true }).safeParse(text).success ? Date.parse(text) : undefined;
}

/** The time that a valid `when` names. A wait is counted from `start`. */
export function momentOf(when: string, start: number): number {
  return timeOf(when) ?? start + (lengthOf(when) ?? 0);
}

function ruleBrokenBy(text: string): string {
  if (timeOf(`${text}Z`) ?? timeOf(`${text}T00:00Z`))
    return "is ambiguous without a time of day and an offset. Write it as 2027-01-05T09:00:00+01:00, or give a wait such as 3d";
  if (/^(in )?[\d.]+ ?(M|mo|mos|months?|y|years?)?$/i.test(text))
    return "is ambiguous: give the wait in s, min, h, d or w, as in 30min or 90d";
  return "must be a wait such as 30min, 2h or 3d, or a time with its offset such as 2027-01-05T09:00:00+01:00";
}

export const when = field.textUpTo(100).superRefine((text, context) => {
  if ((timeOf(text) ?? lengthOf(text)) === undefined) context.addIssue(ruleBrokenBy(text));
});

export const WHEN_IN_WORDS = 'A wait such as "30min", "2h" or "3d", or an ISO 8601 time with its offset.';
