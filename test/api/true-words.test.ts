import { expect } from "vitest";
import { message, startMailWorld } from "../support/mail.js";
import { mcpHost } from "../support/mcp.js";
import { runnerOf } from "../support/runs.js";
import { DAY, MINUTE, SECOND, startWorld, test, type World } from "../support/world.js";

/** `why`, the lane's state and the alert speak of the same work. Each must be true, and name the cause. */

async function hand(world: World) {
  const { id } = await world.owner.sendHandoff({ to: "agent", summary: "Work" });
  await world.settle();
  return id;
}

async function alertsOf({ owner }: World) {
  const notes = (await owner.listHandoffs()).data.filter(({ from }) => from === "wakelane");
  return Promise.all(notes.map(async ({ id }) => (await owner.getNote({ id })).body));
}

async function expectAllToSay(world: World, id: string, sentence: string, advice: string) {
  await world.settle();
  expect((await world.owner.explain({ id })).why).toBe(sentence);
  expect((await world.owner.listLaneStates({ name: "agent" })).data[0]?.detail).toBe(`${id}: ${sentence}`);
  expect(await alertsOf(world)).toEqual([
    expect.stringContaining(
      `- ${id}: ${sentence}\n\n${advice} This note closes by itself when that is over.\n\nOn the command line: `,
    ),
  ]);
}

const RUNNER_GONE = "Nothing wakes agent for it: its runner was last seen at 2026-10-16T08:00:00Z";
const START_RUNNER = "Start its runner again, with a key that works.";
const NO_TARGET = "Nothing wakes agent for it: no runner is connected, and it has no wake target.";
const GIVE_TARGET = "Start a runner for it, or give it a wake target.";
const HANDOFFS_ONLY = "its webhook carries handoffs only";
const CHANGE_KIND = "Save its target with the kind wakelane, which carries mail and decisions too.";

test("work whose target was deleted after the wake is not said to have had none", async () => {
  const world = await startWorld();
  await world.lane("agent", {});
  const id = await hand(world);
  await world.owner.deleteWakeTarget({ lane: "agent" });
  await world.pass(16 * MINUTE);

  await expectAllToSay(world, id, NO_TARGET, GIVE_TARGET);
});

test.for(["before the work lands", "in the middle of its run"])("a runner that is killed %s is named", async (when) => {
  const world = await startWorld();
  const runner = runnerOf(await world.lane("agent"));
  await runner.start();
  const id = await hand(world);
  if (when === "in the middle of its run") await runner.start();
  await world.pass(MINUTE);
  await world.pass(16 * MINUTE);

  await expectAllToSay(world, id, `${RUNNER_GONE}.`, START_RUNNER);
});

test("a generic webhook is named as the cause for mail, for as long as it is there", async () => {
  const { world, owner, receive } = await startMailWorld();
  await owner.setWakeTarget({ lane: "agent", url: world.receiver.url });
  const { id } = await receive(message());
  await world.pass(16 * MINUTE);
  await expectAllToSay(world, id, `Nothing wakes agent for it: ${HANDOFFS_ONLY}.`, CHANGE_KIND);

  await owner.deleteWakeTarget({ lane: "agent" });
  await expectAllToSay(world, id, NO_TARGET, GIVE_TARGET);
});

test("a decision that a dead runner and a generic webhook both miss has both causes", async () => {
  const world = await startWorld();
  const agent = await world.lane("agent", {});
  await runnerOf(agent).start();
  const { id } = await agent.requestApproval({ summary: "May I?" });
  await world.owner.approve({ id });
  await world.pass(16 * MINUTE);

  await expectAllToSay(world, id, `${RUNNER_GONE}, and ${HANDOFFS_ONLY}.`, `${START_RUNNER} ${CHANGE_KIND}`);
});

test("work that a listening lane passes over is never said to be read, and why says when the owner is told", async () => {
  const world = await startWorld();
  const agent = await world.lane("agent", { kind: "wakelane", quiet_seconds: 0 });
  const id = await hand(world);
  await agent.closeHandoff({ id: await hand(world) });
  const unread = "agent was woken for it at 2026-10-16T08:00:00Z, and has never read it";

  await world.pass(16 * MINUTE);
  expect([await agent.explain({ id }), await alertsOf(world)]).toMatchObject([
    {
      state: "never_read",
      why: `${unread}; the lane is listening, so the owner is told only if it is still open at 2026-10-18T08:00:00Z.`,
    },
    [],
  ]);

  await world.pass(2 * DAY - 16 * MINUTE);
  expect([await agent.explain({ id }), await alertsOf(world)]).toMatchObject([
    { state: "never_read", why: `${unread}.`, timeline: { read_at: null } },
    [expect.stringContaining(unread)],
  ]);

  await agent.getHandoff({ id });
  expect(await agent.explain({ id })).toMatchObject({ state: "read", why: expect.stringContaining("has had it") });
});

test("work whose further run is lost with its runner is explained by that, and not by the earlier runs", async () => {
  const world = await startWorld();
  const runner = runnerOf(await world.lane("agent"));
  const id = await hand(world);
  for (const minutes of [1, 3, 6, 0]) {
    await runner.run(undefined, { exit_code: 1 });
    await world.pass(minutes * MINUTE);
  }
  const run = await runner.start({ catch_up: true });
  await world.pass(3 * MINUTE);

  await expectAllToSay(
    world,
    id,
    "It has used up its tries, and starts no more runs until it is given another. " +
      `Its last run failed: the server heard no more from the runner, and the run's lease ran out; see ${run?.id}.`,
    `See what ${run?.id} printed. Once the cause is mended, give the work another try.`,
  );
});

test("a runner that has gone does not seem to be back when the clock is set back", async () => {
  const world = await startWorld();
  await runnerOf(await world.lane("agent")).start();
  await world.pass(MINUTE);
  const id = await hand(world);

  world.clock.setBack(DAY);
  await world.pass(SECOND);

  expect((await world.owner.explain({ id })).state).toBe("no_runner");
});

test("when an MCP host's subscription lapses, all say so, and a clock that is set back does not revive it", async () => {
  const world = await startWorld();
  const agent = await world.lane("agent");
  world.receiver.respond = ({ body: { challenge }, response }) => void response.end(JSON.stringify({ challenge }));
  await mcpHost(world, agent.key).subscribe("handoff.received", { url: world.receiver.url });
  await world.owner.updateKey({ id: agent.keyId, paused: true });
  const id = await hand(world);
  await world.pass(15 * MINUTE);
  expect(await alertsOf(world)).toEqual([expect.stringContaining("Resume the key that subscribed")]);

  await world.pass(DAY);
  expect(await alertsOf(world)).toEqual([expect.stringContaining("it has no wake target")]);
  world.clock.setBack(DAY);
  await world.pass(SECOND);

  expect((await world.owner.explain({ id })).why).toContain("it has no wake target");
});

test("work that nothing wakes its lane for names a key that is paused afterwards", async () => {
  const { world, owner, agent, receive } = await startMailWorld();
  const subscriber = await owner.createKey({ lane: "agent" });
  await world.clientFor(subscriber.key).createSubscription({ address: "desk", url: world.receiver.url });
  const { id } = await receive(message());
  await runnerOf(agent).run(undefined, { ended: "stopped" });
  await world.pass(16 * MINUTE);
  expect((await owner.explain({ id })).why).toContain("its subscription came later");

  await owner.updateKey({ id: subscriber.id, paused: true });

  expect((await owner.explain({ id })).why).toContain("the key that subscribed is paused");
});
