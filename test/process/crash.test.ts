import fc from "fast-check";
import { expect } from "vitest";
import { type Client, type WakeBody, WakelaneError } from "../../src/client/index.js";
import { everything } from "../support/lists.js";
import { startReceiver } from "../support/receiver.js";
import { inStore, test } from "../support/store.js";
import { faultsIn, type Ledger } from "./crash-ledger.js";
import { PATIENTLY, serveAccount, storeWithAccount } from "./running.js";

const SEED = Number(process.env.CRASH_SEED ?? 1);
const ROUNDS = 6;
const SENDERS = 16;
/** Half are called for each handoff, and half gather batches. */
const LANES = Array.from({ length: 8 }, (_, index) => ({ lane: `lane-${index}`, quiet_seconds: index % 2 }));

/** Counted in events and not in time, so that a kill lands in the load however slow the machine is. */
const killMoments = fc.sample(fc.integer({ min: 1, max: 120 }), { seed: SEED, numRuns: ROUNDS, unbiased: true });

test(`kill -9 under load loses no handoff, leaves none unwoken and puts none in two batches (seed ${SEED})`, async () => {
  const [account, receiver] = await Promise.all([storeWithAccount("unlimited"), startReceiver()]);
  account.env.WAKELANE_WAKE_RETRY_SECONDS = "0.05,0.05,0.05";
  const accepted: string[] = [];
  const calls: Ledger["calls"] = [];
  let onEvent = (_kind: "answer" | "call") => {};

  receiver.respond = ({ body, response }) => {
    const { batch_id, handoffs } = body as WakeBody;
    // Some first calls fail, so that the kills also find retries waiting.
    const status = calls.length % 5 === 4 && !calls.some(({ batchId }) => batchId === batch_id) ? 500 : 200;
    calls.push({ batchId: batch_id, handoffIds: handoffs.map(({ handoff_id }) => handoff_id), status });
    onEvent("call");
    response.writeHead(status).end();
  };

  for (const [round, moment] of killMoments.entries()) {
    const { server, owner } = await serveAccount(account);
    if (round === 0) await addLanes(owner, receiver.url);
    const fatalKind = round % 2 === 0 ? "call" : "answer";
    let left = moment;
    onEvent = (kind) => {
      if (kind === fatalKind && --left === 0) server.child.kill("SIGKILL");
    };
    await sendUntilUnreachable(owner, (id) => {
      accepted.push(id);
      onEvent("answer");
    });
    expect((await server.ended).signal).toBe("SIGKILL");
  }

  const { owner } = await serveAccount(account);
  await expect.poll(() => inStore(account.env, "SELECT id FROM jobs WHERE kind = 'wake'"), PATIENTLY).toEqual([]);
  const log = await everything((cursor) => owner.listWakes({ cursor, limit: 200 }));
  const inboxes = await Promise.all(
    LANES.map(({ lane }) => everything((cursor) => owner.listHandoffs({ lane, cursor, limit: 200 }))),
  );
  const stored = inboxes.flat().map(({ id }) => id);
  expect(faultsIn({ accepted, stored, calls, log, usage: (await owner.getUsage()).wakes })).toEqual([]);

  // The run proves something only if the kills cut calls short, and batches formed.
  expect(log.filter(({ error }) => error?.startsWith("The server stopped")).length).toBeGreaterThan(0);
  expect(calls.filter(({ handoffIds }) => handoffIds.length > 1).length).toBeGreaterThan(0);
});

const call = (batchId: string, handoffIds: string[], status = 200) => ({ batchId, handoffIds, status });
const attempt = (batch_id: string, attempt: number, handoff_ids: string[]) => ({ batch_id, attempt, handoff_ids });

const SOUND: Ledger = {
  accepted: ["a"],
  stored: ["a", "b"],
  calls: [call("first", ["a"]), call("first", ["a"]), call("second", ["b"])],
  log: [attempt("first", 1, ["a"]), attempt("first", 2, ["a"]), attempt("second", 1, ["b"])],
  usage: 2,
};

test.for<[string, Partial<Ledger>]>([
  ["c got its 201 and is lost", { accepted: ["a", "c"] }],
  ["c was never woken", { stored: ["a", "b", "c"] }],
  ["b was never woken", { calls: [call("first", ["a"]), call("second", ["b"], 500)] }],
  ["a is in 2 batches", { calls: [call("first", ["a"]), call("second", ["a", "b"])] }],
  ["second was called and not logged", { log: [attempt("first", 1, ["a"])], usage: 1 }],
  ["usage is 3, for 2 first attempts", { usage: 3 }],
])("the check can fail: %s", ([fault, damage]) => {
  expect(faultsIn(SOUND)).toEqual([]);
  expect(faultsIn({ ...SOUND, ...damage })).toEqual([fault]);
});

async function addLanes(owner: Client, url: string) {
  for (const { lane, quiet_seconds } of LANES) {
    await owner.createLane({ name: lane });
    await owner.setWakeTarget({ lane, url, quiet_seconds });
  }
}

async function sendUntilUnreachable(owner: Client, onAccepted: (id: string) => void) {
  let sent = 0;
  async function sender() {
    try {
      for (;;) {
        const { id } = await owner.sendHandoff({ to: `lane-${sent++ % LANES.length}`, summary: `Task ${sent}` });
        onAccepted(id);
      }
    } catch (error) {
      // Only the kill may end a sender. A refusal, a 500 included, fails the test.
      if (!(error instanceof WakelaneError) || error.status >= 400) throw error;
    }
  }
  await Promise.all(Array.from({ length: SENDERS }, sender));
}
