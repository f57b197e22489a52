import { expect } from "vitest";
import type { Client } from "../../src/client/index.js";
import { DESK, FRIEND, message } from "../support/mail.js";
import { startSendingWorld } from "../support/relay.js";
import { notesToOwner, runnerOf } from "../support/runs.js";
import { DAY, HOUR, refusal, SECOND, START, test } from "../support/world.js";

const inbox = async (client: Client) => (await client.listHandoffs()).data.map(({ summary }) => summary);
const later = async (client: Client) => (await client.listLater()).data.map(({ kind }) => kind);
const pending = async (owner: Client) => (await owner.listApprovals({ status: "pending" })).data;

async function startDesk(...options: Parameters<typeof startSendingWorld>) {
  const desk = await startSendingWorld(...options);
  const answer = async (id: string, headers = {}) =>
    desk.receive(message({ "In-Reply-To": (await desk.read(id)).message_id, ...headers }));
  return { ...desk, answer, statusOf: async ({ id }: { id: string }) => (await desk.read(id)).status };
}

test("a later mail leaves at its time, once, and is dated then", async () => {
  const { world, agent, relay, write, statusOf } = await startDesk();
  const sent = await write({ subject: "Good morning", deliver_at: "2d" });
  expect(sent).toMatchObject({ status: "scheduled", deliver_at: "2026-10-18T08:00:00.000Z" });
  expect((await agent.listLater()).data).toMatchObject([
    { id: sent.id, kind: "mail", to: [FRIEND], summary: "Good morning" },
  ]);
  expect(await agent.explain({ id: sent.id })).toMatchObject({ state: "scheduled" });

  await world.pass(-DAY);
  await world.restart();
  await world.pass(3 * DAY - SECOND);
  expect(relay.mails).toEqual([]);
  await world.pass(SECOND);

  expect(relay.mails.map(({ header }) => Date.parse(header("Date") ?? ""))).toEqual([START + 2 * DAY]);
  expect([await statusOf(sent), await later(agent)]).toEqual(["sent", []]);
  expect(await refusal(agent.callOff({ id: sent.id }))).toMatchObject({ status: 404 });
});

test("policy is judged again when it leaves", async () => {
  const { world, owner, relay, write, statusOf } = await startDesk();
  const sent = await write({ deliver_at: "1d" });
  await owner.updateAddress({ id: DESK, allow: [] });

  await world.pass(DAY);
  const [approval] = await pending(owner);
  expect([relay.mails, await statusOf(sent), approval?.approval_reasons]).toEqual([
    [],
    "awaiting_approval",
    [expect.stringContaining(FRIEND)],
  ]);

  await owner.approve({ id: approval?.id as string });
  await world.settle();
  expect(relay.mails).toHaveLength(1);
});

test("the owner decides ahead, and is not asked again for the same reason; a late yes sends it at once", async () => {
  const { world, owner, relay, write, statusOf } = await startDesk({ outbound: "ask" });
  const [early, late] = [await write({ deliver_at: "1d" }), await write({ deliver_at: "1d" })];

  await owner.approve({ id: early.approval_id as string, text: "Corrected" });
  await world.pass(DAY - SECOND);
  expect([relay.mails, await statusOf(early)]).toEqual([[], "scheduled"]);
  await world.pass(SECOND);
  expect(relay.mails.map(({ raw, header }) => [raw.includes("Corrected"), Date.parse(header("Date") ?? "")])).toEqual([
    [true, START + DAY],
  ]);

  await owner.approve({ id: late.approval_id as string });
  await world.settle();
  expect([relay.mails.length, await pending(owner)]).toEqual([2, []]);
});

test("an approval does not cover what has changed since: a block, or newer mail in the thread", async () => {
  const { world, owner, relay, write, receive, answer } = await startDesk({ outbound: "ask" });
  const order = await receive(message());
  const mails = [
    await write({ reply_to: order.id, deliver_at: "1d" }),
    await write({ to: "bo@other.test", deliver_at: "1d" }),
  ];
  for (const { approval_id } of mails) await owner.approve({ id: approval_id as string });
  await answer(order.id);
  await owner.updateAddress({ id: DESK, outbound: "known", block: ["bo@other.test"] });

  await world.pass(DAY);

  expect(relay.mails).toEqual([]);
  expect((await pending(owner)).map(({ approval_reasons }) => approval_reasons.join()).sort()).toEqual([
    expect.stringContaining("Mail has reached this thread since you approved"),
    expect.stringContaining("block list"),
  ]);
});

test("a later mail that is called off or deleted never goes, and no approval says that it will", async () => {
  const { world, owner, agent, relay, write, statusOf } = await startDesk();
  const set = (to = FRIEND) => write({ to, deliver_at: "1d", follow_up_at: "1d" });
  const [plain, deleted, undecided, approved] = [
    await set(),
    await set(),
    await set("a@other.test"),
    await set("b@other.test"),
  ];
  await owner.approve({ id: approved.approval_id as string });
  await agent.getApproval({ id: approved.approval_id as string });

  for (const { id } of [plain, undecided]) await agent.callOff({ id });
  await owner.callOff({ id: approved.id });
  await owner.deleteDelivery({ id: deleted.id });
  expect(await later(owner)).toEqual([]);
  await world.pass(3 * DAY);

  expect([relay.mails, await inbox(agent), await notesToOwner(owner)]).toEqual([[], [], []]);
  for (const mail of [plain, undecided, approved]) expect(await statusOf(mail)).toBe("rejected");
  expect((await owner.listApprovals()).data.map(({ reason }) => reason)).toEqual(["called_off", "withdrawn"]);
  expect((await agent.whatHappenedLast()).decisions).toEqual([approved.approval_id]);
});

test.for(["key", "address"])(
  "a lane hears at once that a later mail will not go, as it has lost its %s",
  async (lost) => {
    const { world, owner, agent, relay, write, statusOf } = await startDesk();
    const successor = world.clientFor((await owner.createKey({ lane: "agent" })).key);
    const sent = await write({ deliver_at: "1d", follow_up_at: "1d" });

    await (lost === "key" ? owner.revokeKey({ id: agent.keyId }) : owner.giveUpAddress({ id: DESK }));
    expect([await statusOf(sent), await later(owner)]).toEqual(["failed", []]);
    await world.pass(3 * DAY);

    expect([relay.mails, await inbox(successor)]).toEqual([[], [expect.stringContaining("did not reach")]]);
  },
);

test("days of later mail cannot all be set for one hour", async () => {
  const { world, write } = await startDesk();
  const set = (deliver_at = "2026-10-20T09:30:00Z") => write({ deliver_at });
  for (let count = 0; count < 200; count++) await set();
  await world.pass(HOUR);

  expect(await refusal(set())).toMatchObject({ code: "limit_reached" });
  expect(await set("2026-10-20T10:30:00Z")).toMatchObject({ status: "scheduled" });
});

test("a follow-up comes if only programs have answered, and the work that waits for it is not woken before", async () => {
  const { world, owner, agent, write, answer } = await startDesk();
  const work = await owner.sendHandoff({ to: "agent", summary: "Get a quote" });
  const sent = await write({ subject: "Secret subject", follow_up_at: "3d", about: work.id });
  await world.settle();
  for (const how of ["auto-replied", "auto-generated"])
    await agent.closeDelivery({ id: (await answer(sent.id, { "Auto-Submitted": how })).id });

  await world.pass(3 * DAY - SECOND);
  expect([await inbox(agent), (await agent.explain({ id: work.id })).state]).toEqual([["Get a quote"], "waiting"]);
  await world.pass(SECOND);

  const followUp = await agent.getHandoff({ id: (await agent.listHandoffs()).data[1]?.id as string });
  expect(followUp).toMatchObject({
    from: "wakelane",
    summary: expect.stringContaining(sent.id),
    body: expect.stringContaining("reply_to"),
  });
  expect(JSON.stringify(followUp)).not.toContain("Secret subject");
  expect((await agent.explain({ id: work.id })).state).not.toBe("waiting");
});

test("a follow-up does not come after a person's answer, a bounce, or being called off", async () => {
  const { world, agent, relay, answer } = await startDesk({ outbound: "anyone" });
  relay.refuse = (address) => (address === "gone@other.test" ? "550 5.1.1 No such user" : undefined);
  const send = (to = FRIEND) => agent.sendMessage({ to, subject: "Hello", text: "", follow_up_at: "3d" });
  const [answered, calledOff] = [await send(), await send(), await send("gone@other.test")];
  await world.settle();

  await answer(answered.id);
  await agent.callOff({ id: calledOff.follow_up_id as string });
  expect(await later(agent)).toEqual([]);
  await world.pass(4 * DAY);

  expect(await inbox(agent)).toEqual([expect.stringContaining("did not reach")]);
});

test("a held mail is no answer until it is released, and the follow-up says that it is there", async () => {
  const { world, owner, agent, write, answer } = await startDesk();
  const [held, released] = [await write({ follow_up_at: "1d" }), await write({ follow_up_at: "1d" })];
  await world.settle();
  await answer(held.id, { From: "stranger@other.test" });
  await owner.releaseDelivery({ id: (await answer(released.id, { From: "stranger@other.test" })).id });

  await world.pass(DAY);

  const { data } = await agent.listHandoffs();
  expect(data).toMatchObject([{ summary: expect.stringContaining(held.id) }]);
  expect((await agent.getHandoff({ id: data[0]?.id as string })).body).toContain("held for the owner");
});

test("a follow-up counts from when its mail leaves, and mail from before that is no answer to it", async () => {
  const { world, agent, write, receive, answer } = await startDesk();
  const order = await receive(message());
  const sent = await write({ reply_to: order.id, deliver_at: "1d", follow_up_at: "2d" });
  await answer(order.id);
  expect(await refusal(write({ deliver_at: "2d", follow_up_at: "2026-10-17T08:00:00Z" }))).toMatchObject({
    message: expect.stringContaining("must be after the mail leaves"),
  });

  await world.pass(DAY);
  await world.pass(2 * DAY - SECOND);
  expect(await inbox(agent)).toEqual([]);
  await world.pass(SECOND);
  expect(await inbox(agent)).toEqual([expect.stringContaining(sent.id)]);
});

test.for(["2d", "2026-10-18T08:00:00Z"])(
  "a slow approval leaves a follow-up at %s its whole wait",
  async (follow_up_at) => {
    const { world, owner, agent, write } = await startDesk({ outbound: "ask" });
    const sent = await write({ follow_up_at });
    await world.pass(2 * DAY);
    await world.pass(DAY);

    await owner.approve({ id: sent.approval_id as string });
    await world.pass(2 * DAY - SECOND);
    expect(await inbox(agent)).toEqual([]);
    await world.pass(SECOND);
    expect(await inbox(agent)).toEqual([expect.stringContaining(sent.id)]);
  },
);

test("work does not go on waiting for a later mail that is deleted, or a follow-up that is called off", async () => {
  const { world, owner, agent } = await startDesk();
  async function waitFor(timing: object) {
    const { id: about } = await owner.sendHandoff({ to: "agent", summary: "Work" });
    return { about, ...(await agent.sendMessage({ to: FRIEND, subject: "Hello", text: "", about, ...timing })) };
  }
  const [deleted, unchased] = [await waitFor({ deliver_at: "200d" }), await waitFor({ follow_up_at: "200d" })];

  await owner.deleteDelivery({ id: deleted.id });
  await owner.callOff({ id: unchased.follow_up_id as string });
  await world.pass(DAY);

  for (const { about } of [deleted, unchased]) expect((await owner.explain({ id: about })).state).not.toBe("waiting");
});

test("a lane cannot set itself an alarm by mail without the owner", async () => {
  const { write } = await startDesk({ outbound: "anyone" });

  expect(await write({ to: DESK, deliver_at: "1h" })).toMatchObject({ status: "awaiting_approval" });
});

test("a follow-up goes with its address to another lane, and so does the word that a later mail has failed", async () => {
  const { world, owner, agent, write } = await startDesk();
  const other = await world.lane("other");
  const [sent, unsent] = [await write({ follow_up_at: "1d" }), await write({ deliver_at: "1d" })];

  await owner.updateAddress({ id: DESK, lane: "other" });
  expect([await later(agent), await later(other)]).toEqual([[], ["follow_up"]]);
  expect((await other.explain({ id: unsent.id })).why).toContain("its address moved to another lane");
  expect((await other.explain({ id: (await other.listLater()).data[0]?.id as string })).state).toBe("scheduled");
  await world.pass(DAY);

  expect([await inbox(agent), await inbox(other)]).toEqual([
    [],
    [unsent, sent].map(({ id }) => expect.stringContaining(id)),
  ]);
});

test("a lane that answers each follow-up with a new mail and another is stopped, and the owner told", async () => {
  const { world, owner, agent, relay, write } = await startDesk();
  for (let count = 0; count < 20; count++) {
    await write({ follow_up_at: "1d" });
    await world.pass(DAY);
    for (const { id } of (await agent.listHandoffs()).data) await agent.closeHandoff({ id });
  }

  expect(await refusal(write({ follow_up_at: "1d" }))).toMatchObject({ code: "hop_limit_reached" });
  await world.settle();
  expect([relay.mails.length, await notesToOwner(owner)]).toEqual([
    20,
    [expect.stringContaining("keeps setting reminders")],
  ]);
});

test.for(["deliver_at", "follow_up_at"])(
  "work goes on waiting for the %s of a mail that is approved",
  async (field) => {
    const { world, owner, agent, write } = await startDesk({ outbound: "ask" });
    const { id: about } = await owner.sendHandoff({ to: "agent", summary: "Get a quote" });
    const sent = await write({ about, [field]: "3d" });
    await owner.approve({ id: sent.approval_id as string });

    await world.pass(3 * DAY - SECOND);

    expect((await agent.explain({ id: about })).state).toBe("waiting");
    await agent.getApproval({ id: sent.approval_id as string });
    expect(await runnerOf(agent).start()).toBeNull();
  },
);

test("an approval that a later mail needs as it leaves is for the same work", async () => {
  const { world, owner, write } = await startDesk();
  const { id: about } = await owner.sendHandoff({ to: "agent", summary: "Ask for payment" });
  await write({ about, deliver_at: "1d" });
  await owner.updateAddress({ id: DESK, allow: [] });
  for (const _ of [1, 2, 3]) await world.pass(DAY);
  expect((await owner.explain({ id: about })).why).toContain(`the owner to answer ${(await pending(owner))[0]?.id}`);

  await owner.cancelHandoff({ id: about });

  expect(await pending(owner)).toEqual([]);
});

test("the lane that an address moves to hears of its failed later mail, and is not named as its writer", async () => {
  const { world, owner, write, statusOf } = await startDesk();
  const billing = await world.lane("billing");
  const sent = await write({ deliver_at: "1d" });
  await owner.updateAddress({ id: DESK, lane: "billing" });
  expect([await statusOf(sent), await inbox(billing)]).toEqual([
    "failed",
    [`A mail from an address of billing did not reach all of its recipients: ${sent.id}`],
  ]);
});

test("work does not wait for the follow-up of an approved mail that the relay has refused", async () => {
  const { world, owner, relay, write } = await startDesk({ outbound: "ask" });
  const { id: about } = await owner.sendHandoff({ to: "agent", summary: "Get a quote" });
  const { approval_id } = await write({ about, follow_up_at: "30d" });
  relay.answer = "554 5.7.1 Spam";

  await owner.approve({ id: approval_id as string });
  await world.settle();

  expect((await owner.getApproval({ id: approval_id as string })).status).toBe("failed");
  expect((await owner.explain({ id: about })).state).not.toBe("waiting");
});
