import { describe, expect, onTestFinished, vi } from "vitest";
import type { Arguments } from "../../src/client/index.js";
import { Disk } from "../../src/platform/store/sqlite/disk.js";
import { DAY, HOUR, MINUTE, onPostgres, refusal, SECOND, startWorld, test, times } from "../support/world.js";

const HOURLY = { to: "agent", summary: "Check the queue", cron: "0 * * * *", timezone: "UTC" };

/** It is 08:00 UTC. Nothing wakes the lane, unless `wakes` is set. */
async function start(settings: Partial<Arguments<"createSchedule">> = {}, { wakes = false } = {}) {
  const world = await startWorld();
  const { owner } = world;
  const agent = await world.lane("agent", wakes ? {} : undefined);
  const { id } = await owner.createSchedule({ ...HOURLY, ...settings });
  const read = () => owner.getSchedule({ id });
  const lastId = async () => String((await read()).last_handoff?.id);
  return {
    world,
    owner,
    agent,
    id,
    read,
    lastId,
    finish: async (result?: string) => agent.closeHandoff({ id: await lastId(), result }),
    /** The times of day of its handoffs, oldest first. */
    async sent() {
      const { data } = await owner.listNotes({ limit: 200 });
      return data
        .filter(({ from }) => from === `schedule:${id}`)
        .map(({ created_at }) => created_at.slice(11, 16))
        .reverse();
    },
    alerts: async () => (await owner.listHandoffs()).data.map(({ summary }) => summary),
  };
}

describe("a tick", () => {
  test("wakes the lane at its time in its zone, and its result is kept in no inbox", async () => {
    const nightly = { cron: "0 3 * * *", timezone: "Europe/Berlin", body: "All of it" };
    const { world, owner, agent, id, read, finish, lastId } = await start(nightly, { wakes: true });
    expect(await read()).toMatchObject({
      next_at: "2026-10-17T01:00:00.000Z",
      in_words: "At 03:00",
      last_handoff: null,
    });

    await world.pass(17 * HOUR - 1);
    expect(world.receiver.calls).toEqual([]);
    await world.pass(1);

    expect(world.receiver.calls).toHaveLength(1);
    expect(await agent.getHandoff({ id: await lastId() })).toMatchObject({
      from: `schedule:${id}`,
      summary: HOURLY.summary,
      body: "All of it",
    });
    const { result_id } = await finish("Nothing was stuck");
    expect(await read()).toMatchObject({
      next_at: "2026-10-18T01:00:00.000Z",
      last_handoff: { status: "closed", result_id },
    });
    expect(await owner.getNote({ id: String(result_id) })).toMatchObject({ body: "Nothing was stuck", to: null });
    expect([(await owner.listHandoffs()).data, (await agent.listHandoffs()).data]).toEqual([[], []]);
  });

  test("uses the wake allowance", async () => {
    const { world, owner } = await start({}, { wakes: true });
    const before = await owner.getUsage();

    await world.pass(HOUR);

    expect([before, await owner.getUsage()]).toMatchObject([{ wakes: 0 }, { wakes: 1 }]);
  });

  test("comes once for all that were missed while the server was off", async () => {
    const { world, read, finish, sent } = await start();
    await world.server.stop();
    world.clock.advance(3 * DAY + 20 * MINUTE);
    await world.restart();
    await world.settle();
    await finish();
    await world.pass(MINUTE);

    expect(await sent()).toEqual(["08:20"]);
    expect(await read()).toMatchObject({ next_at: "2026-10-19T09:00:00.000Z", skipped: null });
  });

  test("is skipped while the last is open or snoozed, also by a second, and the schedule says so", async () => {
    const { world, agent, read, finish, sent, lastId, alerts } = await start();
    await world.pass(HOUR);
    await world.pass(HOUR);
    await agent.snoozeHandoff({ id: await lastId(), until: "1d" });
    await world.pass(HOUR);
    expect(await read()).toMatchObject({
      last_handoff: { status: "snoozed" },
      skipped: { count: 2, last_at: "2026-10-16T11:00:00.000Z", why: expect.stringContaining(await lastId()) },
    });
    expect(await alerts()).toEqual([]);

    await world.pass(SECOND);
    await finish();
    await world.pass(MINUTE - SECOND);
    await world.pass(59 * MINUTE);

    expect(await sent()).toEqual(["09:00", "12:00"]);
    expect((await read()).skipped).toBeNull();
  });

  test("is not repeated when the clock is set back, even after an edit", async () => {
    const { world, owner, id, finish, sent } = await start();
    await world.pass(HOUR);
    await finish();
    world.clock.setBack(90 * MINUTE);
    for (let step = 0; step < 3; step++) await world.pass(20 * MINUTE);
    await owner.updateSchedule({ id, timezone: "Europe/London" });
    for (let step = 0; step < 3; step++) await world.pass(30 * MINUTE);

    expect(await sent()).toEqual(["09:00", "10:00"]);
  });

  test("does not wait for a date that a wrong clock once showed", async () => {
    const { world, finish, sent } = await start();
    await world.pass(3650 * DAY);
    await finish();
    world.clock.setBack(3650 * DAY);
    // So that the server has noticed before the clock goes on.
    await world.restart();
    await world.pass(SECOND);
    for (let step = 0; step < 2; step++) await world.pass(HOUR);

    expect(await sent()).toEqual(["08:00", "10:00"]);
  });

  test("comes after the last one's thread is deleted", async () => {
    const { world, owner, read, sent } = await start();
    await world.pass(HOUR);
    await owner.deleteThread({ id: String((await read()).last_handoff?.thread_id) });
    expect((await read()).last_handoff).toBeNull();
    await world.pass(HOUR);

    expect(await sent()).toEqual(["10:00"]);
  });

  test.skipIf(onPostgres)("waits out a full disk, and a change of words meanwhile", async () => {
    const { world, owner, id, sent } = await start();
    const free = vi.spyOn(Disk.prototype, "freeBytes", "get").mockReturnValue(0);
    onTestFinished(() => free.mockRestore());
    await world.pass(30 * MINUTE);
    expect((await world.http("GET", "/healthz")).status).toBe(503);
    for (let step = 0; step < 8; step++) await world.pass(5 * MINUTE);
    await owner.updateSchedule({ id, ...HOURLY, summary: "Other words" });
    expect(await sent()).toEqual([]);

    free.mockRestore();
    await world.pass(MINUTE);
    await world.pass(MINUTE);

    expect(await sent()).toEqual([expect.stringMatching(/^09:1[12]$/)]);
  });
});

describe("a schedule that is held up in a lane that nothing watches", () => {
  test.for(["closed", "paused", "deleted"] as const)("alerts the owner once, until it is %s", async (ending) => {
    const { world, owner, id, finish, alerts } = await start({ cron: "0 8 * * *" });
    await world.pass(DAY);
    await world.pass(DAY - 1);
    expect(await alerts()).toEqual([]);
    await world.pass(1);
    await world.pass(DAY);
    expect(await alerts()).toEqual([`A schedule for the lane "agent" is skipping its runs: ${id}`]);

    if (ending === "closed") await finish().then(world.settle);
    else await (ending === "paused" ? owner.updateSchedule({ id, paused: true }) : owner.deleteSchedule({ id }));

    expect(await alerts()).toEqual([]);
  });
});

describe("the owner", () => {
  test("pauses, resumes and edits without a catch-up, and deletes", async () => {
    const { world, owner, id, finish, sent } = await start();
    expect(await owner.updateSchedule({ id, paused: true })).toMatchObject({ paused: true, next_at: null });
    await world.pass(150 * MINUTE);
    expect(await owner.updateSchedule({ id, body: "More" })).toMatchObject({ paused: true });
    await owner.updateSchedule({ id, paused: false });
    await world.settle();
    expect(await owner.updateSchedule({ id, cron: "15 * * * *" })).toMatchObject({
      body: "More",
      next_at: "2026-10-16T11:15:00.000Z",
    });
    await world.pass(30 * MINUTE);
    await world.pass(15 * MINUTE);
    await finish();
    await owner.deleteSchedule({ id });
    await world.pass(DAY);

    expect(await sent()).toEqual(["11:15"]);
    expect((await owner.listSchedules()).data).toEqual([]);
  });

  test("moves it to another lane", async () => {
    const { world, owner, agent, id } = await start();
    const other = await world.lane("other");
    await owner.updateSchedule({ id, to: "Other" });
    await world.pass(HOUR);

    expect([(await agent.listHandoffs()).data.length, (await other.listHandoffs()).data.length]).toEqual([0, 1]);
  });

  test("runs it once now, which moves no time and is refused while the last is open", async () => {
    const { owner, id, finish, sent } = await start();
    expect(await owner.runSchedule({ id: `schedule:${id}` })).toMatchObject({
      next_at: "2026-10-16T09:00:00.000Z",
      last_handoff: { status: "open" },
    });
    expect(await refusal(owner.runSchedule({ id }))).toMatchObject({ status: 409, code: "still_open" });
    await finish();
    await owner.updateSchedule({ id, paused: true });

    expect(await owner.runSchedule({ id })).toMatchObject({ paused: true });
    expect(await sent()).toEqual(["08:00", "08:00"]);
  });

  test("can have 100", async () => {
    const { owner } = await start();
    const outcomes = await times(101, () => owner.createSchedule(HOURLY).catch(({ code }) => code));

    expect(outcomes.filter((outcome) => outcome === "limit_reached")).toHaveLength(2);
  });
});

describe("input", () => {
  test("is taken as people type it", async () => {
    const { owner, id } = await start();
    for (const [cron, timezone, kept, next] of [
      [" @Daily\r\n", "utc", "@daily in UTC", "10-17T00:00"],
      ["\uFEFF00  09\t* * Monday, WED", " europe/berlin ", "00 09 * * mon,wed in Europe/Berlin", "10-19T07:00"],
      ['"0 9 * * sat – sun"', "america/new york", "0 9 * * sat-sun in America/New_York", "10-17T13:00"],
      ["0 0 1 December *", "ASIA/KOLKATA", "0 0 1 dec * in Asia/Kolkata", "11-30T18:30"],
      ["0 9 L * *", "us/eastern", "0 9 l * * in US/Eastern", "10-31T13:00"],
      ["0 9 * * mon#1", "Europe/Kyiv", "0 9 * * mon#1 in Europe/Kyiv", "11-02T07:00"],
      ["0 9 * * 7", "GMT", "0 9 * * 7 in UTC", "10-18T09:00"],
    ]) {
      const saved = await owner.updateSchedule({ id, cron, timezone });
      expect([`${saved.cron} in ${saved.timezone}`, saved.next_at]).toEqual([kept, `2026-${next}:00.000Z`]);
    }
  });

  test("is refused with its cause", async () => {
    const { owner } = await start();
    for (const [field, value, cause] of [
      ["cron", "0 0 3 * * *", "must have five fields, with no seconds"],
      ["cron", "every night", "must have five fields"],
      ["cron", "", "must have five fields"],
      ["cron", "0 0 30 2 *", "never occurs"],
      ["cron", "2027-01-05T09:00:00", "must be a cron line, not a date"],
      ["cron", "@reboot", "must be five fields, or one of @hourly"],
      ["cron", "0 24 * * *", "has a fault in its hour: it is out of range"],
      ["cron", "0 22-2 * * *", "has a fault in its hour: a range must run upwards"],
      ["cron", "0 9 * * montag", "has a fault in its day of the week"],
      ["cron", "0 9 ? * 2", "must not have ?"],
      ["cron", "0 9 */2 * mon", "is ambiguous"],
      ["cron", "1,".repeat(200), "must be at most 300 characters."],
      ["timezone", "EST", "is ambiguous"],
      ["timezone", "ist", "is ambiguous"],
      ["timezone", "UTC+2", "is ambiguous"],
      ["timezone", "Berlin", "is not a known zone"],
      ["body", "é".repeat(8193), "must be at most 16 KiB"],
    ] as const) {
      expect(await refusal(owner.createSchedule({ ...HOURLY, [field]: value }))).toMatchObject({
        status: 400,
        message: expect.stringContaining(`${field} ${cause}`),
      });
    }
  });
});
