import { lengthOf } from "../contract/when.js";
import { SetupError } from "../platform/errors.js";
import { DAY, isoTime } from "../platform/time.js";
import { clocksAt, isOnCalendar, momentsShowing, WEEKDAYS } from "./local-time.js";

/** Turns what a person types into the API's `when`. What could mean two things is refused, and never guessed at. */

const DAY_AND_CLOCK =
  /^(?:(?<day>.+?),? )??(?:at )?(?<hour>\d\d?)(?::(?<minute>\d\d)(?<second>:\d\d(?:\.\d+)?)?)? ?(?:(?<half>[ap])\.?m\.?)? ?(?<zone>(?:utc)?[+-]\d\d(?::?\d\d)?|[a-z][a-z/_]*)?$/;
const DATE = /^(?:(?<weekday>[a-z]+),? )?(?<date>\d{4}-\d\d-\d\d)$/;
const FORMS = 'Write a time such as "2027-01-05 09:00", "tomorrow 09:00", "friday 5pm" or 17:30, or a wait such as 3d.';

type Parts = Partial<Record<"day" | "hour" | "minute" | "second" | "half" | "zone", string>>;

/** A wait stays a wait, so that a request which is repeated later is still the same request. */
export function futureWait(typed: string): string {
  const text = typed.trim();
  if (lengthOf(text) !== undefined) return text;
  if (/^(in )?[\d.]+$/i.test(text)) refuse(`"${text}" is ambiguous without a unit. Write a wait as 30min, 2h or 3d.`);
  if (/^(in )?[\d.]+ ?(m|mos?|months?|y|years?)$/i.test(text))
    refuse(`"${text}" is ambiguous, as months and years differ in length. Write a wait in min, h, d or w, as in 90d.`);
  refuse(`"${text}" is not a wait such as 30min, 2h, 3d or 1w.`);
}

/** A time in the local zone, or one with its offset, or a wait. */
export function futureTime(typed: string, now = Date.now()): string {
  if (lengthOf(typed) !== undefined || /^\s*(in\s+)?[\d.]+\s*(m|mos?|months?|y|years?)\s*$/i.test(typed))
    return futureWait(typed);
  const text = typed
    .trim()
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/^on /, "")
    .replace(/(?<=\d)t(?=\d)/, " ")
    .replace(/\b(12 )?noon\b/, "12:00")
    // As in "5pm tomorrow".
    .replace(/^(.*(?:\d|[ap]m)) (?:on )?(tomorrow|[a-z]+day)$/, "$2 $1");
  if (/^\d\d?[/.-]\d\d?([/.-]\d|\.?( |$))/.test(text) && !/^\d\d?\.\d\d( ?[ap]m)?$/.test(text))
    refuse(
      `"${typed}" is ambiguous: the day or the month may come first. Put the year first, as in "2027-01-05 09:00".`,
    );
  if (/^\d+$/.test(text))
    refuse(
      `"${typed}" is ambiguous: it may be a time or a wait. Write a time as 17:00 or 5pm, and a wait as 5h or 5d.`,
    );
  if (DATE.test(text) || /^(today|tomorrow)$/.test(text) || weekdayOf(text) !== undefined)
    refuse(`"${typed}" is ambiguous without a time of day. Add one, as in "${text} 09:00".`);

  const parts: Parts = DAY_AND_CLOCK.exec(text)?.groups ?? refuse(`Cannot read "${typed}". ${FORMS}`);
  const clock = clockOf(parts);
  const day = dayOf(parts.day, clock, now);
  return isoTime(parts.zone ? Date.parse(`${day}T${clock}${offsetOf(parts)}`) : onlyMomentShowing(day, clock));
}

function refuse(message: string): never {
  throw new SetupError(message);
}

/** On the 24-hour clock. */
function clockOf({ day = "", hour = "", minute, second = "", half }: Parts): string {
  const isShortForm = minute === undefined || (/^[1-9]$/.test(hour) && !DATE.test(day));
  if (!half && isShortForm) {
    const time = minute ? `${hour}:${minute}` : hour;
    if (Number(hour) < 1 || Number(hour) > 12) refuse(`"${time}" is not a time of day. ${FORMS}`);
    refuse(
      `"${time}" is ambiguous: it may be before or after noon. Write ${time}am or ${time}pm, or as in 09:00 and 21:00.`,
    );
  }
  const hours = half ? (Number(hour) % 12) + (half === "p" ? 12 : 0) : Number(hour);
  const clock = `${String(hours).padStart(2, "0")}:${minute ?? "00"}${second}`;
  if (!/^([01]\d|2[0-3])(:[0-5]\d)+(\.\d+)?$/.test(clock) || (half && (Number(hour) < 1 || Number(hour) > 12)))
    refuse("There is no such time of day. Write it from 00:00 to 23:59, or from 12am to 11:59pm.");
  return clock;
}

function weekdayOf(word: string): number | undefined {
  const index = WEEKDAYS.findIndex((name) => word.length >= 3 && name.toLowerCase().startsWith(word));
  return index < 0 ? undefined : index;
}

function dayOf(words: string | undefined, clock: string, now: number): string {
  const today = clocksAt(now);
  // Counted on the calendar, as a day on which the clocks change is not 24 hours long.
  const inDays = (count: number): string => isoTime(Date.parse(today.day) + count * DAY).slice(0, 10);
  const isStillToCome = clock >= today.clock.slice(0, 5);
  if (words === undefined) return inDays(isStillToCome ? 0 : 1);
  if (words === "today") return today.day;
  if (words === "tomorrow") return inDays(1);

  const { weekday: named, date } = DATE.exec(words)?.groups ?? {};
  if (date) {
    if (!isOnCalendar(date)) refuse(`There is no day ${date}. Write the year, the month and then the day.`);
    const actual = new Date(date).getUTCDay();
    if (named && weekdayOf(named) !== actual) refuse(`${date} is a ${WEEKDAYS[actual]}. Give the date alone.`);
    return date;
  }

  const weekday = weekdayOf(words.replace(/^(next|this) /, "")) ?? refuse(`Cannot read the day "${words}". ${FORMS}`);
  const ahead = (weekday - new Date(now).getDay() + 7) % 7 || (isStillToCome ? 0 : 7);
  if (ahead === 0 || (words.startsWith("next ") && ahead < 7))
    refuse(`"${words}" is ambiguous. Write "${inDays(ahead)} ${clock}" or "${inDays(ahead + 7)} ${clock}".`);
  return inDays(ahead);
}

function offsetOf({ day = "", zone = "" }: Parts): string {
  const [, hours, minutes = "00"] = /^(?:utc)?([+-](?:0\d|1[0-4])):?([0-5]\d)?$/.exec(zone) ?? [];
  const example = 'as in "2027-01-05 09:00 -05:00"';
  if (!hours && zone !== "z" && zone !== "utc") {
    const fault = /^[a-z]{1,4}t$/.test(zone)
      ? `"${zone.toUpperCase()}" is ambiguous, as zones share their abbreviations`
      : `Cannot read "${zone}" as an offset`;
    refuse(`${fault}. Leave it out for local time, or give the offset, ${example}.`);
  }
  if (!DATE.test(day)) refuse(`The day is ambiguous, as it may be another in that zone. Give the date, ${example}.`);
  return hours ? `${hours}:${minutes}` : "Z";
}

function onlyMomentShowing(day: string, clock: string): number {
  const [first, second] = momentsShowing(day, clock);
  if (first === undefined)
    refuse(
      `There is no ${clock} on ${day}: the clocks skip it for daylight saving. Give a time before or after the change.`,
    );
  if (second === undefined) return first;
  const both = [first, second].map((at) => `"${day} ${clock} ${clocksAt(at).offset}"`).join(" or ");
  refuse(`${clock} on ${day} is ambiguous: the clocks go back, and show it twice. Write ${both}.`);
}
