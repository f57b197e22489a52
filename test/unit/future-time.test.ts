import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { futureTime, futureWait } from "../../src/cli/future-time.js";
import { localTime } from "../../src/cli/local-time.js";

/** A Saturday, 13:00 in Berlin. The clocks go forward that night. */
const NOW = Date.parse("2027-03-27T12:00Z");

beforeEach(() => void vi.stubEnv("TZ", "Europe/Berlin"));
afterEach(() => void vi.unstubAllEnvs());

test.for([
  ["2027-04-05 09:00", "2027-04-05T07:00Z"],
  ["\uFEFF 2027-12-05T09:00:30\r\n", "2027-12-05T08:00:30Z"],
  ["2027-04-05 9:00", "2027-04-05T07:00Z"],
  ["2027-04-05T09:00:00.250Z", "2027-04-05T09:00:00.250Z"],
  ["2027-04-05T09:00:00-05:00", "2027-04-05T14:00Z"],
  ["2027-04-05 09:00 +0530", "2027-04-05T03:30Z"],
  ["2027-04-05 09:00 UTC", "2027-04-05T09:00Z"],
  ["2027-10-31 02:30 +01:00", "2027-10-31T01:30Z"],
  ["17:30", "2027-03-27T16:30Z"],
  ["13:00", "2027-03-27T12:00Z"],
  ["at 5 P.M.", "2027-03-27T16:00Z"],
  ["5:30\u202fPM", "2027-03-27T16:30Z"],
  ["09:00", "2027-03-28T07:00Z"],
  ["12am", "2027-03-27T23:00Z"],
  ["noon", "2027-03-28T10:00Z"],
  ["today 6pm", "2027-03-27T17:00Z"],
  ["Tomorrow  at 09:00", "2027-03-28T07:00Z"],
  ["5pm tomorrow", "2027-03-28T15:00Z"],
  ["Mon, 9am", "2027-03-29T07:00Z"],
  ["on friday 17:00", "2027-04-02T15:00Z"],
  ["saturday 09:00", "2027-04-03T07:00Z"],
] as const)("%j is %s", ([typed, meant]) => {
  expect(futureTime(typed, NOW)).toBe(new Date(meant).toISOString());
});

test.for([
  ["2027-10-31 02:30", 'twice. Write "2027-10-31 02:30 +02:00" or "2027-10-31 02:30 +01:00"'],
  ["tomorrow 02:30", "no 02:30 on 2027-03-28: the clocks skip it"],
  ["05/01/2027", "the day or the month may come first"],
  ["5.1.2027 09:00", "the day or the month may come first"],
  ["5", "a time or a wait"],
  ["5:30", "5:30am or 5:30pm"],
  ["tomorrow 9", "9am or 9pm"],
  ["2027-04-05", 'without a time of day. Add one, as in "2027-04-05 09:00"'],
  ["Friday", "without a time of day"],
  ["5pm CST", '"CST" is ambiguous'],
  ["17:00 UTC", "The day is ambiguous"],
  ["saturday 5pm", '"2027-03-27 17:00" or "2027-04-03 17:00"'],
  ["next monday 09:00", '"2027-03-29 09:00" or "2027-04-05 09:00"'],
  ["friday 2027-04-05 09:00", "is a Monday"],
  ["2027-02-30 09:00", "no day 2027-02-30"],
  ["2027-04-05 09:00 +25:00", "as an offset"],
  ["24:00", "no such time"],
  ["17pm", "no such time"],
  ["3M", "is ambiguous"],
  ["soon", "Cannot read"],
  ["", "Cannot read"],
] as const)("%j is refused: %s", ([typed, words]) => {
  expect(() => futureTime(typed, NOW)).toThrow(words);
});

test("a wait stays a wait, and needs its unit", () => {
  expect([futureWait(" 3d "), futureTime("in 2 hours")]).toEqual(["3d", "in 2 hours"]);
  expect(() => futureWait("3")).toThrow("ambiguous without a unit");
  expect(() => futureWait("17:30")).toThrow("not a wait");
});

test.for([
  ["America/St_Johns", "Saturday 2027-10-30 23:00 -02:30"],
  ["Asia/Kathmandu", "Sunday 2027-10-31 07:15 +05:45"],
  ["Europe/Berlin", "Sunday 2027-10-31 02:30 +01:00"],
] as const)("in %s a time is shown as %s, which can be typed again", ([zone, words]) => {
  vi.stubEnv("TZ", zone);
  const at = "2027-10-31T01:30:00.000Z";
  expect([localTime(at), futureTime(words, NOW)]).toEqual([words, at]);
});
