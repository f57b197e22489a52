import { isoTime } from "../../src/platform/time.js";
import { FRIEND, message } from "../support/mail.js";
import { DAY, HOUR, MINUTE, SECOND } from "../support/world.js";
import { type Action, pass, takeAway, workOf } from "./actions.js";
import type { Lane, Plan, Scene } from "./scene.js";

/** Setting work for later, and all that can become of it before its time. */

/** A time to come, and how a caller says it: as a wait, or as a time. A wait is counted from `start`. */
function someTime({ dice, world }: Scene, start = world.clock.now()) {
  const wait = dice.pick([20 * SECOND, MINUTE, 10 * MINUTE, HOUR, DAY, 3 * DAY]);
  return { at: start + wait, when: dice.pick([`${wait / SECOND}s`, isoTime(start + wait)]) };
}

function plan(scene: Scene, id: string, what: Omit<Plan, "wakesBefore">) {
  scene.plans.set(id, { ...what, wakesBefore: scene.wakes.length });
}

async function handLater(scene: Scene, from: Lane | undefined, to: string, about?: string) {
  const { at, when } = someTime(scene);
  const { id } = await (from?.client ?? scene.owner).sendHandoff({ to, summary: "Later", deliver_at: when, about });
  plan(scene, id, { kind: "handoff", lane: from?.name ?? "owner", at });
}

const snooze: Action = async (scene, lane, seen) => {
  const snoozed = seen.putOff.filter((item) => item.lane === lane.name).map(({ id }) => id);
  const id = scene.dice.pick([workOf(scene, lane, seen), workOf(scene, lane, seen), scene.dice.pick(snoozed)]);
  if (!id) return;
  const { at, when } = someTime(scene);
  const client = scene.dice.pick([lane.client, lane.client, scene.owner]);
  await (id.startsWith("note_") ? client.snoozeHandoff : client.snoozeDelivery)({ id, until: when });
  takeAway(scene, id, client === scene.owner ? undefined : lane);
  plan(scene, id, { kind: "snooze", lane: lane.name, at });
};

async function write(scene: Scene, lane: Lane, { isLater = false, isChased = false, about = "" }) {
  const { dice, relay, story } = scene;
  relay.answer = dice.pick(["250 Ok", "250 Ok", "250 Ok", "554 5.7.1 Spam"]);
  const leaves = isLater ? someTime(scene) : undefined;
  const chase = isChased ? someTime(scene, leaves?.at) : undefined;
  const subject = `Step ${story.length}`;
  const { id } = await lane.client.sendMessage({
    to: dice.pick([FRIEND, FRIEND, "new@other.test"]),
    subject,
    text: "Hi",
    about: about || undefined,
    deliver_at: leaves?.when,
    follow_up_at: chase?.when,
  });
  const mail = { id, subject };
  if (leaves) plan(scene, id, { kind: "mail", lane: lane.name, at: leaves.at, mail, about });
  if (chase) plan(scene, id.replace("dlv_", "fup_"), { kind: "follow_up", lane: lane.name, at: chase.at, mail, about });
}

export async function planFor(scene: Scene, lane: Lane, about: string) {
  const isLater = scene.dice.chance(0.5);
  await handLater(scene, lane, lane.name, about);
  await write(scene, lane, { isLater, isChased: !isLater || scene.dice.chance(0.5), about });
}

/** Answers a mail of the lane's that has gone out, and whose follow-up has yet to come. */
async function answer(scene: Scene, lane: Lane, isAutomatic: boolean) {
  const { dice, plans, relay } = scene;
  await scene.world.settle();
  const chased = [...plans.values()].filter((each) => each.kind === "follow_up" && each.lane === lane.name);
  const sentFor = ({ mail }: Plan) =>
    relay.mails.find(({ header, to }) => header("Subject") === mail?.subject && to.includes(FRIEND));
  const followUp = dice.pick(chased.filter(sentFor));
  if (!followUp) return;
  const headers = {
    To: lane.address,
    "In-Reply-To": sentFor(followUp)?.header("Message-ID") ?? null,
    "Auto-Submitted": isAutomatic ? "auto-replied" : null,
  };
  await scene.send(message(headers), { to: [lane.address] });
  if (!isAutomatic) followUp.isOff = true;
}

export async function callOff(scene: Scene, id: string, client = scene.owner) {
  await client.callOff({ id });
  const called = scene.plans.get(id) as Plan;
  // To call off a snooze is to bring its end forward.
  if (called.kind === "snooze") called.at = scene.world.clock.now();
  else called.isOff = true;
}

/** Each with its weight. */
export const LATER_ACTIONS: Record<string, [number, Action]> = {
  "the owner sends a handoff for later": [2, (scene, lane) => handLater(scene, undefined, lane.name)],
  "the agent sends a handoff for later": [
    4,
    (scene, lane, seen) => {
      const to = scene.dice.pick([lane.name, lane.name, "a", "b", "owner"]);
      return handLater(scene, lane, to, scene.dice.pick([workOf(scene, lane, seen), undefined]));
    },
  ],
  "work is snoozed": [7, snooze],
  "the agent sends mail for later": [
    2,
    (scene, lane, seen) => {
      const about = scene.dice.pick([workOf(scene, lane, seen), undefined]);
      return write(scene, lane, { isLater: true, isChased: scene.dice.chance(0.5), about });
    },
  ],
  "the agent sends mail with a follow-up, which may be answered at once": [
    3,
    async (scene, lane, seen) => {
      await write(scene, lane, { isChased: true, about: scene.dice.pick([workOf(scene, lane, seen), undefined]) });
      if (scene.dice.chance(0.5)) await answer(scene, lane, scene.dice.chance(0.5));
    },
  ],
  "a person answers a mail": [1, (scene, lane) => answer(scene, lane, false)],
  "a program answers a mail": [1, (scene, lane) => answer(scene, lane, true)],
  "later work is called off": [
    2,
    async (scene) => {
      const [id, called] = scene.dice.pick([...scene.plans]) ?? [];
      const sender = scene.lanes.find(({ name }) => name === called?.lane)?.client;
      if (id) await callOff(scene, id, scene.dice.pick([sender, scene.owner]));
    },
  ],
  "the owner closes work that is put off": [
    1,
    async ({ owner, dice, plans }, _lane, { putOff }) => {
      const id = dice.pick(putOff)?.id;
      if (!id) return;
      await (id.startsWith("note_") ? owner.closeHandoff : owner.closeDelivery)({ id });
      (plans.get(id) as Plan).isOff = true;
    },
  ],
  "time passes until the next later work is due, or a second less": [
    3,
    async (scene) => {
      const next = Math.min(...[...scene.plans.values()].map(({ at }) => at));
      if (next < Infinity)
        await pass(scene, Math.max(next - scene.world.clock.now() - scene.dice.pick([0, SECOND]), 0));
    },
  ],
};
