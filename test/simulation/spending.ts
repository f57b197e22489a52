import { DAY, startOfDay } from "../../src/platform/time.js";
import type { Lane, Scene } from "./scene.js";

/** What a lane has spent, in whole dollars, as its runner would add it up. */

/** A day that has begun goes on if the clock is set back over midnight. */
function dayOf({ world }: Scene, { spent }: Lane) {
  const today = startOfDay(world.clock.now());
  return spent.has(today + DAY) ? today + DAY : today;
}

export function spend(scene: Scene, lane: Lane, usd: number) {
  const day = dayOf(scene, lane);
  lane.spent.set(day, (lane.spent.get(day) ?? 0) + usd);
}

export function isOverBudget(scene: Scene, lane: Lane) {
  return lane.budget !== undefined && (lane.spent.get(dayOf(scene, lane)) ?? 0) >= lane.budget;
}

/** What was spent on a day that is now further off than tomorrow counts for the present one. */
export function bringSpendingBack(scene: Scene, lane: Lane) {
  for (const [day, usd] of [...lane.spent]) {
    if (day <= startOfDay(scene.world.clock.now()) + DAY) continue;
    lane.spent.delete(day);
    spend(scene, lane, usd);
  }
}

export async function setBudget({ owner }: Scene, lane: Lane, usd: number | undefined) {
  await owner.setBudget({ lane: lane.name, usd });
  lane.budget = usd;
}
