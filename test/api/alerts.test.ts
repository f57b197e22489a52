import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { standInFor } from "../support/hosts.js";
import { DESK, message, startMailWorld } from "../support/mail.js";
import { closeAll, notesToOwner, runnerOf } from "../support/runs.js";
import { temporaryFolder } from "../support/store.js";
import { DAY, HOUR, MINUTE, SECOND, test } from "../support/world.js";

type Setting = Awaited<ReturnType<typeof startMailWorld>>;

const hand = ({ owner }: Setting) => owner.sendHandoff({ to: "agent", summary: "Work" });

async function failAllRetries(setting: Setting) {
  const { world, owner } = setting;
  await owner.setWakeTarget({ lane: "agent", url: world.receiver.url, quiet_seconds: 0 });
  world.receiver.status = 500;
  await hand(setting);
  for (const minutes of [1, 3, 6]) await world.pass(minutes * MINUTE);
}

async function failAllRuns(setting: Setting) {
  await hand(setting);
  for (const minutes of [1, 3, 6, 0]) {
    await runnerOf(setting.agent).run(undefined, { exit_code: 1 });
    await setting.world.pass(minutes * MINUTE);
  }
}

async function pauseSubscription({ world, agent, receive }: Setting) {
  await agent.createSubscription({ address: DESK, url: world.receiver.url });
  world.receiver.status = 500;
  await receive(message());
  for (const wait of [10 * SECOND, MINUTE, 10 * MINUTE, HOUR]) await world.pass(wait);
}

const subscriptionOf = async ({ agent }: Setting) => ({ id: (await agent.listSubscriptions()).data[0]?.id as string });

const CASES: [string, string, (setting: Setting) => Promise<unknown>, (setting: Setting) => Promise<unknown>][] = [
  ["a failing target is tested", "are failing", failAllRetries, ({ owner }) => owner.testWakeTarget({ lane: "agent" })],
  [
    "a failing target is saved",
    "are failing",
    failAllRetries,
    ({ owner, world }) => owner.setWakeTarget({ lane: "agent", url: world.receiver.url }),
  ],
  [
    "a failing target is deleted",
    "are failing",
    failAllRetries,
    ({ owner }) => owner.deleteWakeTarget({ lane: "agent" }),
  ],
  ["the work of failing runs is closed", "not getting its work done", failAllRuns, ({ agent }) => closeAll(agent)],
  [
    "a runner is restarted",
    "not getting its work done",
    failAllRuns,
    ({ agent }) => runnerOf(agent).run(() => closeAll(agent), {}, { catch_up: true }),
  ],
  [
    "a paused subscription is resumed",
    "was paused",
    pauseSubscription,
    async (setting) => setting.agent.resumeSubscription(await subscriptionOf(setting)),
  ],
  [
    "a paused subscription is deleted",
    "was paused",
    pauseSubscription,
    async (setting) => setting.agent.deleteSubscription(await subscriptionOf(setting)),
  ],
  [
    "the target of a lane that is not listening is deleted",
    "not listening",
    async (setting) => {
      await setting.owner.setWakeTarget({ lane: "agent", url: setting.world.receiver.url });
      await hand(setting);
      await setting.world.pass(15 * MINUTE);
    },
    ({ owner }) => owner.deleteWakeTarget({ lane: "agent" }),
  ],
];

test.for(CASES)("when %s, the note closes, and the next time is told again", async ([, words, cause, cure]) => {
  const setting = await startMailWorld();
  const { world, owner, agent } = setting;
  for (let time = 0; time < 2; time++) {
    await cause(setting);
    expect(await notesToOwner(owner)).toEqual([expect.stringContaining(words)]);

    world.receiver.status = 200;
    await cure(setting);
    await world.settle();
    expect(await notesToOwner(owner)).toEqual([]);
    expect((await owner.listLaneStates({ name: "agent" })).data).toMatchObject([
      { failing_since: null, not_listening_since: null },
    ]);
    await closeAll(agent);
    await world.pass(HOUR);
  }
});

test("the note about the allowance says what is true now, and closes with the month", async () => {
  const plans = join(temporaryFolder(), "plans.json");
  writeFileSync(plans, JSON.stringify({ tiny: { wakes_per_month: 1, threads_per_day: null } }));
  const setting = await startMailWorld({}, { plan: "tiny", env: { WAKELANE_PLANS_FILE: plans } });
  const { world, owner, agent } = setting;
  await owner.setWakeTarget({ lane: "agent", url: world.receiver.url });
  for (const overage of [false, true]) {
    await owner.updateAccount({ overage: false });
    await hand(setting);
    await world.settle();
    await closeAll(agent);
    expect(await notesToOwner(owner)).toEqual(["This month's allowance of 1 wake is used up"]);
    await owner.updateAccount({ overage });
    expect(await notesToOwner(owner)).toEqual([expect.stringContaining(overage ? "metered" : "used up")]);

    await world.pass(31 * DAY);
    expect(await notesToOwner(owner)).toEqual([]);
  }

  world.clock.setBack(31 * DAY);
  await world.pass(HOUR);
  expect(await notesToOwner(owner)).toEqual([expect.stringContaining("metered")]);
});

test("each further approval reaches the phone with its own link, paced by the owner's quiet period", async () => {
  const { world, owner, agent } = await startMailWorld(
    {},
    { env: { WAKELANE_PUBLIC_URL: "https://laptop.example.ts.net" } },
  );
  const phone = await standInFor(world, "ntfy", "owner", 120);
  const ask = async () => (await agent.requestApproval({ summary: "May I?" })).url;

  const first = await ask();
  await world.pass(HOUR);
  const second = await ask();
  await world.pass(SECOND);
  await ask();
  const fourth = await ask();
  await world.pass(2 * MINUTE - 2 * SECOND);
  expect(phone.runs).toHaveLength(2);
  await world.pass(DAY);

  expect(phone.runs.map(({ body }) => body.click)).toEqual([first, second, fourth]);
  const [note, ...others] = (await owner.listHandoffs()).data;
  expect([(await owner.getHandoff({ id: note?.id as string })).body, others]).toEqual([
    expect.stringContaining("4 approvals"),
    [],
  ]);
});

test("further held mail reaches the owner, also after they closed the note, and old news does not", async () => {
  const { world, owner, send } = await startMailWorld();
  await owner.setWakeTarget({ lane: "owner", url: world.receiver.url });
  async function holdOne() {
    await send(message({ From: "x@other.test" }), { from: "x@other.test" });
    await world.pass(HOUR);
  }
  await holdOne();
  await holdOne();
  await closeAll(owner);
  await world.pass(DAY);
  expect([world.receiver.calls.length, await notesToOwner(owner)]).toEqual([2, []]);

  await holdOne();

  expect([world.receiver.calls.length, await notesToOwner(owner)]).toEqual([
    3,
    [expect.stringContaining("Mail is held")],
  ]);
});

test("more work behind a stall whose note the owner has closed reminds them, once a day", async () => {
  const setting = await startMailWorld();
  const { world, owner, agent, receive } = setting;
  await runnerOf(agent).start();
  await receive(message());
  await world.pass(HOUR);
  for (const { id } of (await owner.listHandoffs()).data) await owner.closeHandoff({ id });
  await hand(setting);
  await world.pass(HOUR);
  expect(await notesToOwner(owner)).toEqual([]);

  await world.pass(DAY);

  expect(await notesToOwner(owner)).toEqual([expect.stringContaining("nothing wakes it")]);
});
