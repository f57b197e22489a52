import { expect } from "vitest";
import { GIVEN_UP } from "../../src/inbox/item.js";
import { sql } from "../../src/platform/store/sql.js";
import { DAY, refusal, SECOND } from "../support/world.js";
import { type Action, claim, pass, startRun, takeAway } from "./actions.js";
import { planFor } from "./later-actions.js";
import { look, type Seen } from "./look.js";
import { checkRuns } from "./runs.js";
import type { Lane, Scene } from "./scene.js";

/** Cancelling, moving, failing, pausing and trying again, and what must then hold. */

type Steer = (scene: Scene, id: string) => Promise<unknown>;

/** Who has a handoff, and who waits to hear of its end. A schedule, a hook and the server wait for nothing. */
async function partiesOf({ world, lanes }: Scene, id: string) {
  const note = await world.server.services.store.reader.one<{
    sender: string | null;
    holder: string;
    later: unknown;
  }>(sql`
    SELECT (SELECT name FROM lanes WHERE id = from_lane_id AND result_of IS NULL) AS sender,
      (SELECT name FROM lanes WHERE id = to_lane_id) AS holder, deliver_at AS later
    FROM notes WHERE id = ${id}`);
  const named = (name: string | null) => lanes.find((lane) => lane.name === name);
  return { ...note, from: named(note.sender), to: named(note.holder) };
}

/** What the lane had set for later about the work ends with it, and its answers about the work are taken too. */
async function loseWork(scene: Scene, id: string, holder: string, by: Lane | undefined) {
  takeAway(scene, id, by);
  for (const plan of scene.plans.values())
    if (plan.mail && plan.about === id && plan.lane === holder) plan.isOff = true;
  const looseEnds = await scene.world.server.services.store.reader.all<{ object_id: string }>(sql`
    SELECT object_id FROM items WHERE lane_id = (SELECT id FROM lanes WHERE name = ${holder}) AND object_id IN (
      SELECT id FROM approvals WHERE about = ${id}
      UNION SELECT id FROM notes WHERE about = ${id} AND coalesce(from_lane_id, to_lane_id) = to_lane_id AND deliver_at IS NOT NULL
      UNION SELECT id FROM notes WHERE result_of IN (SELECT id FROM notes WHERE about = ${id}))`);
  for (const { object_id } of looseEnds) {
    takeAway(scene, object_id, by);
    const plan = scene.plans.get(object_id);
    if (plan) plan.isOff = true;
  }
}

const cancel: Steer = async (scene, id) => {
  const { dice, owner, plans } = scene;
  const { sender, from, holder } = await partiesOf(scene, id);
  const by = dice.pick([from, undefined]);
  const send = () => (by?.client ?? owner).cancelHandoff({ id, reason: dice.pick(["No need", undefined]) });
  await send();
  await loseWork(scene, id, holder, by);
  const plan = plans.get(id);
  if (plan) plan.isOff = true;
  scene.endings.set(id, sender && sender !== (by?.name ?? "owner") ? [`${sender} cancelled`] : []);
  if (dice.chance(0.3)) await send();
};

const reassign: Steer = async (scene, id) => {
  const { dice, owner, plans, lanes, wakes } = scene;
  const { from, to: old, holder } = await partiesOf(scene, id);
  const by = dice.pick([from, undefined]);
  const to = dice.pick(
    [...lanes.map(({ name }) => name), ...(from ? ["owner"] : [])].filter((name) => name !== holder),
  );
  const claim_id = scene.claims.get(id)?.claimId;
  const wakesBefore = wakes.length;
  await (by?.client ?? owner).reassignHandoff({ id, to });
  await loseWork(scene, id, holder, by);
  scene.moves.set(id, to);
  scene.duties.set(id, { from: wakesBefore, cause: "it was moved" });
  if (plans.get(id)?.kind === "snooze") plans.delete(id);

  if (!old || old.keyPaused) return;
  const tries = [
    () => old.client.claimHandoff({ id, claim_id }),
    () => old.client.snoozeHandoff({ id, until: "60s" }),
    () => old.client.closeHandoff({ id, result: "Too late" }),
  ];
  const { code } = await refusal(dice.pick(tries)());
  expect(["not_recipient", "not_found"], `the answer to ${holder}, which has lost ${id}`).toContain(code);
};

const fail: Steer = async (scene, id) => {
  const { sender, holder, later, to } = await partiesOf(scene, id);
  if (!to) return;
  const send = () => to.client.closeHandoff({ id, outcome: "failed", result: scene.dice.pick(["No way", undefined]) });
  await send();
  scene.claims.delete(id);
  const isOwnReminder = later !== null && sender === holder;
  scene.endings.set(id, sender && !isOwnReminder ? [`${sender} failed`] : []);
  if (scene.dice.chance(0.3)) await send();
};

/** An action on a handoff of the lane's. The state is chosen first, so that rare ones get their turn. */
function onHandoff(steer: Steer, { putOff = true } = {}): Action {
  return async (scene, lane, { open }) => {
    const { dice } = scene;
    const handoffs = open.filter(
      (item) => item.lane === lane.name && item.kind === "handoff" && (putOff || !item.put_off),
    );
    const state = dice.pick([...new Set(handoffs.map(({ says }) => says))]);
    const item = dice.pick(handoffs.filter(({ says }) => says === state));
    if (item) await steer(scene, item.id);
  };
}

async function handFromPeer({ dice, lanes }: Scene, lane: Lane) {
  const peer = dice.pick(lanes.filter((other) => other !== lane));
  return (await peer.client.sendHandoff({ to: lane.name, summary: "Part" })).id;
}

export async function resume(scene: Scene, lane: Lane) {
  await scene.owner.resumeLane({ lane: lane.name });
  lane.pausedAfter = undefined;
}

const pause: Action = async (scene, lane) => {
  await scene.owner.pauseLane({ lane: lane.name });
  lane.pausedAfter ??= scene.wakes.length;
};

/** Each with its weight, and with its number of tries if it takes one piece of work through several. */
export const STEERING_ACTIONS: Record<string, [number, Action, number?]> = {
  "another lane hands work over": [3, handFromPeer],
  "a handoff is cancelled": [4, onHandoff(cancel)],
  "a handoff is moved": [6, onHandoff(reassign)],
  "the agent closes as failed": [3, onHandoff(fail, { putOff: false })],
  "the lane is paused": [3, pause],
  "a lane is resumed": [
    6,
    async (scene, anyLane, { open }) => {
      const lane = scene.lanes.find(({ pausedAfter }) => pausedAfter !== undefined) ?? anyLane;
      const woken = open.filter((item) => item.lane === lane.name && item.state === "woken");
      for (const { id } of lane.pausedAfter === undefined ? [] : woken)
        scene.duties.set(id, { from: scene.wakes.length, cause: "its lane was resumed" });
      await resume(scene, lane);
    },
  ],
  "stalled work is tried again": [
    3,
    async (scene, lane, { open }) => {
      const stalled = open.filter((item) => item.lane === lane.name && item.state === "stalled");
      const one = scene.dice.pick([scene.dice.pick(stalled), undefined]);
      const chosen = one ? [one] : stalled;
      const from = scene.wakes.length;
      const { retried, blocked } = await scene.owner.retryWork({ lane: lane.name, id: one?.id });
      const givenUp = chosen.filter(isGivenUp);
      expect(retried + blocked, "the work that a retry counts").toBeGreaterThanOrEqual(chosen.length);
      expect(retried, "the work that is tried again").toBeGreaterThanOrEqual(givenUp.length);
      for (const { id } of givenUp) scene.duties.set(id, { from, cause: "it was given another try" });
    },
  ],
  // Chance seldom lines up the steps of these three.
  "the agent dies on another lane's work until it has no tries left": [
    2,
    async (scene, lane) => {
      const id = await handFromPeer(scene, lane);
      for (let tries = 0; tries < 4; tries++) {
        await scene.world.settle();
        await claim(scene, lane, id, 20);
        await pass(scene, 20 * SECOND);
      }
    },
    4,
  ],
  "the agent sets a reminder and a mail for its work, which is cancelled or moved": [
    2,
    async (scene, lane) => {
      const id = await handFromPeer(scene, lane);
      await planFor(scene, lane, id);
      await scene.world.settle();
      await scene.dice.pick([cancel, reassign])(scene, id);
    },
  ],
  "a run starts, and its work is cancelled or moved": [
    3,
    async (scene) => {
      const lane = scene.dice.pick(scene.lanes.filter(({ ways, run }) => ways.includes("runner") && !run));
      if (!lane) return;
      const id = await handFromPeer(scene, lane);
      await scene.world.settle();
      await startRun(scene, lane, false);
      await checkRuns(scene, await look(scene));
      await scene.dice.pick([cancel, reassign])(scene, id);
    },
  ],
};

function isGivenUp({ state, reason }: Seen["open"][number]) {
  return state === "stalled" && GIVEN_UP.some((stall) => stall === reason);
}

export async function checkSteering(scene: Scene, seen: Seen) {
  for (const { name, pausedAfter = Infinity } of scene.lanes)
    expect(
      scene.wakes.slice(pausedAfter).filter(({ lane }) => lane === name),
      `what reached ${name} while it was paused`,
    ).toEqual([]);

  const { reader } = scene.world.server.services.store;
  for (const [id, to] of scene.moves) {
    const holders = seen.items.filter((item) => item.id === id).map(({ lane }) => lane);
    const { status } = await scene.owner.getNote({ id });
    expect(holders, `the inboxes that have ${id}, which was moved`).toEqual(status === "closed" ? [] : [to]);
    if (status === "closed") scene.moves.delete(id);
  }

  const news = await reader.all<{ id: string; lane: string; outcome: string | null; item_seq: number }>(sql`
    SELECT coalesce(result_of, about) AS id, lanes.name AS lane, outcome, item_seq
    FROM notes JOIN lanes ON lanes.id = notes.to_lane_id
    WHERE item_seq IS NOT NULL AND (result_of IS NOT NULL OR summary LIKE 'Your handoff to % has stalled: %')`);
  for (const [id, expected] of scene.endings)
    expect(
      news.filter((each) => each.id === id && each.outcome).map(({ lane, outcome }) => `${lane} ${outcome}`),
      `who was told of the end of ${id}`,
    ).toEqual(expected);

  for (const item of seen.open.filter(({ kind }) => kind === "handoff")) {
    const told = news.filter(
      ({ id, outcome, item_seq }) =>
        id === item.id && !outcome && item_seq > item.seq && !scene.pastNotices.has(item_seq),
    );
    if (!GIVEN_UP.some((stall) => stall === item.reason))
      for (const { item_seq } of told) scene.pastNotices.add(item_seq);
    if (told.length === 0 && !isGivenUp(item)) continue;
    // Work that is left open may have been answered in its thread.
    if (told.length === 0 && item.reason === "left_open") continue;
    const { from } = await partiesOf(scene, item.id);
    expect(
      told.map(({ lane }) => lane),
      `who was told that ${item.id} has stalled`,
    ).toEqual(from && from.name !== item.lane ? [from.name] : []);
  }
}

/** The causes of the alerts for a hook with any failed work in the past week, and for a schedule whose last run failed. */
export async function failingSources({ world, owner }: Scene, now: number) {
  const ended = await world.server.services.store.reader.all<{ source: string; outcome: string | null }>(sql`
    SELECT source, outcome FROM notes JOIN items ON items.seq = notes.item_seq
    WHERE source IS NOT NULL AND closed_at > ${now - 7 * DAY} AND coalesce(outcome, '') <> 'cancelled' ORDER BY closed_at, notes.seq`);
  const schedules = (await owner.listSchedules()).data.map(({ id }) => `schedule:${id}`);
  const counts = (run: (typeof ended)[number]) =>
    run.source.startsWith("hook:") ||
    (schedules.includes(run.source) && run === ended.findLast(({ source }) => source === run.source));
  return ended.filter((run) => run.outcome === "failed" && counts(run)).map(({ source }) => `source-failing:${source}`);
}
