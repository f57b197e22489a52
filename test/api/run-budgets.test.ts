import { expect } from "vitest";
import type { Arguments } from "../../src/client/index.js";
import { closeAll, notesToOwner, startRunWorld } from "../support/runs.js";
import { inStore } from "../support/store.js";
import type { World } from "../support/world.js";
import { DAY, HOUR, MINUTE, refusal, SECOND, test } from "../support/world.js";

const SPENT = 'The lane "agent" has spent its daily budget';
const MIDNIGHT = "2026-10-17T00:00:00.000Z";
const ID = "run_0123456789abcdef";

async function withBudget(budget: Omit<Arguments<"setBudget">, "lane">) {
  const parts = await startRunWorld();
  const { owner, agent, hand, run } = parts;
  await owner.setBudget({ lane: "agent", ...budget });
  async function spend(spent: Arguments<"finishRun">["spent"]) {
    await hand();
    expect(await run(() => closeAll(agent), { spent })).not.toBeNull();
  }
  return { ...parts, spend };
}

test("a cost counts once, on the day that it is reported, also if its run is lost", async () => {
  const { world, owner, agent, hand, begin, spend } = await withBudget({});
  await spend({ cost_usd: 0.1, input_tokens: 10, output_tokens: 1 });
  await hand();
  const id = await begin();
  for (const cost_usd of [0.2, 0.2, 0.05]) await agent.addRunOutput({ id, offset: 0, text: "", spent: { cost_usd } });
  await world.pass(DAY);
  expect(await refusal(agent.finishRun({ id, spent: { cost_usd: 0.7 } }))).toMatchObject({ code: "run_over" });

  expect(await owner.getRun({ id })).toMatchObject({ cost_usd: 0.7, input_tokens: null });
  expect((await owner.getSpending()).days).toEqual([
    { day: "2026-10-17", lane: "agent", runs: 0, cost_usd: 0.5, input_tokens: null, output_tokens: null },
    { day: "2026-10-16", lane: "agent", runs: 2, cost_usd: 0.3, input_tokens: 10, output_tokens: 1 },
  ]);
  expect((await agent.getSpending({ days: 1 })).days).toHaveLength(1);
});

test("past its budget a lane waits with one alert, and goes on at midnight", async () => {
  const { world, owner, agent, hand, start, spend } = await withBudget({ usd: 1 });
  await spend({ cost_usd: 0.6 });
  await spend({ cost_usd: 0.6 });
  const id = await hand();

  expect(await agent.startRun({ id: ID })).toMatchObject({
    run: null,
    capped_until: null,
    over_budget_until: MIDNIGHT,
  });
  expect(await owner.explain({ id })).toMatchObject({
    state: "over_budget",
    why: "agent has spent its daily budget of $1.00, so no run starts until 2026-10-17T00:00:00Z, unless the owner raises it.",
  });
  expect((await owner.listLaneStates({ name: "agent" })).data).toMatchObject([{ state: "over_budget" }]);

  for (const ms of [15 * MINUTE, 15 * MINUTE, 15 * HOUR + 29 * MINUTE]) {
    expect(await start()).toBeNull();
    await connectedFor(world, ms);
  }
  expect(await notesToOwner(owner)).toEqual([SPENT]);
  const waiting = start({ wait: 300 });
  await world.clock.timerSetFor(MINUTE);
  await world.pass(MINUTE);

  expect(await waiting).toMatchObject({ work: { handoffs: { ids: [id] } } });
  expect(await notesToOwner(owner)).toEqual([]);
});

/** Stands in for a runner that asks again and again for that long. */
async function connectedFor(world: World, ms: number) {
  await inStore(world.env, `UPDATE runners SET connected_until = ${world.clock.now() + ms + SECOND}`);
  await world.pass(ms);
}

test.for([{ tokens: 101 }, {}])("a budget that becomes %j frees a waiting runner at once", async (raised) => {
  const { world, owner, hand, start, spend } = await withBudget({ tokens: 100 });
  await spend({ input_tokens: 90, output_tokens: 10 });
  await hand();
  const waiting = start({ wait: 20 });
  await world.clock.timerSetFor(20 * SECOND);
  expect(await notesToOwner(owner)).toEqual([SPENT]);

  expect(await owner.setBudget({ lane: "agent", ...raised })).toMatchObject({ is_spent: false });

  expect(await waiting).not.toBeNull();
  expect(await notesToOwner(owner)).toEqual([]);
});

test.for([9 * HOUR, 30 * DAY])("a clock that is set back by %i ms does not renew the budget", async (ms) => {
  const { world, hand, start, spend } = await withBudget({ usd: 1 });
  await spend({ cost_usd: 1 });
  await hand();
  await world.settle();

  world.clock.setBack(ms);
  await world.pass(2 * SECOND);
  expect(await start()).toBeNull();
  await world.pass(9 * HOUR);
  expect(await start()).toBeNull();
  await world.pass(16 * HOUR);
  expect(await start()).not.toBeNull();
});

test("the owner is told of a budget in dollars on a host that reports only tokens, until it has one in tokens", async () => {
  const { owner, spend } = await withBudget({ usd: 1 });
  await spend({ input_tokens: 5000 });

  expect(await notesToOwner(owner)).toEqual(['The budget of the lane "agent" cannot limit its runs']);
  expect((await owner.setBudget({ lane: "agent", usd: 2 })).warning).toContain("reported tokens and no cost");

  expect(await owner.setBudget({ lane: "agent", usd: 2, tokens: 10_000 })).toMatchObject({ warning: null });
  expect(await notesToOwner(owner)).toEqual([]);
});
