import { expect } from "vitest";
import type { Delivery } from "../../src/client/index.js";
import { FRIEND, message } from "../support/mail.js";
import { eventually, SUPPORT, startMailboxWorld, test, vouched } from "../support/mailbox.js";
import { report } from "../support/relay.js";
import { HOUR, MINUTE, START } from "../support/world.js";

async function startDesk() {
  const setting = await startMailboxWorld();
  const { world, owner, desk, dovecot, connect } = setting;
  await connect();
  await owner.updateAddress({ id: SUPPORT, outbound: "replies" });
  const read = async (id: string) => (await owner.getDelivery({ id })) as Delivery;
  return {
    ...setting,
    read,
    async write(input: object) {
      const { id } = await desk.sendMessage({ text: "Some words", ...input });
      await world.settle();
      return read(id);
    },
    copies: () => dovecot.mailIn(SUPPORT, "Sent"),
    /** The person writes from their own mail program. */
    personSends: (headers: Parameters<typeof message>[0], at?: number) =>
      dovecot.deliver(SUPPORT, message({ From: SUPPORT, To: FRIEND, ...headers }, "I will see to it."), {
        folder: "Sent",
        isRead: true,
        at,
      }),
  };
}

test("a reply goes through the mailbox's SMTP as its address, with no relay, and has one copy in Sent", async () => {
  const { world, owner, relay, provider, receive, write, copies, subjects } = await startDesk();
  await owner.updateAddress({ id: SUPPORT, name: "Shop Support", allow: ["@far.test"] });
  const question = await receive("Where is it?");
  const sent = await write({ reply_to: question.id, cc: "bob@far.test", bcc: "boss@far.test" });

  expect(sent).toMatchObject({
    status: "sent",
    thread_id: question.thread_id,
    from: { name: "Shop Support", address: SUPPORT },
  });
  expect(relay.mails).toMatchObject([{ from: SUPPORT, to: [FRIEND, "bob@far.test", "boss@far.test"] }]);
  const header = relay.mails[0]?.header as (name: string) => string | undefined;
  expect(["From", "In-Reply-To", "Bcc", "DKIM-Signature"].map(header)).toEqual([
    `Shop Support <${SUPPORT}>`,
    question.message_id,
    undefined,
    undefined,
  ]);
  expect(provider.smtpLogins).toEqual([SUPPORT, SUPPORT]);

  await eventually(world, () => expect(copies()).toHaveLength(1), { ticking: true });
  await world.pass(HOUR);
  await receive("Later");
  expect(copies().map(({ flags, read }) => [flags, read().split(/\r?\n/)[0]])).toEqual([["S", "Bcc: boss@far.test"]]);
  // Our own copy is no person's answer.
  expect(await subjects()).toEqual(["Where is it?", "Re: Where is it?", "Later"]);
  expect((await owner.getDelivery({ id: question.id })) as Delivery).toMatchObject({ closed_at: null });
});

test("no second copy is added where the provider files one, and none is lost while IMAP is down", async () => {
  const { world, dovecot, relay, receive, write, copies } = await startDesk();
  const { id } = await receive("Question");
  relay.take = ({ raw }) => dovecot.deliver(SUPPORT, raw, { folder: "Sent" }) && "250 Ok";
  await write({ reply_to: id });
  await world.pass(MINUTE);
  expect(copies()).toHaveLength(1);

  relay.take = () => "250 Ok";
  await dovecot.kill();
  expect((await write({ reply_to: id })).status).toBe("sent");
  await world.pass(MINUTE);
  await dovecot.start();
  for (let waited = 0; waited < 3; waited++) await world.pass(HOUR);
  expect(copies()).toHaveLength(2);
});

test("a mailbox with no Sent folder gets one, which is then followed", async () => {
  const { world, owner, dovecot, desk, connect, taken } = await startMailboxWorld();
  const address = "new@shop.test";
  await connect({ address });
  await owner.updateAddress({ id: address, outbound: "anyone" });
  const { id } = await desk.sendMessage({ to: FRIEND, subject: "Hello", text: "x" });
  await eventually(world, () => expect(dovecot.mailIn(address, "Sent")).toHaveLength(1), { ticking: true });

  const { message_id } = (await owner.getDelivery({ id })) as Delivery;
  dovecot.deliver(address, message({ From: address, To: FRIEND, Subject: "And also", References: message_id }), {
    folder: "Sent",
  });
  await world.pass(MINUTE);
  expect(await taken("And also", { ticking: true })).toMatchObject({ by_person: true });
});

test("the default policy asks the owner, and the approved mail goes the same way", async () => {
  const { world, owner, relay, receive, write, read } = await startDesk();
  await owner.updateAddress({ id: SUPPORT, outbound: "known" });
  const draft = await write({ reply_to: (await receive("Question")).id });
  expect([draft.status, relay.mails]).toEqual(["awaiting_approval", []]);
  await owner.approve({ id: draft.approval_id as string, text: "Corrected" });
  await world.settle();
  expect([(await read(draft.id)).status, relay.mails[0]?.raw]).toEqual(["sent", expect.stringContaining("Corrected")]);
});

test("a bounce that comes back to the mailbox is matched, and a recipient that its SMTP refuses fails alone", async () => {
  const { world, owner, dovecot, relay, write, read, subjects } = await startDesk();
  await owner.updateAddress({ id: SUPPORT, outbound: "anyone" });
  relay.refuse = (to) => (to === "nobody@far.test" ? "550 5.1.1 No such user" : undefined);
  const sent = await write({ to: ["nobody@far.test", "gone@far.test", FRIEND], subject: "Hello" });
  dovecot.deliver(SUPPORT, `Return-Path: <>\r\n${report("gone@far.test", sent.message_id as string)}`);
  await eventually(world, async () =>
    expect((await read(sent.id)).recipients?.map(({ status }) => status)).toEqual(["bounced", "bounced", "sent"]),
  );
  expect([await subjects(), relay.mails.length]).toEqual([["Hello"], 1]);
});

test("a login that SMTP refuses is tried no more, and the mail goes once the owner has mended it", async () => {
  const { world, owner, provider, relay, receive, write, read, mailbox, alerts } = await startDesk();
  const { id } = await receive("Question");
  await owner.closeDelivery({ id });
  provider.refusesSmtp = true;
  const sent = await write({ reply_to: id });
  await world.pass(HOUR);
  await world.pass(HOUR);
  expect([provider.smtpLogins.length, (await mailbox()).status, await alerts()]).toEqual([
    2,
    "needs_login",
    [`The mailbox ${SUPPORT} needs a new login`],
  ]);
  expect((await owner.explain({ id: sent.id })).why).toContain("a new login");

  provider.refusesSmtp = false;
  await owner.updateMailbox({ id: SUPPORT });
  await eventually(world, async () => expect((await read(sent.id)).status).toBe("sent"));
  expect([relay.mails.length, await alerts()]).toEqual([1, []]);
});

test("a reply that waited for a login is not sent if the person has answered meanwhile, and its lane is told", async () => {
  const { world, owner, desk, provider, relay, receive, write, read, personSends } = await startDesk();
  const question = await receive("Question");
  provider.refusesSmtp = true;
  const sent = await write({ reply_to: question.id });
  personSends({ References: question.message_id });
  provider.refusesSmtp = false;
  await owner.updateMailbox({ id: SUPPORT });
  await eventually(world, async () => expect((await read(sent.id)).bounces[0]?.reason).toContain("A person wrote"));
  expect([relay.mails, (await desk.listHandoffs()).data.length]).toEqual([[], 1]);
});

test("mail that waited for room, and that the person has answered meanwhile, wakes nobody", async () => {
  const { world, dovecot, connect, receive, taken, woken } = await startMailboxWorld({
    env: { WAKELANE_MAIL_QUOTA_MIB: "1" },
  });
  await connect();
  dovecot.deliver(
    SUPPORT,
    vouched({ Subject: "Large", "Message-ID": "<large@friend.test>" }, `${"x".repeat(98)}\r\n`.repeat(6000)),
    { at: START },
  );
  const { id } = await receive("Small");
  dovecot.deliver(SUPPORT, message({ From: SUPPORT, To: FRIEND, References: "<large@friend.test>" }), {
    folder: "Sent",
    at: START + MINUTE,
  });
  world.clock.advance(HOUR);
  await world.restart({ WAKELANE_MAIL_QUOTA_MIB: "100" });
  expect([(await taken("Large")).closed_at !== null, woken()]).toEqual([true, [id]]);
});

test("a provider's daily limit keeps the mail queued, and the owner is told whose it is", async () => {
  const { world, relay, receive, write, read, mailbox, alerts } = await startDesk();
  relay.answer = "550 5.4.5 Daily user sending limit exceeded";
  const sent = await write({ reply_to: (await receive("Question")).id });
  expect([sent.status, (await mailbox()).status, await alerts()]).toEqual([
    "queued",
    "connected",
    [`The provider of ${SUPPORT} refuses to send for it, so mail waits`],
  ]);
  relay.answer = "250 Ok";
  await world.pass(MINUTE);
  expect([(await read(sent.id)).status, await alerts()]).toEqual(["sent", []]);
});

test("mail to another account on this server leaves by the mailbox too, so a made-up address proves nothing", async () => {
  const { world, owner, relay, write } = await startDesk();
  await owner.updateAddress({ id: SUPPORT, outbound: "anyone" });
  const other = await world.addAccount("other");
  const theirs = (await other.claimAddress({ local: "desk" })).address;
  const ours = (await owner.claimAddress({ local: "boss" })).address;
  await write({ from: SUPPORT, to: [theirs, ours], subject: "Hello" });
  expect([relay.mails.map(({ to }) => to), (await other.listDeliveries()).data]).toEqual([[[theirs]], []]);
  expect((await owner.listDeliveries({ address: ours })).data).toMatchObject([{ status: "delivered" }]);
});

test("the person's own answer joins the thread and closes the mail, and a second answer needs approval", async () => {
  const { desk, relay, receive, taken, write, read, personSends } = await startDesk();
  const question = await receive("Question");
  personSends({ Subject: "Re: Question", "In-Reply-To": question.message_id, Bcc: "boss@far.test" });
  const answer = await taken("Re: Question");
  expect(await (await desk.downloadRaw({ id: answer.id })).text()).not.toContain("boss@");
  expect(answer).toMatchObject({
    direction: "outbound",
    status: "sent",
    by_person: true,
    thread_id: question.thread_id,
  });
  expect(await desk.getDelivery({ id: answer.id })).toMatchObject({
    text: expect.stringContaining("I will see to it."),
  });
  expect((await read(question.id)).closed_at).not.toBeNull();
  expect([(await write({ reply_to: question.id })).status, relay.mails]).toEqual(["awaiting_approval", []]);

  const next = await receive("Re: Re: Question", { References: `${question.message_id} ${answer.message_id}` });
  expect([next.closed_at, (await write({ reply_to: next.id })).status]).toEqual([null, "sent"]);
});

test("what the person answered while the mailbox was disconnected is closed when it is connected again", async () => {
  const { world, owner, connect, receive, taken, write, read, personSends } = await startDesk();
  const [answered, other] = [await receive("Question"), await receive("Another")];
  await owner.disconnectMailbox({ id: SUPPORT });
  await world.pass(MINUTE);
  personSends({ Subject: "Re: Question", "In-Reply-To": answered.message_id }, START + MINUTE);
  await connect();
  await taken("Re: Question");
  expect([(await read(answered.id)).closed_at === null, (await read(other.id)).closed_at === null]).toEqual([
    false,
    true,
  ]);
  expect((await write({ reply_to: answered.id })).status).toBe("awaiting_approval");
});

test("our answer to the second of two mails with one Message-ID is no person's answer to the first", async () => {
  const { world, receive, write, read, copies, subjects } = await startDesk();
  const same = { "Message-ID": "<same@far.test>" };
  const [first, second] = [await receive("First", same), await receive("Second", same)];
  await write({ reply_to: second.id });
  await eventually(world, () => expect(copies()).toHaveLength(1), { ticking: true });
  await world.pass(HOUR);
  await receive("Later");
  expect([await subjects(), (await read(first.id)).closed_at]).toEqual([
    ["First", "Second", "Re: Second", "Later"],
    null,
  ]);
});

test("the person's answer makes a waiting draft stale", async () => {
  const { owner, receive, taken, write, personSends } = await startDesk();
  await owner.updateAddress({ id: SUPPORT, outbound: "ask" });
  const question = await receive("Question");
  const draft = await write({ reply_to: question.id });
  personSends({ Subject: "Mine", References: question.message_id });
  const { id } = await taken("Mine");
  expect((await owner.getApproval({ id: draft.approval_id as string })).newer_mail).toEqual([id]);
});

test("what the person answered while the server was off wakes nobody, and what came after it does", async () => {
  const { world, dovecot, taken, woken, all, personSends } = await startDesk();
  await world.server.stop();
  dovecot.deliver(SUPPORT, vouched({ Subject: "Question", "Message-ID": "<q@friend.test>" }), { at: START + MINUTE });
  personSends({ Subject: "Answer", "Message-ID": "<a@shop.test>", References: "<q@friend.test>" }, START + 2 * MINUTE);
  dovecot.deliver(SUPPORT, vouched({ Subject: "Thanks", References: "<q@friend.test> <a@shop.test>" }), {
    at: START + 3 * MINUTE,
  });
  dovecot.deliver(SUPPORT, vouched({ Subject: "Same id", "Message-ID": "<q@friend.test>" }), {
    at: START + 4 * MINUTE,
  });
  world.clock.advance(HOUR);
  await world.restart();
  await taken("Answer");
  const mails = await all();
  expect(mails.map(({ subject, closed_at }) => [subject, closed_at !== null])).toEqual([
    ["Question", true],
    ["Thanks", false],
    ["Same id", false],
    ["Answer", false],
  ]);
  expect(woken()).toEqual([mails[1]?.id, mails[2]?.id]);
});

test("a forward and a vacation reply close nothing, and the person's other mail and answers to held mail stay private", async () => {
  const { owner, receive, taken, read, subjects, personSends } = await startDesk();
  await owner.updateAddress({ id: SUPPORT, block: ["eve@evil.test"] });
  const question = await receive("Question");
  const held = await receive("Held", { From: "eve@evil.test" });
  personSends({ Subject: "To my doctor", To: "doctor@far.test" });
  personSends({ Subject: "Re: Elsewhere", References: "<unknown@far.test>" });
  personSends({ Subject: "Re: Held", To: "eve@evil.test", References: held.message_id });
  const deleted = await receive("Deleted", { From: "eve@evil.test", References: question.message_id });
  await owner.deleteDelivery({ id: deleted.id });
  personSends({
    Subject: "Re: Deleted",
    To: "eve@evil.test",
    References: `${question.message_id} ${deleted.message_id}`,
  });
  personSends({ Subject: "Away", References: question.message_id, "Auto-Submitted": "auto-replied" });
  personSends({ Subject: "Fwd: Question", To: "bob@far.test", References: question.message_id });
  await taken("Fwd: Question");
  expect([await subjects(), (await read(question.id)).closed_at]).toEqual([
    ["Question", "Held", "Fwd: Question"],
    null,
  ]);
  expect((await owner.releaseDelivery({ id: held.id })).closed_at).not.toBeNull();
});

test("work does not wait on for a follow-up that the person's own mail has ended", async () => {
  const { world, owner, desk, taken, write, personSends } = await startDesk();
  const { lane } = await owner.updateAddress({ id: SUPPORT, outbound: "anyone" });
  const { id: about } = await owner.sendHandoff({ to: lane, summary: "Get a quote" });
  const sent = await write({ from: SUPPORT, to: FRIEND, subject: "Quote", about, follow_up_at: "60d" });

  personSends({ Subject: "Re: Quote", "In-Reply-To": sent.message_id });
  await taken("Re: Quote");
  await world.pass(48 * HOUR);

  expect((await desk.listLater()).data).toEqual([]);
  expect((await owner.explain({ id: about })).state).not.toBe("waiting");
});
