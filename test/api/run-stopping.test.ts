import { expect } from "vitest";
import { notesToOwner, startRunWorld } from "../support/runs.js";
import { MINUTE, SECOND, test, times } from "../support/world.js";

type Parts = Awaited<ReturnType<typeof startRunWorld>>;

const TAKINGS: Record<string, (parts: Parts, id: string) => Promise<unknown>> = {
  cancelled: ({ owner }, id) => owner.cancelHandoff({ id }),
  closed: ({ owner }, id) => owner.closeHandoff({ id }),
  snoozed: ({ owner }, id) => owner.snoozeHandoff({ id, until: "1h" }),
  deleted: async ({ owner }, id) => owner.deleteThread({ id: (await owner.getHandoff({ id })).thread_id }),
  async moved({ world, owner }, id) {
    await world.lane("other");
    await owner.reassignHandoff({ id, to: "other" });
  },
};

test.for(Object.entries(TAKINGS))("a run is stopped when its work is %s, and the next starts", async ([, take]) => {
  const parts = await startRunWorld();
  const { world, owner, agent, hand, begin, start } = parts;
  const work = await hand();
  const id = await begin();
  const urgent = await hand();
  const renewal = agent.renewRun({ id, wait: 7 });
  await world.clock.timerSetFor(7 * SECOND);

  await take(parts, work);

  expect(await renewal).toMatchObject({ stop: "cancelled" });
  expect(await start()).toBeNull();
  await agent.finishRun({ id, exit_code: 143 });
  expect(await owner.getRun({ id })).toMatchObject({ status: "stopped" });
  const next = await start();
  expect(next).toMatchObject({ work: { handoffs: { ids: [urgent] } } });
  expect(await agent.renewRun({ id: next?.id as string })).toMatchObject({ stop: null });
});

test.for(["holds", "has claimed", "has read"])("a run goes on while it %s other work", async (how) => {
  const { owner, agent, hand, begin } = await startRunWorld();
  const first = await hand();
  const early = how === "holds" && (await hand());
  const id = await begin();
  const second = early || (await hand());
  if (how === "has claimed") await agent.claimHandoff({ id: second });
  if (how === "has read") await agent.getHandoff({ id: second });

  await owner.cancelHandoff({ id: first });
  expect(await agent.renewRun({ id })).toMatchObject({ stop: null });
  await owner.cancelHandoff({ id: second });
  expect(await agent.renewRun({ id })).toMatchObject({ stop: "cancelled" });
});

test("a run goes on while it has a backlog", async () => {
  const { owner, agent, hand, begin } = await startRunWorld();
  const held = await times(100, hand);
  const last = await hand();
  const id = await begin();

  await Promise.all(held.map((each) => owner.closeHandoff({ id: each })));
  expect(await agent.renewRun({ id })).toMatchObject({ stop: null });
  await owner.cancelHandoff({ id: last });
  expect(await agent.renewRun({ id })).toMatchObject({ stop: "cancelled" });
});

test("a run that has closed its own work is not stopped by a cancel of work that it never saw", async () => {
  const { owner, agent, hand, begin } = await startRunWorld();
  const work = await hand();
  const id = await begin();
  await agent.closeHandoff({ id: work });

  await owner.cancelHandoff({ id: await hand() });

  expect(await agent.renewRun({ id })).toMatchObject({ stop: null });
});

test("a pause costs no try, whether the command fails, the runner is lost, or the lane is resumed first", async () => {
  const { world, owner, agent, hand, begin, start } = await startRunWorld();
  await hand();

  for (const how of ["fails", "lost", "resumed", "lost", "lost", "lost"]) {
    const id = await begin();
    await owner.pauseLane({ lane: "agent" });
    if (how === "resumed") await owner.resumeLane({ lane: "agent" });
    expect(await agent.renewRun({ id })).toMatchObject({ stop: how === "resumed" ? null : "paused" });
    if (how === "lost") await world.pass(MINUTE);
    else await agent.finishRun({ id, exit_code: 1 });
    await owner.resumeLane({ lane: "agent" });
    expect(await owner.getRun({ id })).toMatchObject({ status: how === "resumed" ? "failed" : "stopped" });
  }

  expect(await start()).not.toBeNull();
  expect(await notesToOwner(owner)).toEqual([]);
});

test("a cancel outlasts a pause, and a runner that ignores it keeps its lease", async () => {
  const { world, owner, agent, hand, begin } = await startRunWorld();
  const work = await hand();
  const id = await begin();
  await owner.cancelHandoff({ id: work });
  await owner.pauseLane({ lane: "agent" });
  await owner.resumeLane({ lane: "agent" });

  for (let count = 0; count < 3; count++) {
    await world.pass(20 * SECOND);
    expect(await agent.renewRun({ id })).toEqual({ lease_seconds: 30, stop: "cancelled" });
  }
});
