import { expect } from "vitest";
import { DESK, message } from "../support/mail.js";
import { startSendingWorld } from "../support/relay.js";
import { test } from "../support/world.js";

const BOB = "bob@friend.test";
const [UNKNOWN, BLOCKED, COVERED] = ["not a recipient that", "block list", "would now let this mail go"].map((words) =>
  expect.stringContaining(words),
);

test("a waiting draft's reasons follow each way in which the lists and the policy change", async () => {
  const { owner, write, receive } = await startSendingWorld();
  const draft = await write({ to: BOB });
  const reasons = async () => (await owner.listApprovals({ status: "pending" })).data[0]?.approval_reasons;
  const fromBob = async () => (await receive(message({ From: BOB }))).id;

  await owner.rejectDelivery({ id: await fromBob(), block_sender: true });
  expect(await reasons()).toEqual([BLOCKED]);
  await owner.updateAddress({ id: DESK, outbound: "ask" });
  expect(await reasons()).toEqual([expect.stringContaining("before every send"), BLOCKED]);
  await owner.updateAddress({ id: DESK, outbound: "known" });
  await owner.releaseDelivery({ id: await fromBob(), allow_sender: true });
  expect(await reasons()).toEqual([COVERED]);

  await owner.reject({ id: draft.approval_id as string });
  await owner.updateAddress({ id: DESK, allow: [] });
  await owner.reopenDelivery({ id: draft.id });
  const broughtBack = expect.stringContaining("You brought this back");
  expect(await reasons()).toEqual([broughtBack, UNKNOWN]);
  await owner.approve({ id: (await write({ to: BOB })).approval_id as string, allow_recipient: true });
  expect(await reasons()).toEqual([broughtBack]);
});

test("a reply that is judged again is still a reply", async () => {
  const { owner, write, receive } = await startSendingWorld({ inbound: "anyone", outbound: "replies" });
  const { id } = await receive(message({ From: BOB }));
  const { approval_id } = await write({ reply_to: id, cc: "cy@other.test" });
  await owner.updateAddress({ id: DESK, add: { block: ["@other.test"] } });
  expect((await owner.getApproval({ id: approval_id as string })).approval_reasons).toEqual([BLOCKED]);
});

test("a held mail's reason follows the lists for the owner, and tells its lane nothing of the sender", async () => {
  const { owner, agent, write, receive, read } = await startSendingWorld({ outbound: "anyone", block: [BOB] });
  const { id } = await receive(message({ From: BOB }));
  await owner.updateAddress({ id: DESK, block: [] });
  expect((await read(id)).held_reason).toContain("not on it now");

  const second = await receive(message({ From: BOB }));
  await write({ to: BOB });
  expect((await owner.explain({ id: second.id })).why).toContain("has written to the sender since");
  expect((await agent.getDelivery({ id: second.id })).held_reason).toBe(second.held_reason);
  expect((await agent.listDeliveries({ status: "held" })).data[0]?.held_reason).toBe(second.held_reason);
});
