import { expect, test } from "vitest";
import { nextRun } from "../../src/contract/cron.js";
import { DAY, HOUR, MINUTE } from "../../src/platform/time.js";

function runs(cron: string, timezone: string, from: string, until: number) {
  const found: number[] = [];
  for (let at = nextRun({ cron, timezone }, Date.parse(from)); at < until; at = nextRun({ cron, timezone }, at))
    found.push(at);
  return found;
}

test.for([
  ["30 2 * * *", "Europe/Berlin", "2027-03-27T00:00Z", ["03-27T01:30", "03-28T01:00", "03-29T00:30"]],
  ["30 2 * * *", "Europe/Berlin", "2027-10-30T00:00Z", ["10-30T00:30", "10-31T00:30", "11-01T01:30"]],
  ["30 2 * * *", "America/New_York", "2027-03-13T00:00Z", ["03-13T07:30", "03-14T07:00", "03-15T06:30"]],
  ["30 2 * * *", "America/New_York", "2027-11-06T00:00Z", ["11-06T06:30", "11-07T07:30", "11-08T07:30"]],
  ["30 1 * * *", "America/New_York", "2027-11-06T00:00Z", ["11-06T05:30", "11-07T05:30", "11-08T06:30"]],
  ["@daily", "America/Santiago", "2027-09-04T00:00Z", ["09-04T04:00", "09-05T04:00", "09-06T03:00"]],
  ["30 23 * * *", "America/Santiago", "2027-04-03T00:00Z", ["04-03T02:30", "04-04T02:30", "04-05T03:30"]],
  ["15 2 * * *", "Australia/Lord_Howe", "2027-10-01T00:00Z", ["10-01T15:45", "10-02T15:30", "10-03T15:15"]],
  ["45 1 * * *", "Australia/Lord_Howe", "2027-04-02T00:00Z", ["04-02T14:45", "04-03T14:45", "04-04T15:15"]],
  // croner alone gets the rest wrong.
  ["30 2,14 * * *", "Europe/Berlin", "2027-03-27T20:00Z", ["03-28T01:00", "03-28T12:30"]],
  ["30 2,14 * * *", "Europe/Berlin", "2027-10-30T20:00Z", ["10-31T00:30", "10-31T13:30"]],
  ["*/30 2 * * *", "Europe/Berlin", "2027-03-27T20:00Z", ["03-28T01:00", "03-29T00:00"]],
  ["30 23 * * *", "America/Nuuk", "2027-03-27T00:00Z", ["03-27T01:30", "03-28T01:00", "03-29T00:30"]],
] as const)("%s in %s, from %s, neither skips a day nor doubles one", ([cron, zone, from, expected]) => {
  const found = runs(cron, zone, from, Date.parse(`2027-${expected.at(-1)}Z`) + 1);

  expect(found.map((at) => new Date(at).toISOString().slice(5, 16))).toEqual(expected);
});

test.for([
  ["@hourly", HOUR, "Europe/Berlin", "2027-10-30T22:00Z"],
  ["30 * * * *", HOUR, "Europe/Berlin", "2027-03-27T22:00Z"],
  ["*/15 * * * *", 15 * MINUTE, "America/New_York", "2027-11-07T03:00Z"],
  ["*/15 0-6 * * *", 15 * MINUTE, "Europe/Berlin", "2027-10-30T22:00Z"],
  ["*/15 * * * *", 15 * MINUTE, "America/Santiago", "2027-04-04T00:00Z"],
  ["*/15 * * * *", 15 * MINUTE, "Australia/Lord_Howe", "2027-04-03T12:00Z"],
  ["*/15 * * * *", 15 * MINUTE, "Australia/Lord_Howe", "2027-10-02T12:00Z"],
] as const)("%s keeps its pace of %i ms in %s, from %s", ([cron, pace, zone, from]) => {
  const found = runs(cron, zone, from, Date.parse(from) + 6 * HOUR + 1);

  expect(found).toEqual(Array.from({ length: (6 * HOUR) / pace }, (_, index) => Number(found[0]) + index * pace));
});

test("through a year, a nightly line runs once a day at its time, from whichever moment it is asked", () => {
  let seed = 16;
  const below = (limit: number) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  const zones =
    "Europe/London America/Havana Africa/Cairo Africa/Casablanca Pacific/Chatham Antarctica/Troll Asia/Beirut America/St_Johns";
  for (const timezone of zones.split(" ")) {
    const [hour, minute] = [below(4), below(60)];
    const cron = `${minute} ${hour} * * *`;
    const format = new Intl.DateTimeFormat("sv", { timeZone: timezone, dateStyle: "short", timeStyle: "short" });
    const wallAt = (at: number) => Date.parse(`${format.format(at).replace(" ", "T")}Z`);
    const found = runs(cron, timezone, "2027-01-01T00:00Z", Date.parse("2028-01-01T00:00Z"));
    const firstWall = Math.floor(wallAt(Number(found[0])) / DAY) * DAY + hour * HOUR + minute * MINUTE;

    expect(found, timezone).toHaveLength(365);
    found.forEach((at, day) => {
      const wanted = firstWall + day * DAY;
      const [hasCome, hadCome] = [at, at - MINUTE].map((moment) => wallAt(moment) >= wanted);
      const fromEarlier = nextRun({ cron, timezone }, at - 1 - below(21 * HOUR));
      expect([hasCome, hadCome, fromEarlier], `${cron} in ${timezone}, day ${day}`).toEqual([true, false, at]);
    });
  }
});
