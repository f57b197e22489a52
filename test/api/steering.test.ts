import { expect } from "vitest";
import type { Client } from "../../src/client/index.js";
import { message } from "../support/mail.js";
import { startMcpWorld } from "../support/mcp.js";
import { closeAll, notesToOwner, runnerOf } from "../support/runs.js";
import { inStore } from "../support/store.js";
import { DAY, HOUR, MINUTE, refusal, startWorld, test, type World } from "../support/world.js";

const inbox = async (client: Client) => (await client.listHandoffs()).data;

/** The planner has work from the owner, which waits for a handoff to the coder. */
async function startTeam() {
  const world = await startWorld();
  const { owner } = world;
  const [planner, coder, other] = [
    await world.lane("planner"),
    await world.lane("coder"),
    await world.lane("other", { quiet_seconds: 0 }),
  ];
  const goal = await owner.sendHandoff({ to: "planner", summary: "Ship it" });
  const file = await planner.makeFile({ filename: "spec.md", text: "The spec" });
  const task = await planner.sendHandoff({ to: "coder", summary: "Build it", files: [file.id], about: goal.id });
  const stateOf = async ({ id }: { id: string }) => (await owner.explain({ id })).state;
  const news = async () => (await inbox(planner)).filter(({ id }) => id !== goal.id);
  return { world, owner, planner, coder, other, goal, task, id: task.id, file, stateOf, news };
}

async function failUntilGivenUp(world: World, agent: Client) {
  for (let count = 0; count < 4; count++) {
    await runnerOf(agent).run(undefined, { exit_code: 1 });
    await world.pass(10 * MINUTE);
  }
}

test("work that is closed as failed tells its sender so, with or without a word on why", async () => {
  const { planner, coder, goal, task, id, stateOf, news } = await startTeam();
  const second = await planner.sendHandoff({ to: "coder", summary: "Test it" });
  expect(task.outcome).toBeNull();

  expect(await coder.closeHandoff({ id, outcome: "failed", result: "No compiler" })).toMatchObject({
    status: "closed",
    outcome: "failed",
  });
  await coder.closeHandoff({ id: second.id, outcome: "failed" });

  expect(await news()).toMatchObject([
    { summary: "Failed: No compiler", outcome: "failed", result_of: id },
    { summary: "Failed: coder gave no reason", outcome: "failed", result_of: second.id },
  ]);
  expect(await stateOf(goal)).not.toBe("waiting");
  expect(await coder.closeHandoff({ id })).toMatchObject({ outcome: "failed" });
  expect(await planner.closeHandoff({ id: (await news())[0]?.id as string })).toMatchObject({ outcome: "failed" });
  expect(await planner.closeHandoff({ id: goal.id, result: "Fine" })).toMatchObject({ outcome: "done" });
});

test("a worker learns of a cancel when it renews, reads or closes, and its late result wakes nobody", async () => {
  const { planner, coder, id, news } = await startTeam();
  const { claim_id } = await coder.claimHandoff({ id });
  expect(await refusal(coder.cancelHandoff({ id }))).toMatchObject({ status: 403, code: "not_sender" });

  for (const _ of [1, 2])
    expect(await planner.cancelHandoff({ id, reason: "Not needed" })).toMatchObject({
      status: "closed",
      outcome: "cancelled",
    });

  expect(await refusal(coder.claimHandoff({ id, claim_id }))).toMatchObject({
    code: "already_closed",
    outcome: "cancelled",
  });
  expect((await coder.explain({ id })).why).toMatch(/^It was cancelled at/);
  const { outcome, thread_id } = await coder.getHandoff({ id });
  expect([outcome, (await coder.closeHandoff({ id, result: "Built" })).outcome]).toEqual(["cancelled", "cancelled"]);
  expect((await coder.getThread({ id: thread_id })).data.map(({ summary }) => summary)).toEqual([
    "Build it",
    "Cancelled: Not needed",
    "Built",
  ]);
  expect([await news(), await inbox(coder)]).toEqual([[], []]);
});

test("a sender is told when the owner cancels, also of a handoff for later, and what is done cannot be cancelled", async () => {
  const { owner, planner, coder, goal, id, stateOf, news } = await startTeam();
  const [later, done] = [
    await planner.sendHandoff({ to: "coder", summary: "Later", deliver_at: "1d" }),
    await planner.sendHandoff({ to: "coder", summary: "Done" }),
  ];
  await coder.closeHandoff({ id: done.id });

  await owner.cancelHandoff({ id, reason: "Wrong branch" });
  await owner.callOff({ id: later.id });

  expect(await news()).toMatchObject([
    { from: "owner", summary: "Cancelled: Wrong branch", outcome: "cancelled", result_of: id },
    { outcome: "cancelled", result_of: later.id },
  ]);
  expect(await stateOf(goal)).not.toBe("waiting");
  expect(await refusal(planner.cancelHandoff({ id: done.id }))).toMatchObject({ code: "already_closed" });
  expect(await refusal(owner.cancelHandoff({ id: (await news())[0]?.id as string }))).toMatchObject({ status: 400 });
});

test("moved work keeps its id, thread, files and sender, leaves the old lane, and answers the planner", async () => {
  const { world, owner, planner, coder, other, goal, task, id, file, stateOf, news } = await startTeam();
  const { claim_id } = await coder.claimHandoff({ id });

  for (const _ of [1, 2])
    expect(await owner.reassignHandoff({ id, to: " Other " })).toMatchObject({
      id,
      thread_id: task.thread_id,
      from: "planner",
      to: "other",
      files: [file.id],
      status: "open",
    });
  await world.settle();

  expect(world.receiver.calls.map(({ body }) => [body.handoff_id, body.from, body.summary])).toEqual([
    [id, "planner", "Build it"],
  ]);
  for (const late of [coder.claimHandoff({ id, claim_id }), coder.closeHandoff({ id, result: "Mine" })].map(refusal))
    expect(await late).toMatchObject({ code: "not_recipient" });
  expect([await inbox(coder), (await coder.listHandoffs({ status: "closed" })).data, await stateOf(goal)]).toEqual([
    [],
    [],
    "waiting",
  ]);
  expect(await (await other.downloadFile({ id: file.id })).text()).toBe("The spec");

  await other.claimHandoff({ id });
  await other.closeHandoff({ id, result: "Built" });
  expect(await news()).toMatchObject([{ from: "other", result_of: id, outcome: "done" }]);
  expect(await refusal(planner.reassignHandoff({ id, to: "coder" }))).toMatchObject({ code: "already_closed" });

  await owner.deleteThread({ id: task.thread_id });
  expect(await inStore(world.env, "SELECT 1 FROM items WHERE summary = 'Build it'")).toEqual([]);
  expect(await inStore(world.env, "SELECT 1 FROM note_usage WHERE bytes <> 0 AND lane_id = 2")).toEqual([]);
});

test("a later handoff that is moved keeps its time, and a snoozed one comes at once", async () => {
  const { world, planner, coder, other, id } = await startTeam();
  const later = await planner.sendHandoff({ to: "coder", summary: "Later", deliver_at: "1h" });
  await coder.snoozeHandoff({ id, until: "1d" });

  for (const each of [id, later.id]) await planner.reassignHandoff({ id: each, to: "other" });
  expect([await inbox(other), (await world.owner.listLater()).data]).toMatchObject([
    [{ id }],
    [{ id: later.id, to: ["other"] }],
  ]);
  await world.pass(HOUR);

  expect([await inbox(other), await inbox(coder)]).toMatchObject([[{ id }, { id: later.id }], []]);
});

test("a run that is carrying out a decision is not stopped by a cancel of its other work", async () => {
  const { owner, coder, id } = await startTeam();
  const asked = await coder.requestApproval({ summary: "May I deploy?" });
  await owner.approve({ id: asked.id });
  const run = await runnerOf(coder).start();
  await coder.getApproval({ id: asked.id });

  await owner.cancelHandoff({ id });

  expect(await coder.renewRun({ id: run?.id as string })).toMatchObject({ stop: null });
});

test("a run that finishes its work just as its lane is paused has succeeded", async () => {
  const { owner, coder } = await startTeam();

  await runnerOf(coder).run(() => owner.pauseLane({ lane: "coder" }).then(() => closeAll(coder)));

  expect((await owner.listRuns()).data).toMatchObject([{ status: "succeeded" }]);
});

test("the owner hears when a schedule's work fails, once, and until it is next done or deleted", async () => {
  const { world, owner, coder } = await startTeam();
  const { id } = await owner.createSchedule({ to: "coder", summary: "Nightly", cron: "@yearly", timezone: "UTC" });
  async function runTo(outcome: "done" | "failed") {
    const { last_handoff } = await owner.runSchedule({ id });
    await coder.closeHandoff({ id: last_handoff?.id as string, outcome, result: "Words" });
    await world.pass(10 * MINUTE);
    return (await inbox(owner)).map(({ summary }) => summary);
  }

  const told = [`Work from schedule:${id} has failed`];
  expect([await runTo("failed"), await runTo("failed"), await runTo("done")]).toEqual([told, told, []]);

  expect(await runTo("failed")).toEqual(told);
  expect((await owner.listSchedules()).data).toMatchObject([{ last_handoff: { status: "closed", outcome: "failed" } }]);
  await owner.deleteSchedule({ id });
  await world.settle();
  expect(await inbox(owner)).toEqual([]);
});

test("when cancelled work is reopened, its sender loses the news of the cancel and waits again", async () => {
  const { owner, coder, goal, id, stateOf, news } = await startTeam();
  await owner.cancelHandoff({ id });

  await owner.reopenHandoff({ id });
  expect([await news(), await stateOf(goal)]).toEqual([[], "waiting"]);

  await coder.closeHandoff({ id, result: "Built" });
  expect(await news()).toMatchObject([{ summary: "Built" }]);
  expect(await stateOf(goal)).not.toBe("waiting");
});

test("a planner that keeps moving work is stopped by the thread's hops", async () => {
  const { planner, id } = await startTeam();
  const moveTo = (to: string) => planner.reassignHandoff({ id, to });
  for (let hop = 2; hop <= 20; hop++) await moveTo(hop % 2 ? "coder" : "other");

  expect(await refusal(moveTo("coder"))).toMatchObject({ code: "hop_limit_reached" });
  expect(await moveTo("owner")).toMatchObject({ to: "owner" });
});

test("a sender has a notice for as long as its work has stalled for good, and then waits again", async () => {
  const { world, owner, planner, coder, other, goal, task, id, stateOf, news } = await startTeam();
  const waiting = planner.getThread({ id: task.thread_id, after: id, wait: 300 });
  await failUntilGivenUp(world, coder);
  await waiting;

  const notice = { from: "wakelane", thread_id: task.thread_id, summary: `Your handoff to coder has stalled: ${id}` };
  expect([await news(), await planner.getHandoff({ id })]).toMatchObject([[notice], { status: "open", stalled: true }]);
  expect(await stateOf(goal)).not.toBe("waiting");

  await owner.retryWork({ lane: "coder" });
  await world.settle();
  expect([await news(), await stateOf(goal)]).toEqual([[], "waiting"]);
  await runnerOf(coder).run(undefined, { exit_code: 1 });
  await world.settle();
  expect(await news()).toHaveLength(1);

  await planner.reassignHandoff({ id, to: "other" });
  await world.settle();
  expect([await stateOf(goal), await notesToOwner(owner), (await other.getHandoff({ id })).stalled]).toEqual([
    "waiting",
    [],
    false,
  ]);
  await owner.deleteWakeTarget({ lane: "other" });
  await failUntilGivenUp(world, other);
  expect((await news()).map(({ summary }) => summary)).toEqual([`Your handoff to other has stalled: ${id}`]);
});

test("one action gives stalled work another try, and leaves what no try would help", async () => {
  const { world, owner, coder, id } = await startTeam();
  expect(await refusal(owner.retryWork({ lane: "coder", id }))).toMatchObject({ code: "nothing_to_retry" });
  await failUntilGivenUp(world, coder);
  await owner.sendHandoff({ to: "coder", summary: "Nothing wakes it for this" });
  await world.pass(HOUR);

  expect(await owner.retryWork({ lane: "coder" })).toEqual({ retried: 1, blocked: 1 });

  expect((await runnerOf(coder).run(() => closeAll(coder)))?.handoffs.ids).toContain(id);
  expect(await notesToOwner(owner)).toEqual([]);
});

test("a paused lane's target is not called, the owner is reminded, and resuming brings all in one call", async () => {
  const { world, owner, planner, other, stateOf } = await startTeam();
  const send = (summary: string) => planner.sendHandoff({ to: "other", summary });
  world.receiver.status = 500;
  const first = await send("Being retried");
  await world.settle();
  world.receiver.status = 200;

  await owner.pauseLane({ lane: "other" });
  await send("While paused");
  await owner.setWakeTarget({ lane: "other", url: world.receiver.url, quiet_seconds: 0 });
  await world.restart();
  await world.pass(3 * DAY);
  await send("Just now");
  await owner.retryWork({ lane: "other" });
  await world.settle();
  expect([world.receiver.calls.length, await stateOf(first), await notesToOwner(owner)]).toEqual([
    1,
    "paused",
    ['The lane "other" is paused, and work waits for it'],
  ]);
  expect((await owner.listLaneStates({ name: "other" })).data).toMatchObject([{ state: "paused", paused: true }]);
  expect(await refusal(other.claimHandoff({ id: first.id }))).toMatchObject({ code: "lane_paused" });

  for (const _ of [1, 2]) await owner.resumeLane({ lane: "other" });
  await world.settle();
  expect([world.receiver.batches().slice(1), await notesToOwner(owner)]).toEqual([
    [["Being retried", "While paused", "Just now"]],
    [],
  ]);
  expect(await refusal(owner.pauseLane({ lane: "owner" }))).toMatchObject({ status: 400 });
});

test("an agent that a pause turns away is woken again after it, and has used no try", async () => {
  const { world, owner, planner, other } = await startTeam();
  const { id } = await planner.sendHandoff({ to: "other", summary: "Work" });
  await world.settle();

  for (let count = 1; count <= 5; count++) {
    const { claim_id } = await other.claimHandoff({ id, lease_seconds: 60 });
    await owner.pauseLane({ lane: "other" });
    await (count % 2 ? world.pass(MINUTE) : other.claimHandoff({ id, claim_id, lease_seconds: 0 }));
    await owner.resumeLane({ lane: "other" });
    await world.settle();
    expect(world.receiver.calls).toHaveLength(1 + count);
  }
});

test("subscribers, MCP hosts, the stream and the runner get nothing while a lane is paused, and all of it after", async () => {
  const { world, owner, agent, host, receive, address } = await startMcpWorld();
  world.receiver.respond = ({ body, response }) =>
    void response.end(JSON.stringify({ challenge: body.challenge ?? body.data?.challenge }));
  await agent.createSubscription({ address: address.id, url: world.receiver.url });
  await host.subscribe("message.received");
  const callsBefore = world.receiver.calls.length;
  const { run } = runnerOf(agent);

  await owner.pauseLane({ lane: "agent" });
  const { id } = await receive(message());
  await world.pass(20 * MINUTE);
  const held = await agent.readStream();
  expect([world.receiver.calls.length - callsBefore, held.data, await run(undefined, {}, { catch_up: true })]).toEqual([
    0,
    [],
    null,
  ]);

  await owner.resumeLane({ lane: "agent" });
  await world.settle();
  expect(world.receiver.calls.length - callsBefore).toBe(2);
  expect((await agent.readStream({ cursor: held.next_cursor })).data).toMatchObject([{ data: { object_id: id } }]);
  expect((await run())?.mail.ids).toEqual([id]);
});
