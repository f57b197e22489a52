import { expect } from "vitest";
import { sql } from "../../src/platform/store/sql.js";
import { closeAll } from "../support/runs.js";
import { DAY, HOUR, MINUTE } from "../support/world.js";
import { finishRun, pass, setPaused, startRun } from "./actions.js";
import { check } from "./checks.js";
import { callOff } from "./later-actions.js";
import { checkLaterWork } from "./later-checks.js";
import { look } from "./look.js";
import { finish, take } from "./loops.js";
import type { Scene } from "./scene.js";
import { setBudget } from "./spending.js";
import { resume } from "./steering.js";

/**
 * Every receiver works again, pauses and budgets end, the owner answers all that waits, and agents finish their work whenever
 * they are woken. Beyond that the owner touches a lane only if an alert asks for it. All work must then get done,
 * for a bounded number of wakes.
 */
export async function mendEverything(scene: Scene) {
  const { owner, lanes, wakes, world } = scene;
  const { count: owed } = await world.server.services.store.reader.one<{ count: number }>(sql`
    SELECT (SELECT count(*) FROM items WHERE closed_at IS NULL) + (SELECT count(*) FROM approvals WHERE status = 'pending')
      + (SELECT count(*) FROM jobs WHERE kind IN ('event', 'straggler', 'callback', 'later_mail', 'later_follow_up')) AS count`);
  const wakesBefore = wakes.length;
  scene.relay.answer = "250 Ok";
  for (const lane of lanes) {
    Object.assign(lane.answers, { target: 200, subscription: 200, callbacks: 200 });
    await setPaused(scene, lane, false);
    await resume(scene, lane);
    await setBudget(scene, lane, undefined);
    await finishRun(scene, lane, 0);
  }
  await owner.updateAccount({ overage: true });
  for (const { id } of (await owner.listSchedules()).data) await owner.updateSchedule({ id, paused: true });
  for (const { id } of (await owner.listHooks()).data) await owner.deleteHook({ id });
  // What is set for the next hour is left to come. A mail that is called off takes its follow-up along, so that goes first.
  for (const [id, { at }] of [...scene.plans].reverse()) if (at > world.clock.now() + HOUR) await callOff(scene, id);
  await check(scene, await look(scene));
  for (const { id } of (await owner.listApprovals({ status: "pending" })).data) await owner.reject({ id });
  for (const { id } of (await owner.listDeliveries({ status: "held" })).data) await owner.rejectDelivery({ id });
  async function answerAsks() {
    for (const { id, from } of (await owner.listHandoffs()).data)
      if (from !== "wakelane") await owner.closeHandoff({ id });
  }
  await answerAsks();

  let served = wakesBefore;
  async function letAgentsWork(ms: number) {
    await pass(scene, ms);
    await checkLaterWork(scene, await look(scene));
    await answerAsks();
    await world.settle();
    for (const lane of lanes) {
      await startRun(scene, lane, false);
      for (let piece = await take(scene, lane); piece; piece = await take(scene, lane))
        await finish(scene, lane, piece, "returned");
    }
    const woken = new Set(wakes.slice(served).flatMap(({ lane, started }) => (started ? [lane] : [])));
    served = wakes.length;
    for (const lane of lanes.filter(({ name, wasWakeable }) => woken.has(name) || !wasWakeable)) {
      await closeAll(lane.client);
      await finishRun(scene, lane, 0);
    }
    const seen = await look(scene);
    await check(scene, seen);
    return seen;
  }

  for (const ms of [0, 15 * MINUTE, HOUR, DAY, 2 * DAY]) await letAgentsWork(ms);
  const { open, alerts } = await letAgentsWork(15 * MINUTE);
  // Work behind a paused subscription stays due, and that subscription's alert speaks for it.
  const cutOff = lanes
    .filter(({ subscriptionId }) => alerts.some(({ cause }) => cause === `subscription-paused:${subscriptionId}`))
    .map(({ name }) => name);
  expect(
    open.filter(({ state, lane }) => state !== "stalled" && !(state === "due" && cutOff.includes(lane))),
    "work that is neither done nor reported",
  ).toEqual([]);

  for (const [index, { name }] of (await owner.listLanes()).data.entries()) {
    const lane = lanes.find((each) => each.name === name);
    const isNamed = alerts.some(
      ({ cause }) => cause.endsWith(`:${index + 1}`) || cause.endsWith(`:${lane?.subscriptionId}`),
    );
    if (!lane || !isNamed) continue;
    await scene.saveTarget(lane, "wakelane");
    await scene.subscribe(lane);
  }
  await letAgentsWork(2 * MINUTE);
  const end = await letAgentsWork(DAY);

  expect(end.open, "work that is still open").toEqual([]);
  // These two end only with time.
  expect(end.alerts.map(({ cause }) => cause).filter((cause) => !/^(allowance$|source-failing:)/.test(cause))).toEqual(
    [],
  );
  // Each thing may be heard of by a target and by a subscriber, and again after the owner's help.
  expect(wakes.length - wakesBefore).toBeLessThanOrEqual(3 * owed + lanes.length);
}
