import { Webhook } from "standardwebhooks";
import { expect, vi } from "vitest";
import { CONSOLE_HEADER } from "../../src/contract/sign-in.js";
import { mcpHost } from "../support/mcp.js";
import { runnerOf } from "../support/runs.js";
import { HOUR, MINUTE, refusal, SECOND, test } from "../support/world.js";
import { startOnReleasedStore } from "./released-store.js";

const linesOf = (text: string) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

test("all that the account held is there, field for field", async () => {
  const { world, seen } = await startOnReleasedStore();
  const response = await fetch(`${world.server.url}/v1/export`, {
    headers: { authorization: `Bearer ${seen.keys.owner}` },
  });

  const now = linesOf((await response.text()).replaceAll(`:${world.receiver.port}/`, `:${seen.port}/`));

  const [account, ...rest] = seen.exported;
  expect(new Set(rest.map(({ type }) => type))).toEqual(
    new Set("lane key pin address subscription suppression note approval wake mail end".split(" ")),
  );
  // The upgrade makes a record of each run that the log names, and of the one that is under way.
  const runs = now.filter(({ type }) => type === "run").map(({ data }) => data.id);
  const logged = rest.filter(({ data }) => data.batch_id?.startsWith("run_")).map(({ data }) => data.batch_id);
  expect([runs.length, runs]).toEqual([logged.length + 1, expect.arrayContaining(logged)]);
  expect(now.filter(({ type }) => type !== "run" && type !== "spending")).toMatchObject([
    { ...account, data: { ...account.data, version: expect.any(String) } },
    ...rest.slice(0, -1),
    { type: "end", data: { lines: now.length - 1 } },
  ]);
});

test("its keys, password, token, search indexes, cursor and idempotency keys still work", async () => {
  const { world, seen, owner, ids, lane } = await startOnReleasedStore();

  const signIn = await world.http("POST", "/v1/sign-in", {
    key: "",
    body: { account: "acme", password: "a long password" },
    headers: { [CONSOLE_HEADER]: "1" },
  });
  expect(signIn.status).toBe(200);
  expect(await mcpHost(world, seen.oauth.access_token).tool("health")).toMatchObject({ lane: "agent" });
  expect((await lane("pull").listNotes({ q: "c++ 日本語" })).data.map(({ id }) => id)).toEqual([ids.pull]);
  expect((await lane("agent").listDeliveries({ q: "bolts" })).data.map(({ id }) => id)).toEqual([ids.mail]);
  expect((await lane("agent").readStream({ cursor: seen.cursor, limit: 2 })).data).toMatchObject([
    { data: { object_id: ids.mail } },
    { data: { object_id: ids.second_mail } },
  ]);
  expect((await owner.sendHandoff({ to: "quiet", summary: "Held back" }, { idempotencyKey: "once" })).id).toBe(
    ids.quiet,
  );
});

test("its pending wakes go out once, when they were due, under their ids and secrets", async () => {
  const { world, seen, ids, callsTo } = await startOnReleasedStore();
  const [failed] = await world.wakes("retrying");

  await world.pass(58 * SECOND);
  expect([...callsTo("retrying"), ...callsTo("quiet")]).toEqual([]);
  await world.pass(SECOND);
  expect(callsTo("retrying").map(({ body }) => body)).toMatchObject([
    { batch_id: failed?.batch_id, handoff_id: ids.retrying },
  ]);
  expect(await world.wakes("retrying")).toMatchObject([{ attempt: 1 }, { attempt: 2, outcome: "delivered" }]);
  expect(callsTo("quiet")).toEqual([]);
  await world.pass(MINUTE);

  const [held, ...more] = callsTo("quiet");
  vi.setSystemTime(world.clock.now());
  expect(new Webhook(seen.secrets.quiet).verify(held?.raw ?? "", held?.headers ?? {})).toMatchObject({
    handoff_id: ids.quiet,
    count: 1,
  });
  vi.useRealTimers();
  expect(more).toEqual([]);
  expect(callsTo("deaf")).toEqual([]);
});

test("work that was given up is woken when its target is saved again", async () => {
  const { world, owner, ids, callsTo } = await startOnReleasedStore();
  expect(await owner.explain({ id: ids["given-up"] })).toMatchObject({ state: "target_failing" });

  await owner.setWakeTarget({ lane: "given-up", url: (await owner.getWakeTarget({ lane: "given-up" })).url });
  await world.settle();

  expect(callsTo("given-up").map(({ body }) => body.handoff_id)).toEqual([ids["given-up"]]);
});

test("a claim holds until its end, and the lane is then woken again", async () => {
  const { world, ids, lane, callsTo } = await startOnReleasedStore();
  const id = ids.claimed as string;

  expect(await refusal(lane("claimed").claimHandoff({ id }))).toMatchObject({ code: "already_claimed" });
  await world.pass(9 * MINUTE);
  expect(callsTo("claimed")).toEqual([]);
  await world.pass(MINUTE);

  expect(callsTo("claimed").map(({ body }) => body.handoff_id)).toEqual([id]);
});

test("runs go on where they were", async () => {
  const { world, owner, ids, lane } = await startOnReleasedStore();
  const workOf = async (name: string, asking = {}) => (await runnerOf(lane(name)).start(asking))?.work.handoffs.ids;

  expect(await owner.explain({ id: ids.running })).toMatchObject({ state: "running" });
  await lane("running").closeHandoff({ id: ids.running });
  expect(await lane("running").finishRun({ id: ids.run, exit_code: 0 })).toMatchObject({ error: null });

  expect([await workOf("run-failed"), await workOf("runs-spent"), await workOf("waiting")]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
  await world.pass(MINUTE);
  await owner.closeHandoff({ id: ids.ask, result: "That one" });
  expect(await workOf("run-failed")).toEqual([ids["run-failed"]]);
  expect(await workOf("runs-spent", { catch_up: true })).toEqual([ids["runs-spent"]]);
  expect(await workOf("waiting")).toContain(ids.waiting);
});

test("events that waited for a subscription and for an MCP host are sent, in order", async () => {
  const { world, ids, callsTo } = await startOnReleasedStore();

  await world.pass(HOUR);

  expect(callsTo("paused").map(({ body }) => body.data.object_id ?? body.type)).toEqual([
    "subscription.challenge",
    ids.mail,
    ids.second_mail,
  ]);
  expect(callsTo("callback").map(({ body }) => body.data.delivery_id)).toEqual([ids.second_mail]);
});

test("queued mail goes out, and what waited for the owner can be decided", async () => {
  const { world, owner, relay, ids, lane } = await startOnReleasedStore();

  await owner.approve({ id: ids.send_approval });
  await owner.releaseDelivery({ id: ids.held });
  await world.pass(MINUTE);

  expect(relay.mails.map((mail) => mail.header("subject")).sort()).toEqual(["Hello", "Still queued"]);
  expect(await lane("agent").whatHappenedLast()).toMatchObject({
    open_mail: [ids.mail, ids.second_mail, ids.held],
    decisions: [ids.decided, ids.send_approval],
  });
});
