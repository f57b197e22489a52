import { expect } from "vitest";
import { TOOLS } from "../../src/doors/mcp/tools.js";
import { SECOND } from "../../src/platform/time.js";
import { DESK, message } from "../support/mail.js";
import { connectMcp, mcpHost } from "../support/mcp.js";
import { startSendingWorld } from "../support/relay.js";
import { test } from "../support/store.js";
import { refusal, times } from "../support/world.js";

type Fields = Record<string, unknown>;
type Json = ReturnType<typeof JSON.parse>;

const LARGEST = 30_000;
/** What grows most in JSON or in UTF-8. */
const AWKWARD = '漢"\\😀\u0001x';

const bytesOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));
const filled = (characters: number, pattern = AWKWARD) =>
  [...pattern.repeat(Math.ceil(characters / [...pattern].length))].slice(0, characters).join("");
const idsOf = (entries: Json[]) => entries.map(({ id }) => id);

/** An agent on the official client, which checks each answer's schema. This checks its size, and follows docs/mcp.md. */
async function startAgent() {
  const mail = await startSendingWorld({}, { plan: "unlimited" });
  const client = await connectMcp(mail.world, mail.agent.key);
  const called = new Set<string>();

  async function call(name: string, input: Fields = {}): Promise<Json> {
    called.add(name);
    const result: Json = await client.callTool({ name, arguments: input });
    expect(bytesOf(result), name).toBeLessThanOrEqual(LARGEST);
    const answer = JSON.parse(result.content[0].text);
    if (result.isError) throw answer.error;
    expect(result.content[0].text, "half of a surrogate pair").not.toMatch(/\\ud[89a-f]/);
    return answer;
  }

  async function readWhole(name: string, input: Fields) {
    const { untrusted, cut_short, next_part, ...whole } = await call(name, input);
    for (let part: Json = { cut_short, next_part }; part.next_part; ) {
      const paths = /more of: (.+?)\. /.exec(part.cut_short)?.[1]?.split(", ") ?? [];
      part = await call(name, { ...input, part: part.next_part });
      for (const path of paths) {
        const names = path.split(".");
        const last = names.pop() as string;
        const [into, from] = [whole, part].map((answer) => names.reduce((inner, key) => inner[key], answer));
        into[last] = mended(into[last].concat(from[last]));
      }
    }
    return whole;
  }

  async function readPages(name: string, input: Fields = {}) {
    const entries: Json[] = [];
    let cursor = null;
    do {
      const page = await call(name, { ...input, limit: 200, cursor });
      entries.push(...page.data);
      cursor = page.next_cursor;
    } while (cursor);
    return entries;
  }

  return { ...mail, host: mcpHost(mail.world, mail.agent.key), call, called, readWhole, readPages };
}

/** Joins each pin or link that continues to the entry after it. */
function mended(field: Json): Json {
  if (!Array.isArray(field)) return field;
  const entries: Json[] = [];
  for (const entry of field) {
    const before = entries.at(-1)?.continues && entries.pop();
    const long = entry.url === undefined ? "text" : "url";
    entries.push(before ? { ...entry, [long]: before[long] + entry[long] } : entry);
  }
  return entries;
}

/** A mail with every header and list at its limit. */
function newsletter(characters: number) {
  const people = Array.from({ length: 100 }, (_, n) => `${filled(60, "漢")} <p${n}@${"d".repeat(60)}.test>`).join(
    ",\r\n ",
  );
  const links = Array.from(
    { length: 500 },
    (_, n) => `<a href="https://l.test/${n}/${"u".repeat(n ? 50 : 8000)}">漢${n}</a>`,
  );
  const html = `${links.join(" ")}<p>${filled(characters, '漢"\\😀 text ')}</p>`;
  const headers = {
    To: people,
    Cc: people,
    "Reply-To": people,
    Subject: filled(300, '漢"'),
    References: Array.from({ length: 50 }, (_, n) => `<${n}${"r".repeat(500)}@friend.test>`).join("\r\n "),
    "Content-Type": "text/html; charset=utf-8",
    "Content-Transfer-Encoding": "base64",
  };
  return message(headers, Buffer.from(html).toString("base64").replace(/.{76}/g, "$&\r\n"));
}

test("with the largest input, every tool's answer fits, and what it leaves out can be read in full", async () => {
  const { owner, agent, receive, call, called, readWhole, readPages } = await startAgent();
  const summary = filled(280);
  const body = AWKWARD.repeat(Math.floor((256 * 1024) / Buffer.byteLength(AWKWARD)));

  for (const lane of [null, "agent"]) {
    for (const pattern of [AWKWARD, "\u0001", "漢", "x"])
      await owner.createPin({ text: filled(10_000, pattern), lane });
  }
  const { id, thread_id } = await owner.sendHandoff({ to: "agent", summary, body });
  await times(50, () => owner.sendHandoff({ to: "agent", summary }));
  await times(10, () => agent.storeNote({ summary, body: filled(3000), thread_id }));
  expect(await readWhole("what_happened_last", { mount: true })).toEqual(await agent.whatHappenedLast({ mount: true }));
  expect(mended(await readPages("pins"))).toEqual((await agent.listPins()).data);

  await call("claim_handoff", { id });
  expect(await readWhole("read_handoff", { id })).toEqual(await agent.getHandoff({ id }));
  expect((await call("close_handoff", { id, result: body })).cut_short).toMatch(/body.*read_handoff/);
  const note = await call("store_note", { summary, body });
  expect(note).toMatchObject({ summary, cut_short: expect.stringMatching(/body.*read_note/) });
  expect(await readWhole("read_note", { id: note.id })).toMatchObject({ summary, body });
  expect(await readPages("notes")).toEqual((await agent.listNotes({ limit: 200 })).data);
  expect(await readPages("read_thread", { id: thread_id })).toMatchObject(
    (await agent.getThread({ id: thread_id })).data.map(({ id, summary }) => ({ id, summary, continues: true })),
  );

  const mail = await receive(newsletter(50_000));
  const longest = await receive(newsletter(1_000_000));
  expect([mail.to.length, mail.links.length, longest.truncated]).toEqual([100, 500, true]);
  // It has hundreds of parts, which take too long to read here.
  expect((await call("read_mail", { id: longest.id, part: 100 })).text).toContain("text");
  await call("claim_mail", { id: mail.id });
  await call("label_mail", { id: mail.id, add: Array.from({ length: 20 }, (_, n) => `${n}${filled(62)}`) });
  expect(await readWhole("read_mail", { id: mail.id })).toEqual(await agent.getDelivery({ id: mail.id }));
  expect(await readPages("list_mail")).toMatchObject([{ continues: true }, { id: mail.id, subject: mail.subject }]);
  await call("snooze_mail", { id: mail.id, until: "1h" });
  const reminders = await times(50, (n) =>
    agent.sendHandoff({ to: "agent", summary, body: n ? "" : body, deliver_at: "1d" }),
  );
  expect(await readPages("list_later")).toEqual((await agent.listLater({ limit: 200 })).data);
  await call("call_off", { id: mail.id });
  await call("snooze_handoff", { id: (await agent.listHandoffs()).data[0]?.id, until: "1h" });
  for (const [name, more] of [
    ["reassign_handoff", { to: "owner" }],
    ["cancel_handoff", {}],
  ] as const)
    expect((await call(name, { id: reminders[0]?.id, ...more })).cut_short).toMatch(/body.*read_handoff/);
  expect((await call("close_mail", { id: mail.id })).cut_short).toContain("read_mail");

  const to = Array.from({ length: 50 }, (_, n) => `${n}${"p".repeat(60)}@${`${"d".repeat(60)}.`.repeat(3)}test`);
  const sent = await call("send_mail", { to, subject: filled(900, '漢"'), text: filled(30_000), html: filled(30_000) });
  const asked = await call("request_approval", { address: DESK, summary, body });
  await owner.reject({ id: asked.id, comment: filled(8000) });
  expect((await call("withdraw_approval", { id: sent.approval_id })).cut_short).toContain("read_approval");
  for (const id of [sent.approval_id, asked.id])
    expect(await readWhole("read_approval", { id })).toEqual(await owner.getApproval({ id }));

  const locals = Array.from({ length: 99 }, (_, n) => `${n}${"a".repeat(62)}`);
  for (const local of locals) await call("claim_address", { local });
  await owner.updateAddress({ id: DESK, block: Array.from({ length: 5000 }, (_, n) => `spam${n}@other.test`) });
  await owner.updateAddress({ id: DESK, inbound: "expected" });
  await call("expect_mail", { id: DESK, domain: `${`${"d".repeat(60)}.`.repeat(4)}test` });
  await call("select_addresses", { addresses: [DESK, ...locals] });
  expect(await readPages("list_addresses")).toMatchObject([
    { continues: true },
    ...locals.map(() => ({ selected: true })),
  ]);
  expect(await readWhole("read_address", { id: DESK })).toEqual(await agent.getAddress({ id: DESK }));

  await times(200, (n) => owner.createLane({ name: `${n}`.padEnd(64, "l") }));
  expect(new Set((await readPages("lanes")).map(({ name }) => name)).size).toBe(202);
  const file = { filename: filled(255, '漢"'), text: filled(30_000, '漢"\\😀x') };
  const { id: fileId } = await call("store_file", file);
  expect(await readWhole("read_attachment", { id: fileId })).toEqual({ ...file, truncated: false });
  for (const name of ["wait_for_mail", "usage_summary", "health"]) await call(name);
  expect(called).toEqual(new Set(Object.keys(TOOLS)));
}, 180_000);

test("the mount gives the pins first, and a handoff counts as read only once a part has shown it", async () => {
  const { owner, call } = await startAgent();
  for (const lane of [null, null, "agent"]) await owner.createPin({ text: "x".repeat(10_000), lane });
  const handoffs = idsOf(await times(40, () => owner.sendHandoff({ to: "agent", summary: filled(280, "漢") })));
  const order: string[] = [];

  for (let part = 1; part; ) {
    const answer = await call("what_happened_last", { mount: true, part });
    order.push(...idsOf([...answer.team_pins, ...answer.lane_pins, ...answer.open_handoffs]));
    const all = await Promise.all(handoffs.map((id) => owner.getHandoff({ id })));
    expect(idsOf(all.filter(({ timeline }) => timeline.read_at)).sort()).toEqual(order.slice(3).sort());
    part = answer.next_part;
  }
  expect(order.map((id) => id.split("_")[0])).toEqual([...Array(3).fill("pin"), ...Array(40).fill("note")]);
});

test("a page that ends early leaves the rest of a thread, or of the mail, unread", async () => {
  const { owner, receive, call } = await startAgent();
  const { thread_id } = await owner.storeNote({ summary: "Start" });
  const handoffs = await times(15, () =>
    owner.sendHandoff({ to: "agent", summary: "s", body: filled(3000), thread_id }),
  );
  const mails = [];
  for (let n = 0; n < 20; n++) mails.push(await receive(message({ Subject: filled(300, "漢") })));

  const thread = await call("read_thread", { id: thread_id });
  const list = await call("list_mail", { open: true });
  const all = await Promise.all([
    ...handoffs.map(({ id }) => owner.getHandoff({ id })),
    ...mails.map(({ id }) => owner.getDelivery({ id })),
  ]);
  expect([thread.next_cursor, list.next_cursor]).not.toContain(null);
  expect(idsOf(all.filter(({ timeline }: Json) => timeline.read_at)).sort()).toEqual(
    idsOf([...thread.data.slice(1), ...list.data]).sort(),
  );
});

test("a decision stays open until the owner's comment has been shown to its end", async () => {
  const { owner, agent, call } = await startAgent();
  const { id } = await agent.requestApproval({ address: DESK, summary: "May I?", body: "b".repeat(50_000) });
  await owner.approve({ id, comment: filled(6000, "漢") });

  const { next_part } = await call("read_approval", { id });
  expect((await agent.whatHappenedLast()).decisions).toEqual([id]);
  expect((await call("read_approval", { id, part: next_part })).cut_short).toMatch(/^There is more of: body\./);
  expect((await agent.whatHappenedLast()).decisions).toEqual([]);
});

test("new work does not disturb the reading of parts, but a change to what was read does, so no rule is skipped", async () => {
  const { owner, call } = await startAgent();
  const pin = (text: string, lane?: string) => owner.createPin({ text: text.repeat(9000), lane });
  const [first, second] = [await pin("a"), await pin("b"), await pin("c", "agent")];
  const { next_part: part } = await call("what_happened_last", { mount: true });

  await owner.sendHandoff({ to: "agent", summary: "New" });
  expect((await call("what_happened_last", { mount: true, part })).team_pins).toEqual([second]);
  await owner.deletePin({ id: first.id });
  expect(await refusal(call("what_happened_last", { mount: true, part }))).toMatchObject({
    message: expect.stringContaining("again from its start"),
  });
});

test("a burst of events comes in pages that fit, with none lost", async () => {
  const { world, owner, host, call } = await startAgent();
  const { cursor: start } = await host.rpc("events/poll", { name: "handoff.received" });
  const waiting = call("wait_for_mail", { cursor: "now", handoffs: true, limit: 200 });
  await world.clock.timerSetFor(25 * SECOND);
  const sent = idsOf(await times(200, () => owner.sendHandoff({ to: "agent", summary: "s" }))).sort();

  const waited: string[] = [];
  for (let page = await waiting; page.data.length > 0; ) {
    waited.push(...page.data.map(({ data }: Json) => data.object_id));
    page = await call("wait_for_mail", { cursor: page.next_cursor, handoffs: true, limit: 200, wait: 0 });
  }
  const polled: string[] = [];
  for (let page: Json = { cursor: start, hasMore: true }; page.hasMore; ) {
    page = await host.rpc("events/poll", { name: "handoff.received", cursor: page.cursor, maxEvents: 200 });
    expect(bytesOf(page)).toBeLessThanOrEqual(LARGEST);
    polled.push(...page.events.map(({ data }: Json) => data.handoff_id));
  }
  expect([waited.sort(), polled.sort()]).toEqual([sent, sent]);
});

test("no error repeats a long input, and the prompt fits", async () => {
  const { host } = await startAgent();
  const long = filled(40_000);
  const many = Object.fromEntries(Array.from({ length: 5000 }, (_, n) => [`field${n}`, n]));
  const requests: [string, Fields][] = [
    ...Object.keys(TOOLS).map((name): [string, Fields] => ["tools/call", { name, arguments: { id: long, [long]: 1 } }]),
    ["tools/call", { name: long }],
    ["tools/call", { name: "health", arguments: long }],
    ["prompts/get", { name: long }],
    ["prompts/get", { name: "work_inbox", arguments: many }],
    ["prompts/get", { name: "work_inbox", arguments: { [long]: 1 } }],
    ["events/poll", { name: long }],
    ["events/poll", { name: "message.received", arguments: many }],
    ["events/subscribe", { name: "handoff.received", delivery: { mode: long } }],
    [long, {}],
  ];

  for (const [method, params] of requests) {
    const answer = await host.ask(method, params);
    expect(answer.error ?? answer.result.isError).toBeTruthy();
    expect.soft(bytesOf(answer), method.slice(0, 20)).toBeLessThanOrEqual(LARGEST);
  }
  expect(bytesOf(await host.ask("prompts/get", { name: "work_inbox" }))).toBeLessThanOrEqual(LARGEST);
});
