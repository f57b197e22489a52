import { expect } from "vitest";
import { test } from "../support/world.js";
import { ACTIONS } from "./actions.js";
import { check } from "./checks.js";
import { HOOK_ACTIONS } from "./hooks.js";
import { LATER_ACTIONS } from "./later-actions.js";
import { look } from "./look.js";
import { LOOP_ACTIONS } from "./loops.js";
import { mendEverything } from "./mend.js";
import { RUN_ACTIONS } from "./runs.js";
import { startScene } from "./scene.js";
import { SCHEDULE_ACTIONS } from "./schedules.js";
import { STEERING_ACTIONS } from "./steering.js";

/** `SIMULATION_SEEDS=1-1000` runs others, and `SIMULATION_SEEDS=17` one. */
const [first = 1, last = first] = (process.env.SIMULATION_SEEDS ?? "1-6").split("-").map(Number);
const STEPS = 60;
/** A target, a subscription and a run can each hear of it, and a subscription may have two events about it waiting. */
const MOST_WAKES = 5;

const weighted = Object.entries({
  ...ACTIONS,
  ...LATER_ACTIONS,
  ...SCHEDULE_ACTIONS,
  ...HOOK_ACTIONS,
  ...STEERING_ACTIONS,
  ...RUN_ACTIONS,
  ...LOOP_ACTIONS,
}).flatMap(([name, [weight, act, tries = 1]]) => Array(weight).fill({ name, act, tries }));

test.for(Array.from({ length: last - first + 1 }, (_, index) => first + index))(
  "nothing waits in silence, with seed %i",
  async (seed) => {
    const scene = await startScene(seed);
    const { dice, lanes, story } = scene;
    story.push(...lanes.map(({ name, ways }) => `${name} is woken by: ${ways.join(", ")}`));
    try {
      let seen = await look(scene);
      for (let step = 0; step < STEPS; step++) {
        // One lane gets most of the steps, so that things pile up in it.
        const [{ name, act, tries }, lane] = [dice.pick(weighted), dice.pick([lanes[0], lanes[0], lanes[0], ...lanes])];
        const wakesBefore = scene.wakes.length;
        const refusal = await act(scene, lane, seen).then(() => "", unlessServerFault);
        story.push(`${new Date(scene.world.clock.now()).toISOString()} ${lane.name}: ${name} ${refusal}`);
        seen = await look(scene);
        await check(scene, seen);
        const ids = scene.wakes.slice(wakesBefore).flatMap(({ started, ids }) => (started ? ids : []));
        const mostForOne = Math.max(0, ...ids.map((id) => ids.filter((other) => other === id).length));
        expect(mostForOne, "wakes for one item in one step").toBeLessThanOrEqual(MOST_WAKES * tries);
      }
      story.push("Everything is mended.");
      await mendEverything(scene);
      const errors = scene.world.logLines.filter((line) => JSON.parse(line).level >= 50);
      if (errors.length > 0) throw new Error(errors.join(""));
    } catch (error) {
      (error as Error).message += `\n\n${story.join("\n")}`;
      throw error;
    }
  },
);

/** The dice may ask for what cannot be done, and the server then says no. */
function unlessServerFault(error: { status?: number; code?: string }) {
  if (!error.code || (error.status ?? 0) >= 500) throw error;
  return `(refused: ${error.code})`;
}
