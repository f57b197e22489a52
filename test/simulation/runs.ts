import { expect } from "vitest";
import { SECOND } from "../support/world.js";
import { type Action, finishRun, startRun } from "./actions.js";
import type { Seen } from "./look.js";
import type { Lane, Run, Scene } from "./scene.js";
import { setBudget, spend } from "./spending.js";

/** What runs print and spend, and when they are told to stop. */

async function report(scene: Scene, lane: Lane) {
  const { run } = lane;
  if (!run) return;
  const [text, usd] = [`Step ${scene.story.length}\n`, scene.dice.pick([0, 1, 2])];
  const piece = { id: run.id, offset: run.output.length, text, spent: { cost_usd: run.usd + usd } };
  await lane.client.addRunOutput(piece);
  if (scene.dice.chance(0.3)) await lane.client.addRunOutput(piece);
  run.output += text;
  run.usd += usd;
  spend(scene, lane, usd);
  expect(await scene.owner.getRun({ id: run.id })).toMatchObject({ output: run.output, cost_usd: run.usd });
}

/** An action on a lane that has a runner, if there is one. */
function onRunner(act: (scene: Scene, lane: Lane) => Promise<unknown>): Action {
  return async (scene) => {
    const lane = scene.dice.pick(scene.lanes.filter(({ ways }) => ways.includes("runner")));
    if (lane) await act(scene, lane);
  };
}

/** Each with its weight. */
export const RUN_ACTIONS: Record<string, [number, Action]> = {
  "a run prints and spends": [3, onRunner(report)],
  "a budget is set or removed": [
    3,
    onRunner((scene, lane) => setBudget(scene, lane, scene.dice.pick([0, 1, 1, 3, undefined]))),
  ],
  "work lands, a run spends on it and fails, and the runner asks again": [
    2,
    onRunner(async (scene, lane) => {
      for (let round = 0; round < 2; round++) {
        await finishRun(scene, lane, 1);
        await scene.owner.sendHandoff({ to: lane.name, summary: "Work" });
        await scene.world.settle();
        await startRun(scene, lane, false);
        await report(scene, lane);
      }
    }),
  ],
};

/** Each runner renews, and hears of a stop exactly if its lane is paused or the last of its work was taken away. */
export async function checkRuns(scene: Scene, { open, now }: Seen) {
  for (const lane of scene.lanes) {
    const { run } = lane;
    if (!run) continue;
    const inbox = open.filter((item) => item.lane === lane.name && item.put_off === null);
    if (run.mustStop === false) run.mustStop = mustStop(scene, lane, run, inbox);
    run.inbox = inbox;
    if (lane.keyPaused) continue;

    const { stop } = await lane.client.renewRun({ id: run.id });
    run.until = now + 30 * SECOND;
    run.mustStop ??= stop === "cancelled";
    const otherwise = lane.pausedAfter === undefined ? null : "paused";
    expect(stop, `what the run of ${lane.name} is told`).toBe(run.mustStop ? "cancelled" : otherwise);
    run.isToldToStop = stop !== null;
  }
  scene.takenAway.clear();
}

/** Undefined if it turns on work that the lane has only read, since we cannot tell whether this run was the reader. */
function mustStop({ takenAway }: Scene, lane: Lane, run: Run, inbox: Seen["open"]) {
  const isHeld = ({ state }: Seen["open"][number]) => state === "claimed";
  const mayBeItsWork = (item: Seen["open"][number]) => isHeld(item) || !item.unread;
  const taken = run.inbox.filter(({ id }) => takenAway.has(id) && takenAway.get(id) !== lane.name);
  if (!taken.some(mayBeItsWork) || inbox.some(isHeld)) return false;
  const rest = [...run.inbox.filter((item) => !taken.includes(item)), ...inbox];
  return taken.some(isHeld) && !rest.some(mayBeItsWork) ? true : undefined;
}
