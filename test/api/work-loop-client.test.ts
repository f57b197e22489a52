import { EventEmitter, once } from "node:events";
import { expect, onTestFinished, vi } from "vitest";
import { type Client, createClient, type WorkHandler, type WorkOptions, work } from "../../src/client/index.js";
import { startWorld, test } from "../support/world.js";

const PATIENTLY = { timeout: 30_000 };

function startLoop(client: Client, handler: WorkHandler, options: WorkOptions = {}) {
  const stopping = new AbortController();
  const errors: unknown[] = [];
  const ended = work(client, handler, { signal: stopping.signal, onError: (error) => errors.push(error), ...options });
  const stop = () => {
    stopping.abort();
    return ended;
  };
  onTestFinished(() => stop().catch(() => {}));
  return { ended, errors, stop };
}

/** A handler that goes on until it is aborted or let go. */
function slowHandler() {
  const signals: AbortSignal[] = [];
  const gate = new EventEmitter();
  const handler: WorkHandler = async (_, signal) => {
    signals.push(signal);
    await once(gate, "open", { signal }).catch(() => {});
    return "Done";
  };
  const started = (count: number) => expect.poll(() => signals.length, PATIENTLY).toBe(count);
  return { handler, signals, started, letGo: () => gate.emit("open") };
}

async function startTeam() {
  const world = await startWorld();
  const coder = await world.lane("coder");
  const send = async (summary = "Build it") => (await world.owner.sendHandoff({ to: "coder", summary })).id;
  const stateOf = async (id: string) => (await world.owner.explain({ id })).state;
  const next = async () => (await coder.takeWork({ claim_id: "wrk_0123456789abcdef" })).piece;
  return { world, owner: world.owner, coder, send, stateOf, next, ...slowHandler() };
}

test("no more pieces are in hand than the limit, and a stop lets them finish and takes no more", async () => {
  const { coder, send, stateOf, handler, started, letGo } = await startTeam();
  const ids = [await send(), await send(), await send()];
  const loop = startLoop(coder, handler, { concurrency: 2, graceSeconds: 600 });
  await started(2);

  const stopped = loop.stop();
  letGo();
  await stopped;

  expect(await Promise.all(ids.map(stateOf))).toEqual(["closed", "closed", "waking"]);
});

test("what a stop interrupts is given back without using a try", async () => {
  const { coder, send, next, handler, started } = await startTeam();
  const id = await send();
  const loop = startLoop(coder, handler, { graceSeconds: 0 });
  await started(1);

  await loop.stop();

  expect(await next()).toMatchObject({ id, attempt: 1 });
});

test("a throw and a refused result are failed tries, whose text stays with the worker", async () => {
  const { owner, coder, send, stateOf } = await startTeam();
  const [thrown, refused] = [await send("throw"), await send("refuse")];
  const loop = startLoop(coder, (piece) => {
    if (piece.id === thrown) throw new Error("A stranger's words");
    return { files: ["file_0"] };
  });

  for (const id of [thrown, refused]) await expect.poll(() => stateOf(id), PATIENTLY).toBe("runs_failing");
  expect(loop.errors).toHaveLength(2);
  expect((await owner.explain({ id: thrown })).why).not.toContain("stranger");
});

test("a cancel and a pause abort the handler, and the paused piece comes again", async () => {
  const { owner, coder, send, stateOf, handler, signals, started, letGo } = await startTeam();
  const [cancelled, paused] = [await send(), await send()];
  startLoop(coder, handler);
  await started(1);
  await owner.cancelHandoff({ id: cancelled });
  await started(2);
  await owner.pauseLane({ lane: "coder" });
  await expect.poll(() => stateOf(paused), PATIENTLY).toBe("paused");
  expect(signals.map(({ reason }) => reason.code)).toEqual(["claim_lost", "lane_paused"]);

  await owner.resumeLane({ lane: "coder" });
  await started(3);
  letGo();

  await expect.poll(async () => (await owner.listHandoffs()).data, PATIENTLY).toMatchObject([{ result_of: paused }]);
});

test("a revoked key aborts the handler and ends the loop with the reason", async () => {
  const { owner, coder, send, handler, signals, started } = await startTeam();
  await send();
  const loop = startLoop(coder, handler);
  await started(1);

  await Promise.all([expect(loop.ended).rejects.toThrow("This key was revoked"), owner.revokeKey({ id: coder.keyId })]);

  expect(signals[0]?.aborted).toBe(true);
});

test("a server that cannot be reached past the lease aborts the handler, and nothing is closed", async () => {
  const { world, coder, send, stateOf, handler, signals, started } = await startTeam();
  const id = await send();
  const cutOff = createClient({
    url: world.server.url,
    key: coder.key,
    fetch: (url, init) =>
      String(url).endsWith("/renew") ? Promise.reject(new TypeError("fetch failed")) : fetch(url, init),
  });
  const loop = startLoop(cutOff, handler, { leaseSeconds: 3 });
  await started(1);

  await vi.waitFor(() => expect(signals[0]?.reason).toMatchObject({ code: "claim_lost" }), PATIENTLY);
  await loop.stop();

  expect(await stateOf(id)).toBe("claimed");
});
