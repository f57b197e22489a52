import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test as anyTest, expect, onTestFinished } from "vitest";
import { createClient } from "../../src/client/client.js";
import { verifyWake } from "../../src/client/verify.js";
import { readSettings } from "../../src/platform/config/settings.js";
import { MINUTE, SECOND } from "../../src/platform/time.js";
import { startServer } from "../../src/server/server.js";
import { storeWithAccount } from "../process/running.js";
import { serve, wakelane, wakelaneJson } from "../support/cli.js";
import { rowCounts, startFullAccount } from "../support/everything.js";
import { ManualClock } from "../support/manual-clock.js";
import type { Call } from "../support/receiver.js";
import { startReceiver } from "../support/receiver.js";
import { inStore } from "../support/store.js";
import { refusal, times } from "../support/world.js";
import { initdb, ownPostgres, startCluster } from "./cluster.js";

const test = anyTest.skipIf(!initdb);
const postgres = ownPostgres();
const cluster = async (plans?: object) => startCluster(await postgres.newDatabase(), plans);

test("nodes that start together migrate once, and make one first account", async () => {
  const { env, nodes } = await cluster();

  expect(nodes.map(({ first }) => first).filter(Boolean)).toEqual(["main"]);
  expect(await inStore(env, "SELECT slug FROM accounts")).toHaveLength(1);
});

test("a lane has one quiet period, whichever nodes its handoffs land on", async () => {
  const { owner, receiver, pass } = await cluster();
  await owner(0).createLane({ name: "a" });
  await owner(1).setWakeTarget({ lane: "a", url: receiver.url });

  await times(30, (index) => owner(index).sendHandoff({ to: "a", summary: String(index) }));
  await pass(2 * MINUTE - 1);
  expect(receiver.calls).toHaveLength(1);
  await pass(1);

  expect(receiver.batches().map((batch) => batch.length)).toEqual([1, 29]);
});

test("the daily cap and the allowance stay exact when nodes race", async () => {
  const { owner, receiver, pass } = await cluster({ standard: { wakes_per_month: 10, threads_per_day: 25 } });
  for (let index = 0; index < 6; index++) {
    await owner(index).createLane({ name: `lane-${index}` });
    await owner(index).setWakeTarget({ lane: `lane-${index}`, url: receiver.url, quiet_seconds: 0 });
  }

  const outcomes = await times(60, (index) =>
    owner(index)
      .sendHandoff({ to: `lane-${(index >> 2) % 6}`, summary: "s" })
      .then(
        () => "sent",
        ({ code }) => code,
      ),
  );
  await pass(0);

  expect(outcomes.filter((outcome) => outcome === "sent")).toHaveLength(25);
  expect(new Set(outcomes)).toEqual(new Set(["sent", "daily_cap_reached"]));
  expect([receiver.calls.length, (await owner(2).getUsage()).wakes]).toEqual([10, 10]);
});

test("a stream on one node has every event from the others once, and ends when another revokes its key", async () => {
  const { owner, node } = await cluster();
  const { key, key_id } = await owner(0).createLane({ name: "a" });
  const sending = times(60, async (index) => (await owner(index).sendHandoff({ to: "a", summary: "s" })).id);

  const heard: string[] = [];
  let cursor: string | undefined;
  for (let index = 0; heard.length < 60; index++) {
    const page = await node(index).as(key).readStream({ handoffs: true, cursor, wait: 20 });
    heard.push(...page.data.map(({ data }) => data.object_id));
    cursor = page.next_cursor;
  }
  expect(heard.toSorted()).toEqual((await sending).toSorted());

  const waiting = refusal(node(1).as(key).readStream({ cursor, wait: 200 }));
  await node(1).clock.timerSetFor(200 * SECOND);
  await owner(0).revokeKey({ id: key_id });
  expect([await waiting, await refusal(node(2).as(key).whoami())]).toMatchObject([{ status: 401 }, { status: 401 }]);
});

test("the call of a node that has frozen is taken over after 14 seconds, and its late result changes nothing", async () => {
  const { env, owner, nodes, receiver } = await cluster();
  await owner(0).createLane({ name: "a" });
  await owner(0).setWakeTarget({ lane: "a", url: receiver.url });
  receiver.respond = () => {};
  await owner(0).sendHandoff({ to: "a", summary: "s" });
  const first = await receiver.call(1);
  const [{ lease_node }] = await inStore(env, "SELECT lease_node FROM jobs WHERE kind = 'wake'");
  const others = nodes.filter(({ services }) => services.store.nodeId !== lease_node);
  receiver.respond = ({ response }) => void response.end();

  for (const { clock } of others) clock.advance(14 * SECOND);
  expect((await receiver.call(2)).body.batch_id).toBe(first.body.batch_id);
  await Promise.all(others.map((node) => node.idle()));
  first.response.writeHead(500).end();
  await Promise.all(nodes.map((node) => node.idle()));

  expect((await owner(0).listWakes()).data).toMatchObject([
    { attempt: 2, outcome: "delivered" },
    { attempt: 1, http_status: null },
  ]);
  expect(receiver.calls).toHaveLength(2);
});

test("while PostgreSQL is down nodes say so, and afterwards each hears the others again, with no poll to help", async () => {
  const { owner, node, nodes, receiver } = await cluster();
  const { key } = await owner(0).createLane({ name: "a" });
  await owner(0).setWakeTarget({ lane: "a", url: receiver.url, quiet_seconds: 0 });
  const statuses = () => Promise.all(nodes.map(async ({ url }) => (await fetch(`${url}/healthz`)).status));

  await (await postgres.server()).halt();
  expect(await statuses()).toEqual([503, 503, 503]);
  expect(await refusal(owner(1).sendHandoff({ to: "a", summary: "s" }))).toMatchObject({ code: "store_unavailable" });
  await (await postgres.server()).start();
  expect(await statuses()).toEqual([200, 200, 200]);

  // The clocks stand still, so only a signal can do these.
  for (let index = 0; index < 3; index++) {
    const waiting = node(index)
      .as(key)
      .readStream({ handoffs: true, cursor: "now", wait: 100 + index });
    await node(index).clock.timerSetFor((100 + index) * SECOND);
    await node(index).as(key).whoami();
    const { id } = await owner(index + 1).sendHandoff({ to: "a", summary: "s" });
    expect((await waiting).data).toMatchObject([{ data: { object_id: id } }]);
    expect((await receiver.call(index + 1)).body.handoff_id).toBe(id);
  }
});

test("migrate-store copies every row, and the server goes on from there with its keys, secrets, search and cursors", async () => {
  const { world, owner, agent, app, secret, handoff, mail, raw } = await startFullAccount();
  const { WAKELANE_DATA = "" } = world.env;
  const WAKELANE_DATABASE_URL = await postgres.newDatabase();
  const migrate = () => wakelane(["migrate-store", "--json"], { WAKELANE_DATA, WAKELANE_DATABASE_URL });
  const { next_cursor: cursor } = await agent.readStream();
  const before = await (await owner.exportAccount()).text();
  expect((await migrate()).stderr).toContain("locked by another Wakelane server");
  const WAKELANE_PORT = new URL(world.server.url).port;
  await world.server.stop();

  const { code, stdout, stderr } = await migrate();
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining("checking notes") });
  const { migrations, ...counts } = await rowCounts({ WAKELANE_DATA });
  expect(JSON.parse(stdout).tables).toEqual(counts);
  expect((await migrate()).stderr).toContain("new, empty one");
  expect((await wakelane(["account", "list"], { WAKELANE_DATA })).stderr).toContain("was copied to PostgreSQL");

  await world.restart({
    WAKELANE_DATABASE_URL,
    WAKELANE_PORT,
    WAKELANE_MASTER_KEY: readFileSync(join(WAKELANE_DATA, "master.key"), "utf8"),
  });
  expect(await (await owner.exportAccount()).text()).toBe(before);
  expect((await agent.listNotes({ q: "C++ 日本" })).data).toMatchObject([{ id: handoff.id }]);
  expect((await agent.listDeliveries({ q: "bolts" })).data).toMatchObject([{ id: mail.id }]);
  expect(await (await agent.downloadRaw({ id: mail.id })).text()).toContain(raw);
  expect(await app.host.tool("health")).toMatchObject({ lane: "agent" });

  const next = await owner.sendHandoff({ to: "agent", summary: "After" });
  await world.settle();
  const { headers, raw: body } = world.receiver.calls.at(-1) as Call;
  expect(verifyWake(secret, headers, body, { now: world.clock.now() })).toBe(true);
  expect((await agent.readStream({ cursor, handoffs: true })).data).toMatchObject([{ data: { object_id: next.id } }]);
});

test("migrate-store keeps nothing of a copy that does not read back the same", async () => {
  const { env } = await storeWithAccount();
  const target = { WAKELANE_DATABASE_URL: await postgres.newDatabase() };
  await inStore(env, "UPDATE lanes SET name = 'Owner'");
  await wakelane(["account", "list"], { ...target, WAKELANE_MASTER_KEY: randomBytes(32).toString("base64") });
  await inStore(
    target,
    `DELETE FROM server_values;
    CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.name = lower(NEW.name); RETURN NEW; END';
    CREATE TRIGGER spoil BEFORE INSERT ON lanes FOR EACH ROW EXECUTE FUNCTION spoil()`,
  );

  expect(await wakelane(["migrate-store", "--to", target.WAKELANE_DATABASE_URL], env)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("lanes differs"),
  });
  expect(await inStore(target, "SELECT 1 FROM accounts")).toEqual([]);
});

test("the call of a node that is killed is taken over within 20 seconds", async () => {
  const receiver = await startReceiver();
  const store = {
    WAKELANE_DATABASE_URL: await postgres.newDatabase(),
    WAKELANE_MASTER_KEY: randomBytes(32).toString("base64"),
  };
  const doomed = await serve(store);
  const owner = createClient({
    retries: 0,
    url: doomed.url,
    key: (await wakelaneJson(["account", "create", "acme"], store)).owner_key,
  });
  await owner.createLane({ name: "a" });
  await owner.setWakeTarget({
    lane: "a",
    kind: "claude_routine",
    url: new URL("/v1/claude_code/routines/r/fire", receiver.url).href,
    secret: "t",
  });
  receiver.respond = ({ response }) => void (receiver.calls.length > 1 && response.end("{}"));
  await owner.sendHandoff({ to: "a", summary: "s" });
  await receiver.call(1);

  const clock = new ManualClock(Date.now());
  const settings = {
    WAKELANE_PORT: "0",
    WAKELANE_SMTP_PORT: "off",
    WAKELANE_ALLOW_TARGETS: "127.0.0.1",
    WAKELANE_WAKE_RETRY_SECONDS: "1",
  };
  const survivor = await startServer(readSettings({ ...store, ...settings }), { clock });
  onTestFinished(() => survivor.stop());
  await survivor.idle();
  await doomed.kill("SIGKILL");
  expect(receiver.calls).toHaveLength(1);

  clock.advance(20 * SECOND);
  await receiver.call(2);
});

test("a lane whose lock is held holds up no other, however many writes wait for it", async () => {
  const { env, owner, node } = await cluster();
  for (const name of ["stuck", "free"]) await owner(0).createLane({ name });
  const [{ id }] = await inStore(env, "SELECT id FROM lanes WHERE name = 'stuck'");
  const lock = new EventEmitter();
  const held = node(1).services.store.write(async (db) => {
    await db.lock("lane", Number(id));
    lock.emit("taken");
    await once(lock, "let go");
  });
  await once(lock, "taken");

  let stuck = 0;
  const waiting = times(40, () =>
    owner(0)
      .sendHandoff({ to: "stuck", summary: "s" })
      .then(() => stuck++),
  );
  await expect
    .poll(() => inStore(env, "SELECT 1 FROM pg_locks WHERE NOT granted"), { timeout: 5000 })
    .toSatisfy((locks) => locks.length >= 4);
  await owner(0).sendHandoff({ to: "free", summary: "s" });
  expect([stuck, (await owner(0).listHandoffs({ lane: "free" })).data.length]).toEqual([0, 1]);

  lock.emit("let go");
  await Promise.all([held, waiting]);
  expect((await owner(0).listHandoffs({ lane: "stuck" })).data).toHaveLength(40);
});

test("a database that cannot hold all text is refused at the start", async () => {
  const { url } = await postgres.server();
  await inStore(
    { WAKELANE_DATABASE_URL: `${url}/postgres` },
    "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0",
  );

  const started = await wakelane(["serve"], {
    WAKELANE_DATABASE_URL: `${url}/latin`,
    WAKELANE_MASTER_KEY: randomBytes(32).toString("base64"),
  });
  expect(started).toMatchObject({ code: 1, stderr: expect.stringContaining("encoding is LATIN1") });
});
