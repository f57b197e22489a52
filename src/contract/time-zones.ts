import { DAY, SECOND } from "../platform/time.js";

/** IANA time zones. A "wall" time is what a zone's clocks show, held as if that were UTC. */

const ADVICE = "Give an IANA zone such as Europe/Berlin, America/New_York, Asia/Kolkata or UTC";

function resolved(name: string): string | undefined {
  try {
    return new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

/** A zone as it was typed, in its usual spelling. */
export function tidyZone(typed: string): string {
  const name = typed
    .trim()
    .toLowerCase()
    .replace(/ ?\/ ?/g, "/")
    .replace(/\s+/g, "_");
  const known = resolved(name);
  if (known === "UTC" || known?.toLowerCase() === name) return known;
  // Intl answers some names with an older one, such as Kiev for Kyiv, which is not what the owner wrote.
  return name.replace(/^us\/|(?<![a-z])[a-z]/g, (start) => start.toUpperCase());
}

/** What is wrong with a tidy zone, to follow the word "timezone". */
export function faultInZone(name: string): string | undefined {
  if (name === "UTC") return undefined;
  // Intl takes EST for Panama, which has no summer time, and BST for Bangladesh.
  if (/^[a-z]{2,4}$|^(utc|gmt)?_?[+-]\d/i.test(name))
    return `is ambiguous: an abbreviation or an offset does not say where you are, or when the clocks change. ${ADVICE}`;
  return resolved(name) ? undefined : `is not a known zone. ${ADVICE}`;
}

/** The zone of the machine or the browser. Undefined if it is set to something that names no place. */
export function ownZone(): string | undefined {
  const name = tidyZone(new Intl.DateTimeFormat().resolvedOptions().timeZone ?? "");
  return faultInZone(name) ? undefined : name;
}

/** A format is slow to make, and there are only some hundred zones. */
const offsetFormats = new Map<string, Intl.DateTimeFormat>();

/** How far the zone's clocks are ahead of UTC at this moment. */
export function offsetAt(timeZone: string, moment: number): number {
  const format = offsetFormats.get(timeZone) ?? new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  offsetFormats.set(timeZone, format);
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(moment)) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60) * SECOND;
}

/** When the zone's clocks show this time: never if they jump over it, and twice, in order, if they go back over it. */
export function momentsAt(timeZone: string, wall: number): number[] {
  const offsets = new Set([offsetAt(timeZone, wall - DAY), offsetAt(timeZone, wall + DAY)]);
  return [...offsets].map((offset) => wall - offset).filter((moment) => moment + offsetAt(timeZone, moment) === wall);
}

/** Such as "Friday 1 January 2027 at 03:00". */
export function timeInZone(moment: number | string, timeZone: string): string {
  const date = new Date(moment);
  const day = date.toLocaleDateString("en-GB", { timeZone, dateStyle: "full" }).replace(",", "");
  return `${day} at ${date.toLocaleTimeString("en-GB", { timeZone, timeStyle: "short" })}`;
}
