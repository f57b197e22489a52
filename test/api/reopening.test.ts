import { expect } from "vitest";
import { message } from "../support/mail.js";
import { startSendingWorld } from "../support/relay.js";
import { notesToOwner } from "../support/runs.js";
import { HOUR, MINUTE, refusal, startWorld, test } from "../support/world.js";

test("a closed handoff comes back once, wakes its lane, and takes a new result", async () => {
  const world = await startWorld();
  const [planner, coder] = [await world.lane("planner"), await world.lane("coder", { quiet_seconds: 0 })];
  const { id } = await planner.sendHandoff({ to: "coder", summary: "Build it" });
  await world.settle();
  await coder.closeHandoff({ id, outcome: "failed", result: "No disk" });

  for (const _ of [1, 2])
    expect(await world.owner.reopenHandoff({ id })).toMatchObject({ status: "open", outcome: null });
  await world.settle();
  expect([world.receiver.batches(), (await coder.listHandoffs({ status: "closed" })).data]).toEqual([
    [["Build it"], ["Build it"]],
    [],
  ]);

  for (const already_answered of [false, true])
    expect(await coder.closeHandoff({ id, result: "Built" })).toMatchObject({ outcome: "done", already_answered });
  expect((await planner.listHandoffs()).data.map(({ summary }) => summary)).toEqual(["Built"]);
  expect((await coder.listHandoffs({ status: "closed" })).data).toMatchObject([{ id }]);
});

test("a question that was closed by mistake can still be answered, and a later handoff keeps its time", async () => {
  const world = await startWorld();
  const { owner } = world;
  const planner = await world.lane("planner");
  const question = await planner.sendHandoff({ to: "owner", summary: "Which colour?" });
  const later = await owner.sendHandoff({ to: "planner", summary: "Later", deliver_at: "1h" });
  await owner.closeHandoff({ id: question.id });
  await owner.callOff({ id: later.id });

  for (const { id } of [question, later]) await owner.reopenHandoff({ id });
  await owner.closeHandoff({ id: question.id, result: "Blue" });

  const inbox = async () => (await planner.listHandoffs()).data.map(({ summary }) => summary).sort();
  expect(await inbox()).toEqual(["Blue"]);
  await world.pass(HOUR);
  expect(await inbox()).toEqual(["Blue", "Later"]);
});

test("an alert comes back only while it is true, and then still closes with its cause", async () => {
  const world = await startWorld();
  const { owner } = world;
  const asked = await (await world.lane("agent")).requestApproval({ summary: "May I?" });
  const id = (await owner.listHandoffs()).data[0]?.id as string;
  await owner.closeHandoff({ id });

  await owner.reopenHandoff({ id });
  expect(await notesToOwner(owner)).toHaveLength(1);
  await owner.approve({ id: asked.id });

  expect([await notesToOwner(owner), await refusal(owner.reopenHandoff({ id }))]).toMatchObject([[], { status: 400 }]);
});

test("rejected mail is held again and can be released, and closed mail is open again", async () => {
  const { world, owner, agent, receive } = await startSendingWorld();
  const { id } = await receive(message({ From: "stranger@other.test" }));
  await owner.rejectDelivery({ id });
  await world.pass(5 * MINUTE);

  for (const _ of [1, 2])
    expect(await owner.reopenDelivery({ id })).toMatchObject({ status: "held", held_reason: expect.any(String) });
  expect([await agent.getDelivery({ id }), await notesToOwner(owner)]).toEqual([
    expect.not.objectContaining({ text: expect.anything() }),
    [expect.stringContaining("held")],
  ]);
  await owner.releaseDelivery({ id });
  await agent.closeDelivery({ id });

  for (const _ of [1, 2]) expect(await owner.reopenDelivery({ id })).toMatchObject({ closed_at: null });
  expect([
    (await agent.whatHappenedLast()).open_mail,
    (await agent.listDeliveries({ open: true })).data.length,
  ]).toEqual([[id], 1]);
});

test("a rejected draft awaits approval again and goes once, unless its key has gone", async () => {
  const { world, owner, agent, relay, write } = await startSendingWorld({ outbound: "ask" });
  const [wanted, orphan] = [await write(), await write()];
  for (const { approval_id } of [wanted, orphan]) await owner.reject({ id: approval_id as string });

  const { status, approval_id } = await owner.reopenDelivery({ id: wanted.id });
  await owner.reopenDelivery({ id: wanted.id });
  await world.settle();
  expect([status, relay.mails, (await owner.listApprovals({ status: "pending" })).data.length]).toEqual([
    "awaiting_approval",
    [],
    1,
  ]);
  await owner.approve({ id: approval_id as string });
  await world.settle();
  expect(relay.mails).toHaveLength(1);

  await owner.revokeKey({ id: agent.keyId });
  for (const { id } of [wanted, orphan])
    expect(await refusal(owner.reopenDelivery({ id }))).toMatchObject({ status: 409 });
});

test("a draft that is brought back keeps its reasons, its work, its time and its follow-up", async () => {
  const { world, owner, agent, relay, write } = await startSendingWorld();
  async function bringBack(more: object) {
    const { id, approval_id } = await write({ to: "new@other.test", ...more });
    await owner.reject({ id: approval_id as string });
    return owner.getApproval({ id: (await owner.reopenDelivery({ id })).approval_id as string });
  }
  const { id: about } = await owner.sendHandoff({ to: "agent", summary: "Write to them" });
  const [forWork, later] = [await bringBack({ about }), await bringBack({ deliver_at: "1h", follow_up_at: "1h" })];
  expect(later.approval_reasons).toContainEqual(expect.stringContaining("new@other.test"));

  await owner.cancelHandoff({ id: about });
  await owner.approve({ id: later.id });
  await world.pass(HOUR - MINUTE);
  expect([(await owner.getApproval({ id: forWork.id })).reason, relay.mails]).toEqual(["withdrawn", []]);
  await world.pass(MINUTE);
  await world.pass(HOUR);

  expect([relay.mails.length, (await agent.listHandoffs()).data]).toMatchObject([
    1,
    [{ summary: expect.stringContaining("No person has answered") }],
  ]);
});

test("an answer that was never read outlasts a reopening", async () => {
  const world = await startWorld();
  const [planner, coder] = [await world.lane("planner"), await world.lane("coder")];
  const { id } = await planner.sendHandoff({ to: "coder", summary: "Build it" });
  await coder.closeHandoff({ id, result: "Built" });

  await world.owner.reopenHandoff({ id });
  await coder.closeHandoff({ id });

  expect((await planner.listHandoffs()).data).toMatchObject([{ summary: "Built" }]);
});
