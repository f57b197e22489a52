import { expect } from "vitest";
import { countRequest } from "../../src/accounts/accounts.js";
import { authenticate } from "../../src/accounts/caller.js";
import { readContext } from "../../src/platform/runtime/context.js";
import { DAY, MINUTE, SECOND } from "../../src/platform/time.js";
import { rowCounts, startFullAccount } from "../support/everything.js";
import { message } from "../support/mail.js";
import { startMcpWorld } from "../support/mcp.js";
import { inStore, onPostgres, test } from "../support/store.js";
import type { World } from "../support/world.js";
import { refusal, startWorld, times } from "../support/world.js";

const health = async (world: World) => (await world.http("GET", "/healthz", { key: "" })).json;

async function breakTheOutbox({ env }: World) {
  await inStore(env, "ALTER TABLE attempts RENAME TO broken");
  return () => inStore(env, "ALTER TABLE broken RENAME TO attempts");
}

test("healthz fails while the dispatcher cannot do its work, and not while a receiver fails", async () => {
  const world = await startWorld();
  await world.lane("a", { quiet_seconds: 0 });
  world.receiver.status = 500;
  await world.owner.sendHandoff({ to: "a", summary: "s" });
  await world.pass(20 * SECOND);
  expect(await health(world)).toEqual({ status: "ok" });

  const mend = await breakTheOutbox(world);
  const seen = [];
  for (const summary of ["One job's trouble", "Everyone's"]) {
    await world.owner.sendHandoff({ to: "a", summary });
    for (let tick = 0; tick < 8; tick++) await world.pass(2 * SECOND);
    seen.push(await health(world));
  }
  expect(seen).toMatchObject([{ status: "ok" }, { error: { code: "dispatcher_stuck" } }]);

  await mend();
  await world.pass(2 * SECOND);
  expect(await health(world)).toEqual({ status: "ok" });
});

test("healthz fails while the store takes no writes", async () => {
  const world = await startWorld();
  let letGo = () => {};
  const held = new Promise<void>((resolve) => {
    letGo = resolve;
  });
  // As many as a node lets write at once.
  const writers = times(onPostgres ? 8 : 1, () => world.server.services.store.write(() => held));

  const asked = health(world);
  await world.clock.timerSetFor(3 * SECOND);
  world.clock.advance(3 * SECOND);
  expect(await asked).toMatchObject({ error: { code: "store_unavailable" } });

  letGo();
  await writers;
  expect(await health(world)).toEqual({ status: "ok" });
});

test.runIf(onPostgres)("healthz fails while PostgreSQL is read-only, as hosts make it on a full disk", async () => {
  const world = await startWorld();
  const database = new URL(world.env.WAKELANE_DATABASE_URL as string).pathname.slice(1);
  await inStore(world.env, `ALTER DATABASE ${database} SET default_transaction_read_only = on`);
  await inStore(
    world.env,
    "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()",
  );
  await expect.poll(() => world.owner.whoami()).toBeDefined();
  for (let count = 0; count < 3; count++)
    expect(await health(world)).toMatchObject({ error: { code: "store_unavailable" } });
});

test("metrics have outcomes, latency and the age of the oldest due job, need the token, and name no account", async () => {
  const world = await startWorld({ env: { WAKELANE_OPERATOR_TOKEN: "operator-token" } });
  const metrics = async () => (await world.http("GET", "/metrics", { key: "operator-token" })).text;
  await world.lane("secretive", { quiet_seconds: 0 });
  world.receiver.status = 500;
  await world.owner.sendHandoff({ to: "secretive", summary: "s" });
  await world.settle();
  world.receiver.status = 200;
  await world.pass(MINUTE + 2 * SECOND);

  expect((await metrics()).split("\n")).toEqual(
    expect.arrayContaining([
      'wakelane_attempts_total{kind="wake",outcome="failed"} 1',
      'wakelane_attempts_total{kind="wake",outcome="delivered"} 1',
      'wakelane_wake_latency_seconds_sum{kind="wake"} 2',
      "wakelane_oldest_due_job_age_seconds 0",
    ]),
  );
  await inStore(world.env, `UPDATE jobs SET due_at = ${world.clock.now() - 42 * SECOND}`);
  expect(await metrics()).toContain("wakelane_oldest_due_job_age_seconds 42\n");
  expect(await metrics()).not.toMatch(/acme|secretive/);
  expect((await world.http("GET", "/metrics")).status).toBe(401);
});

test("a key's requests have one rate through every door, which is its own and lets go", async () => {
  const { world, agent, owner, host } = await startMcpWorld();
  const caller = await authenticate(readContext(world.server.services), agent.key);
  await world.pass(MINUTE);
  for (let count = 0; count < 11_999; count++) countRequest(readContext(world.server.services), caller);

  await agent.whoami();
  const { status, headers } = await world.http("GET", "/v1/whoami", { key: agent.key });
  expect([status, headers.get("retry-after")]).toEqual([429, "60"]);
  expect(await refusal(host.tool("health"))).toMatchObject({ code: "rate_limited" });
  await owner.whoami();
  await world.pass(MINUTE);
  await agent.whoami();
});

test("an export has all that the account holds, mail byte for byte, and no secret", async () => {
  const { world, owner, agent, secret, handoff, mail, raw, approval } = await startFullAccount();
  await times(120, (index) => owner.storeNote({ summary: `Note ${index}` }));
  await (await world.addAccount("other")).storeNote({ summary: "Foreign" });

  const text = await (await owner.exportAccount()).text();
  const lines = text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  const of = (type: string) => lines.filter((line) => line.type === type).map(({ data }) => data);

  expect(new Set(lines.map(({ type }) => type))).toEqual(
    new Set(
      "account lane key pin schedule hook later address subscription suppression telegram note approval wake run spending budget file mail mailbox end".split(
        " ",
      ),
    ),
  );
  expect(lines.at(-1)).toEqual({ type: "end", data: { lines: lines.length - 1 } });
  expect(of("note").filter(({ from }) => from === "owner")).toHaveLength(121);
  expect(of("run")).toMatchObject([{ output: "Private output", cost_usd: 0.25 }]);
  expect(of("note")[0]).toEqual(handoff);
  expect(of("approval")).toEqual([{ ...approval, message: undefined, conversation: undefined }]);
  expect(Buffer.from(of("mail").find(({ id }) => id === mail.id).raw, "base64").toString()).toContain(raw);
  for (const hidden of [secret, agent.key, owner.key, "whsec_", "Foreign"]) expect(text).not.toContain(hidden);
});

test("deleting an account leaves no row of it, frees its name, and spares a mail that another account shares", async () => {
  const { world, owner, send, raw } = await startFullAccount();
  await world.lane("failing", { quiet_seconds: 0 });
  world.receiver.respond = ({ response }) => void response.writeHead(500).end();
  await owner.sendHandoff({ to: "failing", summary: "Leaves an outage" });
  await world.settle();
  const kept = ["migrations", "server_values", "accounts", "lanes", "oauth_records"];
  expect(
    // Only a live connection has a lease, and the tests of mailboxes see to that.
    Object.entries(await rowCounts(world.env)).filter(([table, count]) => count === 0 && table !== "leases"),
    "the test must fill every table",
  ).toEqual([]);

  await world.operator.deleteAccount("acme");
  await world.pass(DAY);

  expect(
    Object.entries(await rowCounts(world.env)).filter(([table, count]) => count > 0 && !kept.includes(table)),
  ).toEqual([]);
  expect(
    JSON.stringify([
      await inStore(world.env, "SELECT * FROM accounts"),
      await inStore(world.env, "SELECT * FROM lanes"),
    ]),
  ).not.toMatch(/acme|agent/);
  expect(await inStore(world.env, "SELECT 1 FROM oauth_records WHERE model <> 'Client'")).toEqual([]);
  expect(await refusal(owner.whoami())).toMatchObject({ status: 401 });
  expect(await send(message())).toMatch(/^550/);
  expect([await world.operator.listAccounts(), world.logLines.filter((line) => line.includes('"level":50'))]).toEqual([
    [],
    [],
  ]);

  const [again, other] = [await world.addAccount("acme"), await world.addAccount("other")];
  const to = [
    (await again.claimAddress({ local: "desk" })).address,
    (await other.claimAddress({ local: "desk" })).address,
  ];
  expect((await again.listNotes({ q: "private" })).data).toEqual([]);
  await send(raw, { to });
  await world.operator.deleteAccount("acme");
  await world.pass(DAY);
  const [shared] = (await other.listDeliveries()).data;
  expect(await (await other.downloadRaw({ id: shared?.id as string })).text()).toContain(raw);
});

test("the overview counts each wake once, however often it is asked while the log grows", async () => {
  const world = await startWorld({ plan: "unlimited" });
  await world.lane("a", { quiet_seconds: 0 });
  const seen = [];
  for (const wait of [0, 0, DAY]) {
    await world.pass(wait);
    await times(8, async () => {
      for (let count = 0; count < 70; count++) await world.owner.sendHandoff({ to: "a", summary: "s" });
    });
    await world.settle();
    for (const { days } of await times(2, () => world.owner.getOverview()))
      seen.push(
        days
          .slice(-2)
          .map(({ delivered }) => delivered)
          .join(),
      );
  }

  expect(seen).toEqual(["0,560", "0,560", "0,1120", "0,1120", "1120,560", "1120,560"]);
});

test("deleting an account takes as many steps as its rows need, and spares the rows between them", async () => {
  const world = await startWorld({ plan: "unlimited" });
  const other = await world.addAccount("other", "unlimited");
  await times(200, (index) => (index % 4 === 0 ? other : world.owner).storeNote({ summary: "Mixed" }));

  await world.operator.deleteAccount("acme");

  expect(await rowCounts(world.env)).toMatchObject({ notes: 50, note_terms: 50, threads: 50, thread_lanes: 50 });
  expect((await other.listNotes({ q: "mixed", limit: 200 })).data).toHaveLength(50);
});
