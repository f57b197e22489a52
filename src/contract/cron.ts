import { Cron, CronPattern } from "croner";
import { DAY, MINUTE } from "../platform/time.js";
import { momentsAt, offsetAt } from "./time-zones.js";

/** Cron lines: which ones we take, and when each runs. The console previews with the same code that the server runs by. */

const EXAMPLE = '"0 3 * * *" is every day at 03:00';
const FIVE_FIELDS = "minute, hour, day of the month, month and day of the week";
const NICKNAMES = ["@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually"];
const LONG_NAMES =
  /\b(?:(?:sun|mon|tues|wednes|thurs|fri|satur)days?|tues|thurs?|january|february|march|april|june|july|august|sept(?:ember)?|october|november|december)\b/g;
const FIELD_NAMES: Record<string, string> = { day: "day of the month", dayOfWeek: "day of the week" };

/** A line as it was typed or pasted, in the form that we keep. */
export function tidyCron(typed: string): string {
  return typed
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/\p{Pd}/gu, "-")
    .replace(/ ?([,/-]) ?/g, "$1")
    .replace(/^[ "'`“‘]+|[ "'`”’]+$/g, "")
    .replace(LONG_NAMES, (name) => name.slice(0, 3));
}

/** What is wrong with a tidy line, to follow the word "cron". */
export function faultInCron(line: string): string | undefined {
  if (line.startsWith("@"))
    return NICKNAMES.includes(line) ? undefined : `must be five fields, or one of ${NICKNAMES.join(", ")}`;
  // croner would take a date, and run once.
  if (/:|^\d{4}-/.test(line))
    return `must be a cron line, not a date or a time: ${EXAMPLE}. For work that comes once, send a handoff for later`;
  const fields = line.split(" ");
  if (fields.length > 5)
    return `must have five fields, with no seconds, year or command: ${FIVE_FIELDS}. This has ${fields.length}`;
  if (fields.length < 5) return `must have five fields: ${FIVE_FIELDS}. For example, ${EXAMPLE}`;

  const [, , day = "", , weekday = ""] = fields;
  // Lines with these come from other schedulers, some of which also number the days of the week differently.
  if (/[?+]/.test(line) || day.includes("w"))
    return "must not have ?, + or W, which are not cron. Write * for any day, and days of the week by name";
  // Vixie cron then wants both fields to match, and POSIX and croner either.
  if (day !== "*" && weekday !== "*" && `${day} ${weekday}`.includes("*"))
    return "is ambiguous: crons differ on a * step in one day field when the other is set too. List the days, or make one field *";

  const verdict = Cron.validate(line);
  if (!verdict.valid) {
    const field = verdict.field ? (FIELD_NAMES[verdict.field] ?? verdict.field) : "fields";
    return `has a fault in its ${field}: ${reasonIn(verdict.message)}`;
  }
  return onTheWall(line).nextRun(new Date(0)) ? undefined : "never occurs: none of its months has such a day";
}

function reasonIn(message = ""): string {
  if (message.includes("illegal characters")) return "write numbers, names such as mon or jan, and * , - /";
  if (message.includes("From value is larger")) return "a range must run upwards. Write 22-2 as 22-23,0-2";
  if (message.includes("Invalid value"))
    return "it is out of range. Minutes are 0-59, hours 0-23, days 1-31, months 1-12 and days of the week 0-7";
  return message.replace(/^CronPattern: (Syntax error, )?|\.$/g, "");
}

export function cronInWords(line: string): string {
  return onTheWall(line).describe()?.replace(/\.$/, "") ?? line;
}

/**
 * The first time after `after` at which a valid line runs.
 *
 * croner finds the times on the wall clock, and we place them in the zone. Left to itself, it loses the 02:30 of
 * `30 2,14 * * *` in spring and doubles it in autumn, and loses 23:30 in Nuuk, where the clocks jump from 23:00 to midnight.
 */
export function nextRun({ cron, timezone }: { cron: string; timezone: string }, after: number): number {
  const [wallClock, { hour: hours }] = [onTheWall(cron), new CronPattern(cron)];
  // If the clocks are about to go back, times that the wall has shown already are still to come.
  let wall = after + Math.min(offsetAt(timezone, after), offsetAt(timezone, after + DAY));
  let soonest = Number.POSITIVE_INFINITY;
  for (;;) {
    wall = (wallClock.nextRun(new Date(wall)) as Date).getTime();
    const hour = new Date(wall).getUTCHours();
    // A line that runs in the hours on both sides sets a pace. Any other names a time of day.
    const keepsPace = hours[(hour + 23) % 24] && hours[(hour + 1) % 24];
    const moments = keepsPace ? momentsAt(timezone, wall) : [firstMomentFrom(timezone, wall)];
    soonest = Math.min(soonest, ...moments.filter((moment) => moment > after));
    if ((moments[0] ?? after) > after) return soonest;
  }
}

/** For a time that the clocks jump over, this is the moment of the jump. */
function firstMomentFrom(timezone: string, wall: number): number {
  return momentsAt(timezone, wall)[0] ?? firstMomentFrom(timezone, wall + MINUTE);
}

/** The line on a clock that never changes. */
function onTheWall(line: string): Cron {
  return new Cron(line, { timezone: "UTC" });
}
