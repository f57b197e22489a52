import { expect } from "vitest";
import { DAY, HOUR, refusal, startWorld, test } from "../support/world.js";

test("a save that names an edition does not overwrite a newer target, nor bring back a removed one", async () => {
  const world = await startWorld();
  const { owner, receiver } = world;
  await world.lane("a");
  const save = (path: string, if_edition: number | null) =>
    owner.setWakeTarget({ lane: "a", url: new URL(path, receiver.url).href, if_edition });
  const first = await save("/first", null);
  const second = await save("/second", first.edition);
  for (const stale of [null, first.edition])
    expect(await refusal(save("/stale", stale))).toMatchObject({ status: 409, code: "target_changed" });
  expect((await owner.getWakeTarget({ lane: "a" })).url).toBe(second.url);
  await owner.deleteWakeTarget({ lane: "a" });
  expect(await refusal(save("/stale", second.edition))).toMatchObject({ code: "target_changed" });
});

test("the overview counts a wake once, on the day of its first call, and no test", async () => {
  const world = await startWorld({ at: Date.parse("2026-10-16T23:59:59Z") });
  const { owner, receiver } = world;
  await world.lane("a", { quiet_seconds: 0 });
  const lastDays = async () => (await owner.getOverview()).days.slice(-2);
  await owner.testWakeTarget({ lane: "a" });
  receiver.status = 503;
  await owner.sendHandoff({ to: "a", summary: "Work" });
  await world.pass(HOUR);
  const today = { day: "2026-10-17", delivered: 0, failed: 0 };
  expect(await lastDays()).toEqual([{ day: "2026-10-16", delivered: 0, failed: 1 }, today]);
  receiver.status = 200;
  await world.pass(HOUR);
  expect(await lastDays()).toEqual([{ day: "2026-10-16", delivered: 1, failed: 0 }, today]);
});

test("the log offers a retry only on the last attempt of a batch whose work still waits for it", async () => {
  const world = await startWorld();
  const { owner, receiver } = world;
  const lane = await world.lane("a", { quiet_seconds: 0 });
  const offered = async () => (await world.wakes("a")).filter(({ can_retry }) => can_retry).map((row) => row.attempt);
  receiver.status = 503;
  const { id } = await owner.sendHandoff({ to: "a", summary: "Closed meanwhile" });
  await world.pass(HOUR);
  expect(await offered()).toEqual([2]);
  await lane.closeHandoff({ id });
  expect(await offered()).toEqual([]);

  await owner.sendHandoff({ to: "a", summary: "Given up" });
  while (!(await owner.listLaneStates({ name: "a" })).data[0]?.stalled) await world.pass(DAY);
  expect(await offered()).toHaveLength(1);
  receiver.status = 200;
  await owner.setWakeTarget({ lane: "a", url: receiver.url });
  await world.settle();
  expect(await offered()).toEqual([]);
});

test("the list of pins says which of them a mount leaves out", async () => {
  const world = await startWorld();
  const lane = await world.lane("a");
  const first = await world.owner.createPin({ text: "x".repeat(10_000) });
  for (const text of ["y".repeat(10_000), "Too much"]) await world.owner.createPin({ text });
  await world.owner.createPin({ text: "Its own", lane: "a" });
  const fits = async () => (await world.owner.listPins()).data.map(({ fits_mount }) => fits_mount);
  expect(await fits()).toEqual([true, true, false, true]);
  expect((await lane.whatHappenedLast({ mount: true })).omitted).toMatchObject({ team_pins: 1, lane_pins: 0 });
  await world.owner.deletePin({ id: first.id });
  expect(await fits()).toEqual([true, true, true]);
});

test("the owner's search shows the words around a hit, whatever its case and accents", async () => {
  const world = await startWorld();
  const lane = await world.lane("a");
  await lane.storeNote({
    summary: "Lunch",
    body: `Cafeteria ${"no ".repeat(200)}at the\nCafé (c++) ${"no ".repeat(200)}`,
  });
  for (const q of ["CAFE", "(c++)", "lunch café"]) {
    const [hit] = (await world.owner.listNotes({ q })).data;
    expect(hit?.excerpt).toMatch(/^….{1,80}at the Café \(c\+\+\).{1,160}…$/);
  }
  expect((await lane.listNotes({ q: "cafe" })).data[0]).not.toHaveProperty("excerpt");
});

test("a call that names the lane acts only on a handoff that is still open with it", async () => {
  const world = await startWorld();
  const { owner } = world;
  const [, b] = [await world.lane("a"), await world.lane("b")];
  const { id, thread_id } = await owner.sendHandoff({ to: "a", summary: "Work" });
  async function expectRefused(if_open_with: string, why: string) {
    for (const call of [
      () => owner.closeHandoff({ id, if_open_with, result: "Late" }),
      () => owner.cancelHandoff({ id, if_open_with, reason: "Late" }),
      () => owner.reassignHandoff({ id, if_open_with, to: "owner" }),
      () => owner.snoozeHandoff({ id, if_open_with, until: "1h" }),
    ])
      expect(await refusal(call())).toMatchObject({
        status: 409,
        code: "handoff_changed",
        message: expect.stringContaining(why),
      });
  }

  await owner.reassignHandoff({ id, if_open_with: "a", to: "b" });
  await expectRefused("a", 'moved to "b"');
  const close = () => b.closeHandoff({ id, if_open_with: "b" }, { idempotencyKey: "once" });
  expect(await close()).toEqual(await close());
  await expectRefused("b", "closed as done");
  expect((await owner.getThread({ id: thread_id })).data).toHaveLength(1);
});
