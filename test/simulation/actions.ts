import { expect } from "vitest";
import { randomHex } from "../../src/platform/ids.js";
import { FRIEND, message } from "../support/mail.js";
import { DAY, HOUR, MINUTE, SECOND } from "../support/world.js";
import type { Seen } from "./look.js";
import { type Lane, type Scene, TARGET_KINDS } from "./scene.js";
import { bringSpendingBack, isOverBudget, spend } from "./spending.js";

/** All that agents, the owner and the world can do. An action that does not apply just now does nothing. */

export type Action = (scene: Scene, lane: Lane, seen: Seen) => Promise<unknown>;

export const workOf = ({ dice }: Scene, lane: Lane, { open }: Seen) =>
  dice.pick(open.filter((item) => item.lane === lane.name && item.kind !== "decision" && item.put_off === null))?.id as
    | string
    | undefined;

const hand: Action = (scene, lane) => scene.owner.sendHandoff({ to: lane.name, summary: "Work" });

export async function claim(scene: Scene, lane: Lane, id: string, seconds = scene.dice.pick([20, 300, 3600])) {
  const claiming = { id, lease_seconds: seconds, claim_id: scene.claims.get(id)?.claimId };
  const { claim_id } = await (id.startsWith("note_") ? lane.client.claimHandoff : lane.client.claimDelivery)(claiming);
  const lasts = seconds * SECOND;
  if (lasts === 0) scene.claims.delete(id);
  else scene.claims.set(id, { claimId: claim_id, until: scene.world.clock.now() + lasts, lasts, lane: lane.name });
}

export async function close(scene: Scene, lane: Lane, id: string, result?: string) {
  // A decision that a loop holds stays open, and claimed.
  if (id.startsWith("apr_")) return void (await lane.client.getApproval({ id }));
  if (id.startsWith("dlv_")) await lane.client.closeDelivery({ id });
  else await lane.client.closeHandoff({ id, result });
  scene.claims.delete(id);
}

/** Notes that work has been closed, moved or snoozed by this lane, or else by the owner. */
export function takeAway(scene: Scene, id: string, by?: Lane) {
  scene.claims.delete(id);
  scene.takenAway.set(id, by?.name ?? "owner");
}

export async function startRun(scene: Scene, lane: Lane, catch_up: boolean) {
  if (!lane.ways.includes("runner")) return;
  const { run } = await lane.client.startRun({ id: `run_${randomHex(16)}`, catch_up, max_per_hour: 5 });
  lane.wasWakeable = true;
  if (!run) return;
  expect(isOverBudget(scene, lane), `whether ${lane.name}, which got a run, is over its budget`).toBe(false);
  spend(scene, lane, 0);
  lane.run = {
    id: run.id,
    until: scene.world.clock.now() + 30 * SECOND,
    output: "",
    usd: 0,
    inbox: [],
    mustStop: false,
  };
  const ids = Object.values(run.work).flatMap((list) => list.ids);
  scene.wakes.push({ lane: lane.name, way: "run", ids, status: 200, started: true });
}

export async function finishRun(scene: Scene, lane: Lane, exit_code: number) {
  if (!lane.run) return;
  const { id, usd, isToldToStop } = lane.run;
  await lane.client.finishRun({
    id,
    exit_code,
    ended: isToldToStop ? "stopped" : "exited",
    spent: { cost_usd: usd + 1 },
  });
  spend(scene, lane, 1);
  lane.run = undefined;
}

export async function pass(scene: Scene, ms: number) {
  const { world, claims, duties, wakes } = scene;
  await world.settle();
  for (const [id, { until }] of claims) {
    if (until > world.clock.now() + ms) continue;
    claims.delete(id);
    if (!scene.lanes.some(({ run }) => run)) duties.set(id, { from: wakes.length, cause: "its claim ran out" });
  }
  await world.pass(ms);
  for (const lane of scene.lanes) if (lane.run && lane.run.until <= world.clock.now()) lane.run = undefined;
}

export async function setPaused({ owner }: Scene, lane: Lane, paused: boolean) {
  await owner.updateKey({ id: lane.keyId, paused });
  lane.keyPaused = paused;
}

/** Work lands in a lane whose target is of this kind and answers so, and its agent claims it for 20 seconds. */
async function wakeAndClaim(scene: Scene, lane: Lane, kind: Lane["target"] & string, status: number) {
  if (lane.target !== kind) await scene.saveTarget(lane, kind);
  lane.answers.target = status;
  const { id } = await scene.owner.sendHandoff({ to: lane.name, summary: "Work" });
  await scene.world.settle();
  await claim(scene, lane, id, 20);
  return id;
}

const decide: Action = async ({ owner, dice, duties, wakes }, _lane, { open }) => {
  const approval = dice.pick((await owner.listApprovals({ status: "pending" })).data);
  if (!approval) return;
  for (const { id } of open.filter(({ why }) => why.includes(approval.id)))
    duties.set(id, { from: wakes.length, cause: "its approval was decided", or: approval.id });
  await (dice.chance(0.7) ? owner.approve : owner.reject)({ id: approval.id });
};

/** Each with its weight. */
export const ACTIONS: Record<string, [number, Action]> = {
  "a handoff lands": [8, hand],
  "a mail lands": [4, (scene, lane) => scene.send(message({ To: lane.address }), { to: [lane.address] })],
  "a stranger's mail is held": [
    1,
    (scene, lane) => scene.send(message({ From: "x@other.test" }), { from: "x@other.test", to: [lane.address] }),
  ],
  "the owner decides held mail": [
    1,
    async ({ owner, dice }) => {
      const held = dice.pick((await owner.listDeliveries({ status: "held" })).data);
      if (held) await (dice.chance(0.5) ? owner.releaseDelivery : owner.rejectDelivery)({ id: held.id });
    },
  ],

  "the agent reads its inbox": [3, (_, lane) => lane.client.whatHappenedLast()],
  "the agent claims": [
    5,
    async (scene, lane, seen) => {
      const id = workOf(scene, lane, seen);
      if (id) await claim(scene, lane, id);
    },
  ],
  "the agent gives a claim back": [
    2,
    async (scene, lane) => {
      const id = scene.dice.pick([...scene.claims].filter(([, held]) => held.lane === lane.name))?.[0];
      if (id) await claim(scene, lane, id, 0);
    },
  ],
  "the agent closes": [
    3,
    async (scene, lane, { open }) => {
      const item = scene.dice.pick(open.filter((each) => each.lane === lane.name && each.put_off === null));
      if (item) await close(scene, lane, item.id, scene.dice.pick(["Done", undefined]));
    },
  ],
  "the agent claims, and asks for approval": [
    4,
    async (scene, lane, seen) => {
      const id = workOf(scene, lane, seen);
      if (!id) return;
      await claim(scene, lane, id, 20);
      await lane.client.requestApproval({ summary: "May I?", about: scene.dice.pick([id, undefined]) });
    },
  ],
  "the agent asks someone": [
    3,
    async (scene, lane, seen) => {
      const { dice } = scene;
      const id = workOf(scene, lane, seen);
      const thread_id = id?.startsWith("note_") ? (await lane.client.getHandoff({ id })).thread_id : undefined;
      const to = dice.pick(["owner", "a", "b", "c"].filter((name) => name !== lane.name));
      await lane.client.sendHandoff({ to, summary: "Help", ...dice.pick([{ about: id }, { thread_id }, {}]) });
    },
  ],
  "the agent sends mail": [
    2,
    async (scene, lane, seen) => {
      const { dice, relay } = scene;
      relay.answer = dice.pick(["250 Ok", "554 5.7.1 Spam"]);
      const about = dice.pick([workOf(scene, lane, seen), undefined]);
      await lane.client.sendMessage({ to: dice.pick([FRIEND, "new@other.test"]), subject: "Hi", text: "Hi", about });
    },
  ],
  "the owner decides an approval": [4, decide],
  "the owner closes a handoff or a note": [
    2,
    async ({ owner, dice }) => {
      const note = dice.pick((await owner.listHandoffs()).data);
      if (note) await owner.closeHandoff({ id: note.id, result: dice.pick(["Yes", undefined]) });
    },
  ],

  "a receiver breaks": [
    4,
    async ({ dice }, { answers }) => {
      answers[dice.pick(["target", "target", "subscription", "callbacks"] as const)] = dice.pick([500, 404, 502]);
    },
  ],
  "the receivers work again": [
    3,
    async (_, { answers }) => Object.assign(answers, { target: 200, subscription: 200, callbacks: 200 }),
  ],
  // Chance seldom lines up the steps of these three, so each is played through, amid whatever else is going on.
  "a host starts the agent but answers 502, and the agent claims and dies": [
    2,
    async (scene, lane) => {
      await wakeAndClaim(scene, lane, "claude_routine", 502);
      await pass(scene, 20 * SECOND);
      await pass(scene, MINUTE);
    },
  ],
  "the agent of a generic webhook asks for approval, which comes after its claim ran out": [
    2,
    async (scene, lane) => {
      const id = await wakeAndClaim(scene, lane, "webhook", 200);
      const approval = await lane.client.requestApproval({ summary: "May I?", about: id });
      await pass(scene, MINUTE);
      scene.duties.set(id, { from: scene.wakes.length, cause: "its approval was decided", or: approval.id });
      await scene.owner.approve({ id: approval.id });
    },
  ],
  "a target is down for eleven minutes, and then more work lands": [
    2,
    async (scene, lane, seen) => {
      lane.answers.target = 500;
      await hand(scene, lane, seen);
      for (const minutes of [2, 1, 3, 6]) await pass(scene, minutes * MINUTE);
      lane.answers.target = 200;
      await hand(scene, lane, seen);
    },
  ],
  "the target is saved": [1, (scene, lane) => scene.saveTarget(lane, scene.dice.pick([...TARGET_KINDS]))],
  "the target is deleted": [
    1,
    async ({ owner }, lane) => {
      await owner.deleteWakeTarget({ lane: lane.name });
      lane.target = undefined;
    },
  ],
  "the target is tested": [1, ({ owner }, lane) => owner.testWakeTarget({ lane: lane.name })],
  "a batch is retried by hand": [
    1,
    async ({ owner, dice, world }, lane) => {
      const failed = dice.pick((await world.wakes(lane.name)).filter(({ outcome }) => outcome === "failed"));
      if (failed) await owner.retryWake({ batch_id: failed.batch_id });
    },
  ],
  "the subscription is resumed": [
    1,
    async ({ owner }, { subscriptionId: id }) => id && owner.resumeSubscription({ id }),
  ],
  "the agent subscribes again": [1, (scene, lane) => scene.subscribe(lane)],
  "the runner asks for a run": [5, async (scene, lane) => lane.run || startRun(scene, lane, scene.dice.chance(0.2))],
  "the run ends": [
    4,
    async (scene, lane) => {
      if (!lane.run) return;
      await finishRun(scene, lane, scene.dice.pick([0, 0, 1]));
    },
  ],

  "the key is paused or resumed": [1, (scene, lane) => setPaused(scene, lane, !lane.keyPaused)],
  "the key is replaced": [
    1,
    async (scene, lane) => {
      const { key, key_id } = await scene.owner.createKey({ lane: lane.name });
      for (const [id, held] of scene.claims) {
        if (held.lane !== lane.name) continue;
        scene.claims.delete(id);
        scene.duties.set(id, { from: scene.wakes.length, cause: "its key was revoked" });
      }
      await scene.owner.revokeKey({ id: lane.keyId });
      Object.assign(lane, { client: scene.world.clientFor(key), keyId: key_id, keyPaused: false });
      Object.assign(lane, { run: undefined, subscriptionId: undefined });
      await scene.subscribe(lane);
    },
  ],
  "overage is switched": [1, ({ owner, dice }) => owner.updateAccount({ overage: dice.chance(0.5) })],

  "a little time passes": [10, (scene) => pass(scene, scene.dice.pick([20 * SECOND, MINUTE, 3 * MINUTE, 6 * MINUTE]))],
  "much time passes": [5, (scene) => pass(scene, scene.dice.pick([15 * MINUTE, HOUR, HOUR, DAY, 2 * DAY, 7 * DAY]))],
  "the clock is set back": [
    1,
    async (scene) => {
      const { clock } = scene.world;
      clock.setBack(DAY);
      await scene.world.pass(SECOND);
      for (const held of scene.claims.values()) held.until = clock.now() + held.lasts;
      for (const lane of scene.lanes) bringSpendingBack(scene, lane);
      for (const { run } of scene.lanes) if (run) run.until = clock.now() + 30 * SECOND;
    },
  ],
  "the server restarts": [1, (scene) => scene.world.restart()],
};
