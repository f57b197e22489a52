import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { notesToOwner } from "../support/runs.js";
import { temporaryFolder } from "../support/store.js";
import { DAY, HOUR, MINUTE, refusal, START, startWorld, test, times } from "../support/world.js";

function plansFile(wakes_per_month: number) {
  const file = join(temporaryFolder(), "plans.json");
  writeFileSync(file, JSON.stringify({ tiny: { wakes_per_month, overage: "off", threads_per_day: null } }));
  return { WAKELANE_PLANS_FILE: file };
}

/** Three wakes a month, all used, and two handoffs withheld. */
async function overAllowance() {
  const world = await startWorld({ plan: "tiny", env: plansFile(3) });
  await world.lane("a", { quiet_seconds: 0 });
  for (const summary of ["1", "2", "3", "4", "5"]) {
    await world.owner.sendHandoff({ to: "a", summary });
    await world.settle();
  }
  return world;
}

test.for([
  ["free", 0, false],
  ["solo", 500, false],
  ["team", 5000, true],
  ["standard", null, false],
  ["unlimited", null, false],
] as const)("the %s plan has an allowance of %s, with overage %s", async ([plan, allowance, overage]) => {
  const { owner } = await startWorld({ plan });
  expect(await owner.getAccount()).toEqual({ slug: "acme", plan, overage, sending_paused: false });
  expect(await owner.getUsage()).toEqual({
    month: "2026-10",
    wakes: 0,
    allowance,
    overage_wakes: 0,
    overage_usd: 0,
    plan,
    overage,
  });
});

test("the free plan is pull-only, also for a target saved under an earlier plan", async () => {
  const world = await startWorld({ plan: "solo" });
  const lane = await world.lane("a", {});
  await world.operator.setPlan("acme", "free");
  expect(await refusal(world.owner.setWakeTarget({ lane: "a", url: world.receiver.url }))).toMatchObject({
    status: 403,
    code: "plan_has_no_wake",
  });
  expect(await refusal(world.owner.updateAccount({ overage: true }))).toMatchObject({ status: 400 });
  await world.owner.sendHandoff({ to: "a", summary: "1" });
  await world.settle();
  expect(await world.wakes()).toMatchObject([{ outcome: "withheld" }]);
  expect((await lane.listHandoffs()).data).toHaveLength(1);

  // No call was made, so no quiet period is in the way.
  await world.operator.setPlan("acme", "solo");
  await world.settle();
  expect(world.receiver.batches()).toEqual([["1"]]);
});

test("past the allowance wakes are withheld, and the owner gets one note, whose own wake is not counted", async () => {
  const world = await overAllowance();
  expect((await world.wakes()).map(({ outcome }) => outcome)).toEqual([
    "delivered",
    "delivered",
    "delivered",
    "withheld",
    "withheld",
  ]);
  await world.owner.setWakeTarget({ lane: "owner", url: world.receiver.url });
  await world.settle();
  expect(world.receiver.batches().slice(3)).toEqual([["This month's allowance of 3 wakes is used up"]]);
  expect(await world.owner.getUsage()).toMatchObject({ wakes: 3, overage_wakes: 0 });

  await world.owner.closeHandoff({ id: world.receiver.calls[3]?.body.handoff_id });
  await world.pass(HOUR);
  await world.owner.sendHandoff({ to: "a", summary: "6" });
  await world.pass(HOUR);
  expect(await notesToOwner(world.owner)).toEqual(['The lane "a" is not listening']);
});

test("when the month ends, withheld handoffs are woken without a new one", async () => {
  const world = await overAllowance();
  await world.pass(Date.parse("2026-11-01T00:00:00Z") - START - 1);
  expect(world.receiver.calls).toHaveLength(3);
  await world.pass(1);
  expect(world.receiver.batches().slice(3)).toEqual([["4", "5"]]);
  expect(await world.owner.getUsage()).toMatchObject({ month: "2026-11", wakes: 1 });
});

test("switching overage on wakes what was withheld, and meters it", async () => {
  const world = await overAllowance();
  await world.owner.updateAccount({ overage: true });
  await world.settle();
  expect(world.receiver.batches().slice(3)).toEqual([["4", "5"]]);
  expect(await world.owner.getUsage()).toMatchObject({ wakes: 4, overage_wakes: 1, overage_usd: 0.001 });
});

test("a restart with a larger allowance wakes what was withheld", async () => {
  const world = await overAllowance();
  await world.restart(plansFile(10));
  await world.settle();
  expect(world.receiver.batches().slice(3)).toEqual([["4", "5"]]);
});

test("a restart with the same allowance logs nothing new", async () => {
  const world = await overAllowance();
  await world.restart();
  await world.settle();
  expect(await world.wakes()).toHaveLength(5);
});

test("a batch that was counted keeps its retries after the allowance is gone", async () => {
  const world = await startWorld({ plan: "tiny", env: plansFile(1) });
  await world.lane("a", {});
  world.receiver.status = 500;
  await world.owner.sendHandoff({ to: "a", summary: "1" });
  await world.pass(MINUTE);
  expect((await world.wakes()).map(({ outcome }) => outcome)).toEqual(["failed", "failed"]);
});

test("racing lanes never exceed the allowance", async () => {
  const world = await startWorld({ plan: "tiny", env: plansFile(25) });
  await times(20, (lane) => world.lane(`lane${lane}`, { quiet_seconds: 0 }));
  await times(80, (index) => world.owner.sendHandoff({ to: `lane${index % 20}`, summary: "race" }));
  await world.settle();
  expect(world.receiver.calls).toHaveLength(25);
  expect(await world.owner.getUsage()).toMatchObject({ wakes: 25 });
  expect((await world.owner.listHandoffs()).data).toHaveLength(1);
});

test("the daily cap is exact under a race, is per key, spares replies, and resets at midnight UTC", async () => {
  const world = await startWorld({ plan: "free" });
  const lane = await world.lane("a");
  const start = () => world.http("POST", "/v1/handoffs", { key: lane.key, body: { to: "owner", summary: "new" } });
  const answers = await times(70, start);
  expect(answers.filter(({ status }) => status === 201)).toHaveLength(50);

  const refused = await start();
  expect([refused.status, refused.headers.get("retry-after")]).toEqual([429, String(16 * 3600)]);
  expect(refused.json.error).toMatchObject({
    code: "daily_cap_reached",
    cap: 50,
    resets_at: "2026-10-17T00:00:00.000Z",
  });

  const thread_id = answers.find(({ status }) => status === 201)?.json.thread_id;
  expect(await lane.sendHandoff({ to: "owner", summary: "reply", thread_id })).toMatchObject({ hop: 2 });
  const note = await lane.storeNote({ summary: "a note is free, but its thread's first handoff is not" });
  expect(await refusal(lane.sendHandoff({ to: "owner", summary: "x", thread_id: note.thread_id }))).toMatchObject({
    status: 429,
  });
  const secondKey = world.clientFor((await world.owner.createKey({ lane: "a" })).key);
  expect(await secondKey.sendHandoff({ to: "owner", summary: "new" })).toMatchObject({ hop: 1 });

  await world.pass(DAY - 8 * HOUR);
  expect((await start()).status).toBe(201);
});
