import { expect } from "vitest";
import { SECOND, startWorld, test, times } from "../support/world.js";

async function quietLane(quiet_seconds?: number) {
  const world = await startWorld();
  const lane = await world.lane("a", { quiet_seconds });
  return {
    world,
    lane,
    receiver: world.receiver,
    send: (summary: string) => world.owner.sendHandoff({ to: "a", summary }),
  };
}

test("an idle lane is called at once, and what lands in the next 120 seconds rides in one call", async () => {
  const { world, receiver, send } = await quietLane();
  for (const summary of ["1", "2", "3"]) await send(summary);
  await world.pass(120 * SECOND - 1);
  expect(receiver.batches()).toEqual([["1"]]);
  await world.pass(1);
  expect(receiver.batches()).toEqual([["1"], ["2", "3"]]);
  expect(receiver.calls[1]?.body).toMatchObject({ count: 2, summary: "2" });
});

test("the follow-up call starts the next period, and a period in which nothing lands leaves the lane idle", async () => {
  const { world, receiver, send } = await quietLane(10);
  await send("1");
  await send("2");
  await world.pass(10 * SECOND);
  await send("3");
  await world.pass(9 * SECOND);
  expect(receiver.batches()).toEqual([["1"], ["2"]]);
  await world.pass(SECOND);
  await world.pass(10 * SECOND);
  await send("4");
  await world.settle();
  expect(receiver.batches()).toEqual([["1"], ["2"], ["3"], ["4"]]);
});

test.for([0, 10])(
  "a handoff that lands while the call is in flight rides in the next call (quiet period %i)",
  async (quiet) => {
    const { world, receiver, send } = await quietLane(quiet);
    receiver.respond = () => {};
    await send("1");
    const first = await receiver.call(1);
    receiver.respond = ({ response }) => void response.end();
    await send("2");
    first.response.end();
    await world.pass(quiet * SECOND);
    expect(receiver.batches()).toEqual([["1"], ["2"]]);
  },
);

test("a held call leaves out what was closed, and is skipped if all was; a skipped call starts no period", async () => {
  const { world, lane, receiver, send } = await quietLane(10);
  await send("1");
  await lane.closeHandoff({ id: (await send("closed")).id });
  await send("2");
  await world.pass(10 * SECOND);
  const { id } = await send("closed too");
  await lane.closeHandoff({ id });
  await world.pass(10 * SECOND);
  expect((await world.wakes()).at(-1)).toMatchObject({ outcome: "skipped", handoff_ids: [id], http_status: null });

  await send("3");
  await world.settle();
  expect(receiver.batches()).toEqual([["1"], ["2"], ["3"]]);
  expect(await lane.getUsage()).toMatchObject({ wakes: 3 });
});

test("a call carries 100 handoffs, and the rest follow at once", async () => {
  const { world, receiver, send } = await quietLane(10);
  await send("first");
  await times(250, (index) => send(`held ${index}`));
  await world.pass(10 * SECOND);
  expect(receiver.calls.map(({ body }) => body.count).sort()).toEqual([1, 100, 100, 50]);
  expect(new Set(receiver.batches().flat()).size).toBe(251);
  expect(new Set(receiver.calls.map(({ body }) => body.batch_id)).size).toBe(4);
});

test("racing handoffs on an idle lane make one call now and one at the period's end", async () => {
  const { world, receiver, send } = await quietLane(10);
  await times(30, (index) => send(String(index)));
  await world.pass(10 * SECOND);
  expect(receiver.calls.map(({ body }) => body.count)).toEqual([1, 29]);
});

test("a new quiet period applies to the call that is being held", async () => {
  const { world, receiver, send } = await quietLane(100);
  const setQuiet = (quiet_seconds: number) =>
    world.owner.setWakeTarget({ lane: "a", url: receiver.url, quiet_seconds });
  await send("1");
  await send("2");
  await setQuiet(200);
  await world.pass(150 * SECOND);
  expect(receiver.calls).toHaveLength(1);
  await setQuiet(100);
  await world.settle();
  expect(receiver.batches()).toEqual([["1"], ["2"]]);
});

test("a held call survives a restart", async () => {
  const { world, receiver, send } = await quietLane(10);
  await send("1");
  await send("2");
  await world.settle();
  await world.restart();
  await send("3");
  await world.pass(10 * SECOND);
  expect(receiver.batches()).toEqual([["1"], ["2", "3"]]);
});

test("saving a target wakes the lane for its open handoffs, and saving it again does not repeat that", async () => {
  const world = await startWorld();
  const lane = await world.lane("a");
  await world.owner.sendHandoff({ to: "a", summary: "open" });
  await lane.closeHandoff({ id: (await world.owner.sendHandoff({ to: "a", summary: "closed" })).id });
  for (let saves = 0; saves < 2; saves++) {
    await world.owner.setWakeTarget({ lane: "a", url: world.receiver.url });
    await world.pass(120 * SECOND);
  }
  expect(world.receiver.batches()).toEqual([["open"]]);
});
