import { InvalidArgumentError } from "@commander-js/extra-typings";
import { lengthOf } from "../contract/when.js";
import { isoTime } from "../platform/time.js";
import { isOnCalendar } from "./local-time.js";

/** Reads an age such as `7d`, or a date or a time. One that names no zone is in this machine's. */
export function pastTime(typed: string): string {
  const text = typed.trim().toLowerCase();
  // A bare `m` is left out: of the past, it is as likely to mean months as minutes.
  const [, age = ""] = /^(\d{1,4} *(?!m\b)[a-z]+)(?: ago)?$/.exec(text) ?? [];
  const length = lengthOf(age);
  if (length !== undefined) return isoTime(Date.now() - length);

  const [, day = "", clock = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[t ](\d\d:.+))?$/.exec(text) ?? [];
  const time = Date.parse(`${day}T${clock.toUpperCase()}`);
  if (isOnCalendar(day) && !Number.isNaN(time)) return isoTime(time);
  throw new InvalidArgumentError("Give a date such as 2026-12-01, or an age such as 12h, 7d or 2w.");
}
