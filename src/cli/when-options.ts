import { Option } from "@commander-js/extra-typings";
import { SetupError } from "../platform/errors.js";
import { futureTime, futureWait } from "./future-time.js";

export interface WhenOptions {
  in?: string;
  at?: string;
}

export function inOption(does: string) {
  return new Option("--in <wait>", `${does} after a wait, such as 30min, 2h or 3d`);
}

export function atOption(does: string) {
  return new Option("--at <time>", `${does} at a local time, such as "2027-01-05 09:00", "tomorrow 09:00" or 5pm`);
}

/** The API's `when`, from a pair of options whose names start with `prefix`. */
export function whenFrom({ in: wait, at }: WhenOptions, prefix = "--"): string | undefined {
  if (wait !== undefined && at !== undefined)
    throw new SetupError(`The time is ambiguous with both ${prefix}in and ${prefix}at. Give one of them.`);
  if (wait !== undefined) return futureWait(wait);
  return at === undefined ? undefined : futureTime(at);
}
