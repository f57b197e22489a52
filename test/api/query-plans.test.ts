import { expect } from "vitest";
import { operationNames, operations } from "../../src/contract/operations.js";
import { addBacklog, SHAPES, type Shape, shapeBacklog, THREADS, WORDS } from "../support/backlog.js";
import { startFullAccount } from "../support/everything.js";
import { DESK, message } from "../support/mail.js";
import { type Scan, scansIn, statementsOf } from "../support/query-plans.js";
import { runnerOf } from "../support/runs.js";
import { inStore, test } from "../support/store.js";
import { MINUTE, SECOND, START } from "../support/world.js";

const ROWS = 4000;

/** The scans that we know of. Before you add one, look for an index or a bound: `pageAlong` is the usual way. */
const LISTED: { statement: RegExp; reason: string }[] = [
  {
    statement: /FROM items WHERE items.lane_id = \S+ AND items.state = 'claimed'/,
    reason: "It reads the lane's live claims. A run holds a hundred, and each other took a request and ends by itself.",
  },
  {
    statement: /FROM items WHERE .* items.reason IS NOT NULL AND items.reason .* ORDER BY seq \+ 0/,
    reason: "It reads the stalled work of one cause, when that cause may have gone.",
  },
  {
    statement: /FROM items WHERE .* OR \(state = 'stalled' AND reason = 'paused'\)\)/,
    reason: "It reads the lane's open work when the owner resumes it, as all of that is to be woken for.",
  },
  {
    statement: /FROM items WHERE .* AND state <> 'claimed' AND .* LIMIT 1/,
    reason:
      "It looks for other work of a run that has lost all that it held, and stops at the first. If it finds none, the run ends.",
  },
  {
    statement: /items.kind = 'handoff' AND items.closed_at > /,
    reason:
      "Closed handoffs are listed for a week, and sorted. An index in their order would cost every handoff a write.",
  },
  {
    statement: /count\(\*\) AS count FROM deliveries WHERE account_id = \S+ AND status = 'held'/,
    reason: "It counts index entries, and held mail has a quota.",
  },
  {
    statement: /FROM deliveries WHERE account_id = \S+ AND status = '(queued|scheduled)'/,
    reason: "It reads the sends that are yet to go, when a key is revoked.",
  },
  {
    statement: /^UPDATE items SET state = .* WHERE seq = ANY/,
    reason:
      "A step changes 200 rows by their keys. In a table as small as this test's, PostgreSQL reads them all instead.",
  },
  {
    statement: /AS calls FROM attempts/,
    reason: "The overview's chart reads each attempt once, and keeps the sums.",
  },
  {
    statement: /FROM events WHERE lane_id = \S+ AND position > /,
    reason: "A stream passes over the events that are not for it once, and its cursor then lies behind them.",
  },
];

const unlisted = (scans: Scan[]) =>
  scans.filter((scan) => !LISTED.some(({ statement }) => statement.test(scan.statement)));

async function startFilled(shape: Shape) {
  const full = await startFullAccount();
  const { world, agent, owner } = full;
  const small = await world.lane("small");
  await agent.claimAddress({ local: "side" });
  await owner.deleteWakeTarget({ lane: "agent" });
  // The run that the account was left with loses its lease.
  await world.pass(MINUTE);
  await addBacklog(world.env, ROWS, START);
  await shapeBacklog(world.env, ROWS, START, shape);
  return { ...full, small };
}

type Filled = Awaited<ReturnType<typeof startFilled>>;

/** Every route that reads, so that a new one is looked at without anyone's remembering to. */
async function readEverything(filled: Filled) {
  const { world, owner, agent, small, app, handoff, mail, approval, mailboxId, file } = filled;
  const ids: Record<string, string | undefined> = {
    handoffs: handoff.id,
    notes: handoff.id,
    why: handoff.id,
    threads: handoff.thread_id,
    deliveries: mail.id,
    approvals: approval.id,
    addresses: DESK,
    mailboxes: mailboxId,
    hooks: filled.hook.id,
    runs: filled.runId,
    files: file.id,
    schedules: filled.schedule.id,
    subscriptions: (await agent.listSubscriptions()).data[0]?.id,
  };
  for (const name of operationNames.filter((name) => name !== "exportAccount")) {
    const [method, route = ""] = operations[name].route.split(" ");
    if (method !== "GET") continue;
    const id = ids[route.split("/")[1] as string];
    const path = route.replace("{lane}", "agent").replace("{n}", "0").replace("{id}", String(id));
    expect(path, `Give ${name} an id`).not.toMatch(/undefined|\{/);
    for (const { key } of [owner, agent, small])
      expect((await world.http("GET", `/v1${path}`, { key })).status, name).toBeLessThan(500);
  }
  for (const client of [owner, agent]) {
    for (const filter of [
      { open: true },
      { open: false },
      { open: true, address: DESK },
      { open: true, thread_id: THREADS.long },
      { thread_id: THREADS.long },
      { thread_id: THREADS.short },
      { address: DESK },
      { status: "held" as const },
      { status: "held" as const, address: DESK },
      { q: WORDS.common },
      { q: WORDS.rare },
      { label: WORDS.common },
      { label: WORDS.rare },
      { label: WORDS.common, address: DESK },
      { label: WORDS.common, open: true },
    ]) {
      const { next_cursor } = await client.listDeliveries(filter);
      await client.listDeliveries({ ...filter, cursor: next_cursor ?? undefined });
      await client.listDeliveries({ ...filter, oldest_first: true });
    }
  }
  // A grant reaches only some of its lane's addresses.
  for (const filter of [{}, { open: true }]) await app.host.tool("list_mail", filter);
  await app.host.tool("what_happened_last");
  await agent.listDeliveries({ address: "side" });
  await agent.listHandoffs({ status: "closed" });
  await agent.whatHappenedLast({ mount: true });
  for (const client of [owner, agent, small]) for (const q of Object.values(WORDS)) await client.listNotes({ q });
}

/** What agents and their owner do all day. */
async function work({ world, owner, agent, receive, approval }: Filled) {
  const { id, thread_id } = await owner.sendHandoff({ to: "agent", summary: "Work" }, { idempotencyKey: "work" });
  const mail = await receive(message());
  const { run } = runnerOf(agent);
  const ran = await run(async () => {
    await agent.claimHandoff({ id, lease_seconds: 0, claim_id: (await agent.claimHandoff({ id })).claim_id });
    await agent.claimDelivery({ id: mail.id });
    await agent.storeNote({ summary: "So far", thread_id });
    await owner.closeHandoff({
      id: (await agent.sendHandoff({ to: "owner", summary: "?", thread_id })).id,
      result: "Yes",
    });
    await agent.requestApproval({ summary: "May I?", about: id });
    await owner.approve({ id: approval.id });
    await agent.sendMessage({ reply_to: mail.id, to: DESK, text: "Yes" });
    const chaser = await agent.sendMessage({
      reply_to: mail.id,
      text: "?",
      to: DESK,
      deliver_at: "1d",
      follow_up_at: "1d",
    });
    await agent.callOff({ id: chaser.id });
    await agent.sendHandoff({ to: "agent", summary: "Remember", deliver_at: "1s" });
    await agent.snoozeDelivery({ id: mail.id, until: "1d" });
    await agent.labelDelivery({ id: mail.id, add: ["done"] });
    await agent.expectMail({ id: DESK, domain: "shop.test" });
    await agent.withdrawApproval({ id: (await agent.requestApproval({ summary: "Or not?" })).id });
    await agent.closeDelivery({ id: mail.id });
    await agent.closeHandoff({
      id,
      result: "Done",
      files: [mail.id, (await agent.makeFile({ filename: "a", text: "" })).id],
    });
  });
  // The first run may have left a verdict for its backlog, and no run starts until a job has passed that on.
  await world.settle();
  const failed = await run(undefined, { exit_code: 1 }, { catch_up: true });
  expect([ran, failed]).not.toContain(null);
  await owner.revokeKey({ id: (await owner.createKey({ lane: "agent" })).id });
  await owner.deleteDelivery({ id: mail.id });
  await agent.claimHandoff({ id: (await owner.sendHandoff({ to: "agent", summary: "More" })).id, lease_seconds: 1 });
  await world.pass(SECOND);
}

async function steer({ owner, agent }: Filled) {
  const hand = async () => (await owner.sendHandoff({ to: "agent", summary: "Work" })).id;
  await owner.retryWork({ lane: "agent" });
  const [cancelled, moved] = [await hand(), await hand()];
  const id = (await runnerOf(agent).start())?.id as string;
  await agent.getHandoff({ id: cancelled });
  await agent.addRunOutput({ id, offset: 0, text: "Working", spent: { cost_usd: 1 } });
  await owner.cancelHandoff({ id: cancelled });
  await owner.reassignHandoff({ id: moved, to: "small" });
  await owner.setBudget({ lane: "agent", usd: 1 });
  await owner.pauseLane({ lane: "agent" });
  await agent.renewRun({ id });
  await agent.finishRun({ id, ended: "stopped" });
  await owner.resumeLane({ lane: "agent" });
}

test.for(Object.keys(SHAPES) as Shape[])(
  "no statement scans a lane whose work is %s, unless it is listed",
  async (shape) => {
    const filled = await startFilled(shape);
    const { env } = filled.world;

    const reading = await scansIn(env, await statementsOf(() => readEverything(filled)));
    const writes = await statementsOf(() => work(filled).then(() => steer(filled)));
    // The failed run has changed the backlog, and the plans are to be judged by what it was.
    await shapeBacklog(env, ROWS, START, shape);

    expect(unlisted([...reading, ...(await scansIn(env, writes))])).toEqual([]);
  },
);

test("the check finds the scan that a missing index causes", async () => {
  const { world, agent } = await startFilled("mostly closed");
  const statements = await statementsOf(() => agent.getThread({ id: "thr_10000100" }));
  expect(unlisted(await scansIn(world.env, statements))).toEqual([]);

  await inStore(world.env, "DROP INDEX notes_by_thread");

  expect(unlisted(await scansIn(world.env, statements))).toContainEqual({
    statement: expect.stringContaining("WHERE notes.thread_id ="),
    step: expect.stringContaining("notes"),
  });
});
