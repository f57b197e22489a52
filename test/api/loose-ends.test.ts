import { expect } from "vitest";
import type { Client, Note } from "../../src/client/index.js";
import { DESK, FRIEND } from "../support/mail.js";
import { startSendingWorld } from "../support/relay.js";
import { runnerOf } from "../support/runs.js";
import { DAY, HOUR, refusal, test } from "../support/world.js";

const TAKINGS: [string, (owner: Client, work: Note) => Promise<unknown>][] = [
  ["cancelled", (owner, { id }) => owner.cancelHandoff({ id })],
  ["moved", (owner, { id }) => owner.reassignHandoff({ id, to: "other" })],
  ["deleted", (owner, { thread_id }) => owner.deleteThread({ id: thread_id })],
];

async function startWork() {
  const desk = await startSendingWorld();
  const other = await desk.world.lane("other");
  const work = await desk.owner.sendHandoff({ to: "agent", summary: "Ask for payment" });
  return { ...desk, other, work, about: work.id };
}

test.for(TAKINGS)("what a lane asked the owner about work that is %s is withdrawn", async ([, take]) => {
  const { owner, agent, work, about } = await startWork();
  const asked = await agent.requestApproval({ summary: "May I add a fee?", about });
  const unrelated = await agent.requestApproval({ summary: "May I tidy up?" });

  await take(owner, work);

  expect((await owner.listApprovals()).data).toMatchObject([
    { id: unrelated.id, status: "pending" },
    { id: asked.id, reason: "withdrawn" },
  ]);
  expect((await agent.whatHappenedLast()).decisions).toEqual([]);
});

test.for(TAKINGS)("what a lane set for later about work that is %s never comes", async ([, take]) => {
  const { world, owner, agent, relay, write, work, about } = await startWork();
  await write({ subject: "Now", about, follow_up_at: "2d" });
  await write({ subject: "Later", about, deliver_at: "1d", follow_up_at: "1d" });
  const approved = await write({ to: "new@other.test", subject: "Approved", about, deliver_at: "1d" });
  await owner.approve({ id: approved.approval_id as string });
  await agent.sendHandoff({ to: "agent", summary: "Ask again", about, deliver_at: "2d" });
  await write({ subject: "Unrelated", deliver_at: "1d" });
  await agent.sendHandoff({ to: "agent", summary: "Unrelated", deliver_at: "2d" });
  await world.settle();

  await take(owner, work);
  expect((await agent.listLater()).data.map(({ summary }) => summary)).toEqual(["Unrelated", "Unrelated"]);
  for (const _ of [1, 2, 3]) await world.pass(DAY);

  expect(relay.mails).toHaveLength(2);
  expect((await agent.listHandoffs()).data).toMatchObject([{ summary: "Unrelated" }]);
  expect(await owner.getApproval({ id: approved.approval_id as string })).toMatchObject({ status: "rejected" });
});

test.for(["before", "during"])("answers about work that is cancelled %s a run keep no run going", async (when) => {
  const { owner, agent, other, about } = await startWork();
  const asked = await agent.requestApproval({ summary: "May I add a fee?", about });
  await owner.approve({ id: asked.id });
  const { id } = await agent.sendHandoff({ to: "other", summary: "How much?", about });
  await other.closeHandoff({ id, result: "Ten" });
  const run = when === "during" ? await runnerOf(agent).start() : undefined;
  if (run) await agent.getApproval({ id: asked.id });

  await owner.cancelHandoff({ id: about });

  if (run) expect(await agent.renewRun({ id: run.id })).toMatchObject({ stop: "cancelled" });
  else expect(await runnerOf(agent).start()).toBeNull();
});

test("work that comes back can set the same mail, reminder and question again, under the same keys", async () => {
  const { world, owner, agent, relay, about } = await startWork();
  async function plan() {
    const once = { idempotencyKey: about };
    await agent.sendMessage({ to: FRIEND, subject: "Pay", text: "Please", about, deliver_at: "1d" }, once);
    await agent.sendHandoff({ to: "agent", summary: "Ask again", about, deliver_at: "2d" }, once);
    await agent.requestApproval({ summary: "May I add a fee?", about }, once);
  }
  await plan();
  await owner.cancelHandoff({ id: about });
  expect(await refusal(plan())).toMatchObject({ code: "already_closed" });
  await owner.reopenHandoff({ id: about });

  for (const _ of [1, 2]) await plan();
  await world.pass(DAY);

  expect([relay.mails.length, (await agent.listLater()).data]).toMatchObject([1, [{ summary: "Ask again" }]]);
  expect((await owner.listApprovals()).data).toMatchObject([{ status: "pending" }, { reason: "withdrawn" }]);
});

test("a follow-up that has already come goes with its work", async () => {
  const { world, owner, agent, write, about } = await startWork();
  await write({ about, follow_up_at: "1d" });
  await world.pass(DAY);
  expect((await agent.listHandoffs()).data).toHaveLength(2);

  await owner.cancelHandoff({ id: about });

  expect((await agent.listHandoffs()).data).toEqual([]);
});

test("a later mail that needs approval as it leaves goes with its work, though that waits for something else", async () => {
  const { world, owner, agent, write, about } = await startWork();
  await write({ about, deliver_at: "1h" });
  await agent.sendHandoff({ to: "other", summary: "How much?", about });
  await owner.updateAddress({ id: DESK, allow: [] });
  await world.pass(HOUR);

  await owner.cancelHandoff({ id: about });

  expect((await owner.listApprovals()).data).toMatchObject([{ reason: "withdrawn" }]);
});
