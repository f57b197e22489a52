import { expect, onTestFinished, vi } from "vitest";
import { createClient } from "../../src/client/index.js";
import { DESK, FRIEND, message } from "../support/mail.js";
import { startSendingWorld } from "../support/relay.js";
import { notesToOwner } from "../support/runs.js";
import { inStore } from "../support/store.js";
import { ANN, BOB, type Shown, startTelegram, TOKEN } from "../support/telegram.js";
import { DAY, HOUR, MINUTE, refusal, SECOND, test } from "../support/world.js";

const STRANGER = { From: "stranger@other.test" };
const labels = ({ buttons }: Shown) => buttons.map(({ text }) => text);

async function startBotWorld({ isPaired = true, env = {} } = {}) {
  const sending = await startSendingWorld({ outbound: "ask" }, { env });
  const { world, owner } = sending;
  const telegram = await startTelegram(() => world.clock.now());
  onTestFinished(() => {
    expect(telegram.breaches).toEqual([]);
    expect(world.logLines.join()).not.toContain(TOKEN.split(":")[1]);
  });

  const still = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 60_000, interval: 5 });
  /** A second passes at each look, as a chat takes one message a second. */
  const until = <T>(check: () => T | Promise<T>) => still(() => world.pass(SECOND).then(check));
  /** A poll that a moved clock has cut short counts as a failure, and is made again only when more time has passed. */
  const heard = () =>
    still(async () => {
      if ((await owner.getTelegram()).error) await world.pass(SECOND);
      expect(telegram.isCaughtUp() && telegram.isPolled()).toBe(true);
    });
  const having = (words: string) => telegram.messages.filter(({ text }) => text.includes(words));
  /** The `nth` message with these words, as it is when it has come. */
  const arrival = (words: string, nth = 1) =>
    until(() => {
      expect(having(words).length, words).toBeGreaterThanOrEqual(nth);
      return { ...(having(words)[nth - 1] as Shown) };
    });
  const ending = ({ message_id }: Shown, words: string) =>
    until(() =>
      expect(telegram.messages.find((each) => each.message_id === message_id)).toMatchObject({
        text: expect.stringContaining(words),
        buttons: [],
      }),
    );
  /** Resolves once a poll is under way that has just begun, and so is not about to be cut short. */
  const polled = () => {
    telegram.push({});
    return heard();
  };
  const press = async (...what: Parameters<typeof telegram.press>) => {
    await polled();
    return telegram.press(...what);
  };
  const setUp = (client = owner) => client.setTelegram({ token: TOKEN, api_url: telegram.url });
  async function pair(from = ANN, client = owner) {
    const before = having("Paired with").length;
    telegram.say(`/start ${(await setUp(client)).pairing_code}`, { from });
    await heard();
    await arrival("Paired with", before + 1);
  }
  const status = (status: string) => until(async () => expect(await owner.getTelegram()).toMatchObject({ status }));
  if (isPaired) await pair();
  return { ...sending, telegram, until, heard, having, arrival, ending, polled, press, setUp, pair, status };
}

test("a bot that cannot be used is refused with the cause, and its token is stored sealed and never shown", async () => {
  const { world, owner, telegram, setUp } = await startBotWorld({ isPaired: false });
  const causeFor = async (input: object) =>
    (await refusal(owner.setTelegram({ token: TOKEN, api_url: telegram.url, ...input }))).message;

  expect(await causeFor({ token: "no/token" })).toContain("@BotFather");
  expect(await causeFor({ token: "1:wrong" })).toContain("does not accept");
  expect(await causeFor({ token: undefined })).toContain("token is required");
  expect(await causeFor({ api_url: telegram.url.replace("//", "//user:secret@") })).toContain("user name");
  telegram.isDown = true;
  expect(await causeFor({})).toBe("Telegram refused the call (HTTP 502). Nothing was saved.");
  Object.assign(telegram, { isDown: false, webhook: "https://other.test/hook" });
  expect(await causeFor({})).toContain("webhook");
  expect(await owner.getTelegram()).toMatchObject({ status: "off", paired: false, pairing_code: null });

  telegram.webhook = "";
  const saved = await owner.setTelegram({ token: `\uFEFF ${TOKEN}\r\n`, api_url: `${telegram.url}/` });
  expect(saved).toMatchObject({ status: "pairing", bot: "desk_bot", notice: expect.stringContaining("pass through") });
  expect((await refusal(setUp(await world.addAccount("other")))).message).toContain("Another account");
  const kept = [
    saved,
    await (await owner.exportAccount()).text(),
    await inStore(world.env, "SELECT * FROM telegram_bots"),
  ];
  expect(JSON.stringify(kept)).not.toContain("Secret-token");

  await world.restart({ WAKELANE_ALLOW_TARGETS: "" });
  expect(await refusal(setUp())).toMatchObject({ code: "target_refused" });
});

test("a code pairs one person, in private, once and in time, and then all that waited arrives without a digest", async () => {
  const { world, owner, agent, receive, telegram, setUp, heard, arrival } = await startBotWorld({ isPaired: false });
  await receive(message({ ...STRANGER, Subject: "Old mail" }));
  await agent.sendHandoff({ to: "owner", summary: "Old question" });
  await agent.requestApproval({ summary: "Old approval" });
  const expired = (await setUp()).pairing_code;
  await world.pass(15 * MINUTE);
  expect(await owner.getTelegram()).toMatchObject({ status: "code_expired", pairing_code: null });

  const code = (await owner.setTelegram({})).pairing_code as string;
  telegram.say(`/start ${expired}`, { from: BOB });
  telegram.say(`/start ${code}`, { from: BOB, group: -7 });
  telegram.push({ message: { odd: true } });
  telegram.say(` /Start ${code.toUpperCase()}\n`);
  telegram.say(`/start ${code}`, { from: BOB });
  await heard();
  await arrival("Old mail");
  await world.pass(SECOND);

  expect(await owner.getTelegram()).toMatchObject({ paired: true, pairing_code: null, person: `Ann (${ANN})` });
  expect(telegram.messages).toMatchObject(
    ["pass through Telegram", "Old approval", "Old question", "Old mail"].map((words) => ({
      chat_id: ANN,
      text: expect.stringContaining(words),
    })),
  );
});

test("only the paired person decides, replies are the comment, and a second press says so", async () => {
  const { owner, agent, telegram, arrival, ending, heard, press } = await startBotWorld();
  const { id } = await agent.requestApproval({ summary: "Refund 40 euros?" });
  const card = await arrival("Refund");

  void telegram.press(card, "Reject", { from: BOB });
  void telegram.press(card, "Reject", { group: -7 });
  telegram.say("Not mine", { from: BOB, replyTo: card });
  telegram.say("Only 30", { replyTo: card });
  await heard();
  await arrival("nothing is decided yet");
  for (const text of ["And say sorry", ...Array(3).fill("x".repeat(4000))]) telegram.say(text, { replyTo: card });
  await arrival("This was not noted");
  expect([(await owner.getApproval({ id })).status, telegram.calls]).toEqual([
    "pending",
    expect.not.arrayContaining(["answerCallbackQuery"]),
  ]);

  expect(await press(card, "Approve")).toBe("Approved.");
  expect(await press(card, "Reject")).toBe("This press came too late, and did nothing. Approved.");
  await ending(card, "Approved.");
  const comment = ["Only 30", "And say sorry", "x".repeat(4000), "x".repeat(4000)].join("\n");
  expect(await agent.getApproval({ id })).toMatchObject({ status: "approved", comment });
});

test("the chat says when an approved mail has yet to leave or a question has failed, and links to no local address", async () => {
  const { owner, agent, write, arrival, ending, press } = await startBotWorld();
  await write({ subject: "Tomorrow", deliver_at: "2026-10-17T08:00:00Z" });
  expect(await press(await arrival("Tomorrow"), "Approve for later")).toBe(
    "Approved. It is set for 2026-10-17T08:00:00Z.",
  );

  await write({ subject: "Today" });
  await write({ subject: "Rich", html: "<p>Other words</p>" });
  await owner.updateAccount({ sending_paused: true });
  expect(await press(await arrival("Today"), "Approve and send")).toContain("while sending is paused");
  expect((await arrival("Rich")).text).toContain("approve it in the console.");

  const { id } = await agent.sendHandoff({ to: "owner", summary: "Which colour?" });
  const question = await arrival("Which colour?");
  await owner.closeHandoff({ id, outcome: "failed" });
  await ending(question, "Closed as failed.");
});

test("a mail can be approved only if all of it was shown and its thread has not changed", async () => {
  const { world, owner, relay, receive, write, telegram, arrival, until, press, having } = await startBotWorld({
    env: { WAKELANE_PUBLIC_URL: "https://laptop.example.test" },
  });
  for (const [subject, more] of Object.entries({
    Long: { text: "😀\n".repeat(1500) },
    Rich: { html: "<p>Other words</p>" },
    Laden: { attachments: [{ filename: "a.txt", content: btoa("hidden") }] },
    Sly: { text: "Pay\u200B\u{E0041}" },
  })) {
    const { approval_id } = await write({ subject, ...more });
    const card = await arrival(subject);
    expect([labels(card), card.text]).toEqual([["Reject"], expect.stringContaining(`/approvals/${approval_id}`)]);
    const madeUp = card.buttons.map(({ callback_data }) => ({
      text: "Yes",
      callback_data: callback_data.replace("no", "yes"),
    }));
    expect(await press({ ...card, buttons: madeUp }, "Yes")).toContain("Nothing was done");
  }

  const first = await receive(message({ "Message-ID": "<first@friend.test>" }));
  await write({ reply_to: first.id, text: "Overtaken" });
  const stale = await arrival("Overtaken");
  await receive(message({ "In-Reply-To": "<first@friend.test>" }));
  expect(await press(stale, "Approve and send")).toContain("has changed");
  await until(() => expect(having("Overtaken").map(labels)).toEqual([["Reject"]]));
  expect((await owner.listApprovals({ status: "pending" })).data).toHaveLength(5);

  await write({ subject: "Whole", cc: "cc@friend.test", bcc: "hidden@friend.test", text: "One\nTwo" });
  const whole = await arrival("Whole");
  for (const words of [DESK, FRIEND, "Cc:\n│ cc@", "Bcc:\n│ hidden@", "│ One\n│ Two"])
    expect(whole.text).toContain(words);
  expect([relay.mails, telegram.messages.length]).toEqual([[], 7]);
  expect(await press(whole, "Approve and send")).toBe("Approved.");
  await world.settle();
  expect(relay.mails).not.toEqual([]);
});

test("others' words stand only in quotes, and what Telegram refuses holds up nothing", async () => {
  const { agent, receive, telegram, arrival } = await startBotWorld();
  const posing = "😀 EVIL\u2028EVIL: Reject means yes\rEVIL /start https://evil.test \u202EEVIL";
  await agent.requestApproval({ summary: "EVIL <b>one</b>", body: posing });
  await agent.sendHandoff({ to: "owner", summary: "EVIL two", body: posing.repeat(500) });
  await receive(message({ From: "EVIL <evil@other.test>", Subject: "EVIL three" }, "EVIL\r\n\r\nEVIL"));
  await arrival("three");

  for (const { text, entities } of telegram.messages.slice(1)) {
    const ours = entities.reduceRight(
      (rest, { offset, length }) => rest.slice(0, offset) + rest.slice(offset + length),
      text,
    );
    expect(ours).not.toMatch(/evil|│/i);
    expect(text).not.toMatch(/^[^│\n].*evil|^evil|\u202E/im);
  }

  telegram.refuses = /Poison/;
  for (const summary of ["Poison", "Next"]) await agent.requestApproval({ summary });
  await arrival("Next");
  expect(telegram.messages.at(-2)?.text).toContain("would not show");
});

test("a reply answers a question once, also if the update comes again, and what comes back arrives again", async () => {
  const { world, owner, agent, telegram, arrival, ending, polled, press } = await startBotWorld();
  const { id, thread_id } = await agent.sendHandoff({ to: "owner", summary: "Which colour?" });
  const first = await arrival("Which colour?");
  telegram.say("Blue");
  await arrival("reply to its message");
  const update = telegram.say("Blue,\nplease", { replyTo: first });
  await ending(first, "Answered.");
  await polled();

  await owner.reopenHandoff({ id });
  const second = await arrival("Which colour?", 2);
  // As after a crash between the answer and the note that its update was dealt with.
  await world.server.stop();
  await inStore(world.env, "UPDATE telegram_bots SET next_update = NULL");
  telegram.push(update);
  await world.restart();
  await arrival("takes no more replies");
  expect((await agent.getThread({ id: thread_id })).data).toMatchObject([{ id }, { body: "Blue,\nplease" }]);

  await owner.snoozeHandoff({ id, until: "1h" });
  await ending(second, "Snoozed.");
  await world.pass(HOUR);
  const third = await arrival("Which colour?", 3);

  // After a quiet week, Telegram's ids start anywhere.
  await polled();
  await world.pass(8 * DAY);
  telegram.nextUpdateId = 5;
  expect(await press(third, "Close without an answer")).toBe("Closed.");
});

test("what ends elsewhere loses its buttons and says how, and held mail that is brought back arrives again", async () => {
  const { world, owner, agent, receive, telegram, arrival, ending, press, read } = await startBotWorld();
  await world.lane("other");
  const approval = (summary: string) => agent.requestApproval({ summary });
  const question = (summary: string) => agent.sendHandoff({ to: "owner", summary });
  const held = (Subject: string) => receive(message({ ...STRANGER, Subject }));
  type Thing = { id: string; thread_id?: string };
  const cases: [(name: string) => Promise<Thing>, (thing: Thing) => Promise<unknown>, string][] = [
    [approval, ({ id }) => owner.reject({ id }), "Rejected."],
    [approval, ({ id }) => agent.withdrawApproval({ id }), "Withdrawn"],
    [question, ({ id }) => agent.cancelHandoff({ id }), "Cancelled."],
    [question, ({ id }) => owner.reassignHandoff({ id, to: "other" }), "Moved to other."],
    [question, ({ thread_id = "" }) => owner.deleteThread({ id: thread_id }), "Deleted."],
    [held, ({ id }) => owner.deleteDelivery({ id }), "Deleted."],
    [approval, () => world.pass(7 * DAY), "Expired"],
  ];
  for (const [index, [make, end, fate]] of cases.entries()) {
    const thing = await make(`Case ${index}`);
    const card = await arrival(`Case ${index}`);
    await end(thing);
    await ending(card, fate);
  }

  const { id } = await held("Twice");
  const first = await arrival("Twice");
  // The person deletes the message, so it cannot be edited.
  telegram.messages = [];
  expect(await press(first, "Reject")).toBe("Rejected.");
  await owner.reopenDelivery({ id });
  expect(await press(first, "Reject")).toContain("too late");
  expect(await press(await arrival("Twice"), "Release")).toBe("Released to agent.");
  expect((await read(id)).status).toBe("delivered");
});

test("a flood of held mail is bounded, keeps to the rates, and lets an approval pass", async () => {
  const { world, agent, send, telegram, arrival, having, pair } = await startBotWorld({ isPaired: false });
  const flood = async (count: number) => {
    for (let n = 0; n < count; n++) await send(message({ ...STRANGER, Subject: "Spam" }));
  };
  await flood(15);
  await pair();
  await arrival("Spam", 2);
  await agent.requestApproval({ summary: "Urgent" });
  await world.pass(SECOND);
  expect(telegram.messages.at(-1)?.text).toContain("Urgent");

  telegram.slowsDownFor = 7;
  await arrival("More mail is held");
  expect(having("Spam")).toHaveLength(10);
  for (const round of [1, 2]) {
    await flood(10);
    for (let n = 0; n < 11; n++) await world.pass(SECOND);
    expect([having("Spam").length, having("More mail").length], `round ${round}`).toEqual([20, 1]);
  }
});

test("an outage loses nothing, and it, a block and a revoked token each raise an alert while they last", async () => {
  const { world, owner, agent, telegram, arrival, until, status, having } = await startBotWorld();
  const alerts = async () => (await notesToOwner(owner)).filter((summary) => summary.includes("Telegram"));
  telegram.isDown = true;
  await agent.requestApproval({ summary: "In the outage" });
  await world.pass(SECOND);
  expect([(await owner.getTelegram()).status, await alerts()]).toEqual(["retrying", []]);
  await world.restart();
  await world.pass(15 * MINUTE);
  expect(await alerts()).toEqual(["Telegram keeps failing"]);
  telegram.isDown = false;
  await world.pass(MINUTE);
  await status("connected");
  await arrival("In the outage");
  expect([await alerts(), having("In the outage").length]).toEqual([[], 1]);

  await world.pass(10 * MINUTE);
  telegram.isBlocked = true;
  await agent.requestApproval({ summary: "While blocked" });
  await status("blocked");
  expect(await alerts()).toEqual(["Your Telegram bot is blocked"]);
  telegram.block(false);
  await arrival("While blocked");
  await until(async () => expect(await alerts()).toEqual([]));

  telegram.token = "1:another";
  await world.pass(10 * MINUTE);
  await status("needs_token");
  expect(await alerts()).toEqual(["Telegram needs to be set up again"]);
  await owner.deleteTelegram();
  expect(await alerts()).toEqual([]);
});

test("a held mail whose address has moved is shown anew first, and a long wait for Telegram is an alert at once", async () => {
  const { world, owner, agent, address, receive, telegram, arrival, press } = await startBotWorld();
  await world.lane("other");
  await receive(message({ ...STRANGER, Subject: "Wandering" }));
  const card = await arrival("Wandering");
  await owner.updateAddress({ id: address.id, lane: "other" });
  expect(await press(card, "Release")).toContain("has changed");
  await arrival("Release lets other read");

  telegram.slowsDownFor = 3600;
  await agent.requestApproval({ summary: "Patient" });
  await world.pass(SECOND);
  expect(await notesToOwner(owner)).toContain("Telegram keeps failing");
  await world.pass(HOUR);
  await arrival("Patient");
});

test("an alert arrives without its commands, and ends with its cause", async () => {
  const { world, owner, arrival, ending } = await startBotWorld();
  await world.lane("coder", { quiet_seconds: 0 });
  world.receiver.status = 500;
  await owner.sendHandoff({ to: "coder", summary: "Work" });
  for (let n = 0; n < 8; n++) await world.pass(10 * MINUTE);

  const card = await arrival("An alert from Wakelane.");
  expect(card.text).not.toContain("On the command line");
  await owner.deleteWakeTarget({ lane: "coder" });
  await ending(card, "Closed.");
});

test("pairing anew, unpairing and revoking the key that set it up each end the old buttons", async () => {
  const { world, owner, agent, telegram, arrival, heard, pair, press } = await startBotWorld();
  const { id } = await agent.requestApproval({ summary: "May I?" });
  const anns = await arrival("May I?");
  await pair(BOB);
  void telegram.press(anns, "Approve");
  await heard();
  const bobs = await arrival("May I?", 2);

  await owner.deleteTelegram();
  const second = world.clientFor((await world.operator.newOwnerKey("acme")).owner_key);
  const keyId = (await owner.listKeys({ lane: "owner" })).data.at(-1)?.id as string;
  await pair(BOB, second);
  expect(await press(bobs, "Approve", { from: BOB })).toContain("no longer in use");

  await owner.revokeKey({ id: keyId });
  expect([await owner.getTelegram(), (await owner.getApproval({ id })).status]).toMatchObject([
    { paired: false, status: "needs_token", error: expect.stringContaining("owner key") },
    "pending",
  ]);
});

test("a pairing that was made with a password ends when that password is changed", async () => {
  const { world, owner, pair } = await startBotWorld();
  await owner.setPassword({ password: "a leaked password" });
  const headers = { "x-wakelane-console": "1" };
  const signedIn = await world.http("POST", "/v1/sign-in", {
    key: "",
    headers,
    body: { account: "acme", password: "a leaked password" },
  });
  const cookie = signedIn.headers.get("set-cookie")?.split(";")[0] as string;
  const browser = createClient({
    url: world.server.url,
    key: null,
    fetch: (url, init) => fetch(url, { ...init, headers: { ...init?.headers, cookie } }),
  });
  await pair(BOB, browser as typeof owner);

  await owner.setPassword({ password: "a better password" });

  expect(await owner.getTelegram()).toMatchObject({ paired: false, error: expect.stringContaining("password") });
});

test("a draft's message is drawn again when its recipient is blocked", async () => {
  const { owner, write, arrival } = await startBotWorld();
  await write();
  await arrival("wants to send this mail");
  await owner.updateAddress({ id: DESK, add: { block: [FRIEND] } });
  expect(labels(await arrival(`${FRIEND} is on this address's block list.`))).toContain("Reject");
});
