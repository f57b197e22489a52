/** The reasons to ask that come of an address's outbound policy and its lists, and so change when those do. */

export const ALWAYS_ASKS = "This address asks before every send.";
export const IS_BLOCKED = " is on this address's block list.";
export const IS_UNKNOWN = " is not a recipient that this address may write to.";
export const NOW_COVERED = "The address's policy has changed, and would now let this mail go. It still waits for you.";

export function isOfPolicy(reason: string): boolean {
  return [ALWAYS_ASKS, IS_BLOCKED, IS_UNKNOWN, NOW_COVERED].some((words) => reason.includes(words));
}

export function blockedIn(reasons: string[]): string[] {
  return reasons.filter((reason) => reason.endsWith(IS_BLOCKED)).map((reason) => reason.slice(0, -IS_BLOCKED.length));
}
