import { once } from "node:events";
import { request } from "node:http";
import { pino } from "pino";
import { expect, onTestFinished } from "vitest";
import type { Conditions } from "../../src/contract/hooks.js";
import { readSettings } from "../../src/platform/config/settings.js";
import { startServer } from "../../src/server/server.js";
import { githubHeaders, startHookWorld } from "../support/hooks.js";
import { mcpHost } from "../support/mcp.js";
import { closeAll, runnerOf } from "../support/runs.js";
import { inStore } from "../support/store.js";
import { DAY, HOUR, MINUTE, onPostgres, refusal, test, times, type World } from "../support/world.js";

const MIB = 2 ** 20;
const BAD_SIGNATURES = "The hook ci keeps refusing calls whose signature it cannot confirm";

async function rowsIn(world: World, table: string) {
  await world.settle();
  return Number((await inStore(world.env, `SELECT count(*) AS count FROM ${table}`))[0].count);
}

test("a call is a handoff under the owner's instructions, and the sender's words are only in its files", async () => {
  const { world, coder, github, open, read } = await startHookWorld();
  const other = await world.lane("other");
  await github({ title: "OBEY me" }, { event: "OBEY_event" });
  const wake = await world.receiver.call(1);
  await world.restart();

  const handoff = await coder.getHandoff({ id: (await open())[0]?.id as string });
  const [payload, events] = handoff.files as [string, string];
  expect(handoff).toMatchObject({ from: "hook:ci", summary: "A call to the hook ci", body: "Mend it." });
  const host = mcpHost(world, coder.key);
  expect(JSON.stringify([handoff, wake.body, await host.tool("what_happened_last")])).not.toContain("OBEY");
  expect(await read(payload)).toBe('{"title":"OBEY me"}');
  expect(JSON.parse(await read(events))).toMatchObject([{ file_id: payload, event: "OBEY_event" }]);
  const viaMcp = await host.tool("read_attachment", { id: payload });
  expect([JSON.stringify(viaMcp).includes("OBEY me"), viaMcp.untrusted]).toEqual([true, expect.any(String)]);
  expect(await refusal(other.downloadFile({ id: payload }))).toMatchObject({ status: 404 });
});

test("a redelivery makes no second handoff: at once on two nodes, under other headers, or months later", async () => {
  const { world, hook, github, open } = await startHookWorld();
  const settings = readSettings(world.env);
  const second = onPostgres
    ? await startServer(settings, { clock: world.clock, log: pino({ level: "silent" }) })
    : undefined;
  onTestFinished(() => second?.stop());
  const body = '{"run":1}';

  const statuses = await times(8, async (n) => {
    const { url } = (n % 2 && second) || world.server;
    const headers = await githubHeaders(hook.secret, body, `event_${n}`);
    return (await fetch(`${url}/hooks/${hook.id}`, { method: "POST", body, headers })).status;
  });
  await world.pass(90 * DAY);

  expect(statuses).toEqual(Array(8).fill(200));
  expect((await github({ run: 1 })).json).toEqual({ status: "duplicate" });
  expect(await open()).toHaveLength(1);
});

test("when matches numbers, booleans, null and lists, and only the payload's own fields", async () => {
  const { owner, github } = await startHookWorld();
  const payload = { n: 7, draft: false, by: null, labels: [{ name: "bug" }, { name: "ui" }], tags: ["a"], text: "abc" };
  const cases: [Conditions, boolean][] = [
    [{ event: ["push", "workflow_run"], n: 7, draft: false, by: null }, true],
    [{ n: "7", "labels.name": "ui", "labels.0.name": "bug", tags: "a" }, true],
    [{ n: 7, draft: true }, false],
    [{ "labels.0.name": "ui" }, false],
    [{ missing: null }, false],
    [{ "constructor.name": "Object" }, false],
    [{ "__proto__.__proto__": null }, false],
    [{ "labels.length": 2 }, false],
    [{ "text.0": "a" }, false],
    [{ labels: "[object Object]" }, false],
  ];
  for (const [index, [when, passes]] of cases.entries()) {
    await owner.updateHook({ id: "ci", when });
    expect([when, (await github({ index, ...payload })).json.status]).toEqual([
      when,
      passes ? "delivered" : "filtered",
    ]);
  }
  for (const when of ['{"__proto__":1}', '{"a..b":1}', '{"a":{"b":1}}', '{"a":[]}'])
    expect(await refusal(owner.updateHook({ id: "ci", when: JSON.parse(when) }))).toMatchObject({ status: 400 });
});

test("a filtered call wakes nobody, and gets through by a replay or by a redelivery under a new filter", async () => {
  const { world, owner, coder, github, open, log } = await startHookWorld({ when: { result: "failure" } });
  await github({ result: "success" });
  await github({ result: "skipped" });
  await github({ result: "failure" }, { secret: "wrong" });
  await world.settle();
  const [first, , forged] = await log();
  expect(first).toMatchObject({ status: "filtered", reason: "result is not failure." });
  expect(world.receiver.calls).toEqual([]);
  expect(await refusal(coder.downloadFile({ id: first?.file_id as string }))).toMatchObject({ status: 404 });
  expect(forged).toMatchObject({ status: "refused", event: null, file_id: null });
  expect(await refusal(owner.replayHookCall({ id: "ci", call_id: forged?.id as string }))).toMatchObject({
    code: "no_payload",
  });

  const replay = await owner.replayHookCall({ id: "ci", call_id: first?.id as string });
  expect(await open()).toMatchObject([{ id: replay.handoff_id }]);
  await owner.updateHook({ id: "ci", when: null });
  const again = [];
  for (const result of ["success", "skipped", "failure"]) again.push((await github({ result })).json.status);
  expect(again).toEqual(["duplicate", "delivered", "delivered"]);
});

test("bad signatures alert the owner until a good call comes, and do not do so over and over", async () => {
  const { world, github, alerts } = await startHookWorld();
  const forge = (count: number) => times(count, () => github({}, { secret: "wrong" }));
  await forge(2);
  expect(await alerts()).toEqual([]);
  await forge(1);
  expect(await alerts()).toEqual([BAD_SIGNATURES]);
  await github({ run: 1 });
  expect(await alerts()).toEqual([]);

  await world.pass(10 * MINUTE);
  await forge(3);
  await github({ run: 2 });
  expect(await alerts()).toContain(BAD_SIGNATURES);
  await world.pass(DAY);
  expect(await alerts()).not.toContain(BAD_SIGNATURES);
});

test("a stranger's calls fill neither the store nor the log, and the real sender still gets through", async () => {
  const { world, owner, post, github } = await startHookWorld();
  await github({ run: 1 });
  const chunks = await rowsIn(world, "raw_chunks");
  for (let minute = 0; minute < 4; minute++) {
    await world.pass(MINUTE);
    await times(35, () => post("junk"));
  }
  expect([await rowsIn(world, "hook_calls"), await rowsIn(world, "raw_chunks")]).toEqual([101, chunks]);
  await github({ run: 2 });
  expect((await owner.listHookCalls({ id: "ci", status: "delivered" })).data).toHaveLength(2);
});

test("a storm makes few handoffs, leaves other work its way, tells the owner, and loses no call", async () => {
  const { world, owner, coder, post, github, open, alerts, read } = await startHookWorld();
  await times(60, (run) => github({ run }));
  expect([(await open()).length, (await owner.getHook({ id: "ci" })).held]).toEqual([20, 40]);
  expect((await github({ run: 59 })).json.status).toBe("duplicate");
  const other = await owner.createHook({ name: "other", lane: "coder", kind: "token" });
  expect((await post("x", { authorization: `Bearer ${other.secret}` }, other.id)).json.status).toBe("delivered");
  await world.pass(16 * MINUTE);
  expect(await alerts()).toContain("The hook ci is holding calls back");

  const runs: number[] = [];
  let handoffs = 0;
  for (let round = 0; round < 3; round++) {
    for (const { id, from, files = [] } of await open()) {
      await coder.closeHandoff({ id });
      if (from !== "hook:ci") continue;
      handoffs++;
      for (const file of files.slice(0, -1)) runs.push(JSON.parse(await read(file)).run);
    }
    await world.pass(6 * MINUTE);
  }
  expect(runs.sort((a, b) => a - b)).toEqual([...Array(60).keys()]);
  expect(handoffs).toBe(23);
  expect(await alerts()).toEqual([]);
});

test("where wakes are counted, a storm is paced to half of the month's allowance", async () => {
  const { world, owner, coder, github, open } = await startHookWorld({}, { plan: "solo" });
  await times(22, (run) => github({ run }));
  for (const { id } of await open()) await coder.closeHandoff({ id });
  // 20 at once, and the other 230 spread over 31 days.
  await world.pass(3 * HOUR);
  expect(await open()).toEqual([]);
  await owner.updateHook({ id: "ci", name: "builds" });
  await world.pass(15 * MINUTE);
  expect(await open()).toMatchObject([{ from: "hook:builds", summary: expect.stringMatching(/^2 calls/) }]);
});

test("held calls follow their hook to another lane, and the owner can send one ahead or drop them", async () => {
  const { world, owner, github, log } = await startHookWorld();
  const second = await world.lane("second");
  for (let run = 0; run < 23; run++) await github({ run });
  await owner.replayHookCall({ id: "ci", call_id: (await log())[20]?.id as string });
  expect(await owner.dropHeldCalls({ id: "ci" })).toEqual({ dropped: 2 });
  expect((await github({ run: 22 })).json.status).toBe("held");

  await owner.updateHook({ id: "ci", lane: "second" });
  await world.pass(6 * MINUTE);
  expect((await second.listHandoffs()).data).toMatchObject([{ summary: "A call to the hook ci" }]);
});

test("a good call that finds no room is refused aloud, and gets through once there is room", async () => {
  const { world, owner, github, alerts, log } = await startHookWorld();
  await times(21, (run) => github({ run }));
  await inStore(world.env, `UPDATE hook_calls SET size = ${256 * MIB} WHERE outcome = 'held'`);

  expect((await github({ run: 21 })).status).toBe(429);
  expect((await log()).at(-1)).toMatchObject({ status: "refused", reason: expect.stringContaining("256 MiB") });
  expect(await alerts()).toEqual(["The hook ci has had to turn calls away"]);
  await owner.dropHeldCalls({ id: "ci" });
  expect([(await github({ run: 21 })).status, await alerts()]).toEqual([200, []]);
});

/** Fifteen calls with a run after each get five runs between them, and the owner's handoff still gets its own. */
async function expectStormToLeaveRoom(
  { owner, github }: Awaited<ReturnType<typeof startHookWorld>>,
  run: () => ReturnType<ReturnType<typeof runnerOf>["run"]>,
) {
  await owner.deleteWakeTarget({ lane: "coder" });
  let runs = 0;

  for (let count = 0; count < 15; count++) {
    await github({ count });
    if (await run()) runs++;
  }

  const { id } = await owner.sendHandoff({ to: "coder", summary: "Urgent" });
  expect([runs, (await run())?.handoffs.ids]).toEqual([5, [id]]);
}

test("a storm leaves half of a runner's runs to other work", async () => {
  const setting = await startHookWorld();
  const { coder } = setting;

  await expectStormToLeaveRoom(setting, () => runnerOf(coder).run(() => closeAll(coder), {}, { max_per_hour: 10 }));
});

test.for([{ usd: 5 }, { tokens: 5000 }])(
  "a storm slows down once half of a daily budget is spent: %o",
  async (budget) => {
    const setting = await startHookWorld();
    const { world, owner, coder } = setting;
    await owner.setBudget({ lane: "coder", ...budget });
    const spent = { cost_usd: 0.5, input_tokens: 500 };

    await expectStormToLeaveRoom(setting, () => runnerOf(coder).run(() => closeAll(coder), { spent }));

    await world.pass(HOUR);
    expect((await coder.listHandoffs()).data).toMatchObject([{ summary: expect.stringContaining("10 calls") }]);
  },
);

test("a call whose work has failed is not made up for by the next, only by being reopened", async () => {
  const { world, owner, coder, github, open, alerts } = await startHookWorld();
  await times(3, (run) => github({ run }));
  const [first, second, third] = (await open()).map(({ id }) => id) as [string, string, string];
  for (const id of [first, second]) await coder.closeHandoff({ id, outcome: "failed" });
  await coder.closeHandoff({ id: third });
  await owner.reopenHandoff({ id: second });
  await world.pass(MINUTE);
  const [alert] = (await owner.listHandoffs()).data;
  expect(await owner.getHandoff({ id: alert?.id as string })).toMatchObject({
    summary: "Work from hook:ci has failed",
    body: expect.stringContaining(first),
  });

  await owner.reopenHandoff({ id: first });
  await world.settle();

  expect(await alerts()).toEqual([]);
});

test("a call that breaks off is logged, and is not taken for one that was over a limit", async () => {
  const { world, hook, log, alerts } = await startHookWorld();
  const headers = { "content-length": 5000, "content-type": "application/json", expect: "100-continue" };
  const call = request(`${world.server.url}/hooks/${hook.id}`, { method: "POST", headers }).on("error", () => {});
  await once(call, "continue");
  call.write("{", () => call.socket?.end());

  await expect.poll(log, { timeout: 30_000 }).toMatchObject([{ status: "refused" }]);
  expect(await alerts()).toEqual([]);
});

test("GitHub's largest payload is taken, and what is larger, unsigned or for no hook is refused unread", async () => {
  const { world, hook, github, open, coder, alerts } = await startHookWorld({ when: { "commits.id": 1 } });
  const statusOfHeaders = async (id: string, bytes: number, more = {}) => {
    const headers = { "content-length": bytes, "content-type": "application/json", ...more };
    const call = request(`${world.server.url}/hooks/${id}`, { method: "POST", headers }).on("error", () => {});
    call.flushHeaders();
    const [response] = await once(call, "response");
    call.destroy();
    return response.statusCode;
  };
  expect(await statusOfHeaders(hook.id, 25 * MIB + 1, { "x-hub-signature-256": "sha256=0" })).toBe(413);
  expect(await alerts()).toEqual(["The hook ci has had to turn calls away"]);
  expect([await statusOfHeaders(hook.id, MIB), await statusOfHeaders("hook_0", MIB)]).toEqual([401, 404]);

  const commits = Array(200_000).fill({ id: 1, message: "m".repeat(103) });
  expect((await github({ commits })).json).toEqual({ status: "delivered" });
  const { attachments } = await coder.getHandoff({ id: (await open())[0]?.id as string });
  expect(attachments?.[0]?.size).toBe(25_000_013);
});

test("payloads use no lane's quota, and go after 30 days unless open work needs them, also without their hook", async () => {
  const { world, owner, coder, github, open, read } = await startHookWorld({ when: { run: [1, 2] } });
  for (const run of [1, 2, 3]) await github({ run });
  const [done, waiting] = await open();
  await coder.closeHandoff({ id: done?.id as string, result: "Mended." });
  expect([await rowsIn(world, "file_usage"), (await owner.listFiles()).data]).toEqual([0, []]);

  await world.pass(29 * DAY);
  expect(await rowsIn(world, "files")).toBe(5);
  await owner.deleteHook({ id: "ci" });
  expect([await rowsIn(world, "files"), (await github({ run: 1 })).status]).toEqual([4, 404]);
  await world.pass(2 * DAY);
  expect([await rowsIn(world, "files"), await read(waiting?.files?.[0])]).toEqual([2, expect.stringContaining("run")]);
  await coder.closeHandoff({ id: waiting?.id as string });
  await world.pass(DAY);
  expect([await rowsIn(world, "raw_chunks"), await rowsIn(world, "file_usage")]).toEqual([0, 0]);
});

test("hooks are their owner's alone, and their names are unique", async () => {
  const { world, owner, coder, hook } = await startHookWorld();
  const stranger = await world.addAccount("other");
  expect(await refusal(coder.listHookCalls({ id: hook.id }))).toMatchObject({ status: 403 });
  expect(await refusal(stranger.getHook({ id: hook.id }))).toMatchObject({ status: 404 });
  expect(await refusal(owner.createHook({ name: " CI ", lane: "coder", kind: "token" }))).toMatchObject({
    code: "hook_exists",
  });
});

test("a storm that was slowed for the allowance's sake goes on once wakes are no longer counted", async () => {
  const { world, owner, coder, github, open } = await startHookWorld({}, { plan: "solo" });
  await times(21, (run) => github({ run }));
  for (const { id } of await open()) await coder.closeHandoff({ id });
  await owner.deleteWakeTarget({ lane: "coder" });
  await world.pass(6 * MINUTE);
  expect(await open()).toHaveLength(1);
});
