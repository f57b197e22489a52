import { expect } from "vitest";
import { sql } from "../../src/platform/store/sql.js";
import { HOUR } from "../support/world.js";
import { type Action, takeAway } from "./actions.js";
import type { Seen } from "./look.js";
import type { Scene } from "./scene.js";

/** What the owner does with schedules, and what must then hold. */

const LINES = ["* * * * *", "*/10 * * * *", "0 * * * *", "30 2 * * *"];

/** An action on any one schedule, if there is one. */
function onSchedule(act: (scene: Scene, id: string, lane: string) => Promise<unknown>): Action {
  return async (scene, lane) => {
    const schedule = scene.dice.pick((await scene.owner.listSchedules()).data);
    if (schedule) await act(scene, schedule.id, lane.name);
  };
}

/** Each with its weight. */
export const SCHEDULE_ACTIONS: Record<string, [number, Action]> = {
  "a schedule is made": [
    3,
    ({ owner, dice }, { name: to }) =>
      owner.createSchedule({ to, summary: "Routine", cron: dice.pick(LINES), timezone: "Europe/Berlin" }),
  ],
  "a schedule is changed": [
    2,
    onSchedule(({ owner, dice }, id, to) =>
      owner.updateSchedule({ id, ...dice.pick([{ paused: dice.chance(0.5) }, { to }, { cron: dice.pick(LINES) }]) }),
    ),
  ],
  "a schedule is run by hand": [
    1,
    onSchedule(async ({ owner, schedules }, id) => {
      await owner.runSchedule({ id });
      const known = schedules.get(id);
      if (known) known.sent++;
    }),
  ],
  "a schedule's handoff is closed": [
    2,
    onSchedule(async (scene, id) => {
      const { owner } = scene;
      const last = (await owner.getSchedule({ id })).last_handoff;
      if (last?.status !== "open") return;
      await owner.closeHandoff({ id: last.id, result: "Done" });
      takeAway(scene, last.id);
    }),
  ],
};

/** A schedule sends one handoff if its time has come and its last is closed, and otherwise none. */
export async function checkSchedules({ owner, world, schedules }: Scene, { open, now }: Seen) {
  for (const { id, next_at, paused } of (await owner.listSchedules()).data) {
    const sender = `schedule:${id}`;
    const unfinished = open.filter((item) => item.sender === sender).length;
    expect(unfinished, `open handoffs of ${sender}`).toBeLessThanOrEqual(1);

    // A handoff that is moved gets a new item.
    const { sent } = await world.server.services.store.reader.one<{ sent: number }>(
      sql`SELECT count(DISTINCT object_id) AS sent FROM items WHERE sender = ${sender}`,
    );
    const before = schedules.get(id) ?? { sent: 0, nextAt: Infinity, isHeldUp: false };
    const ticks = before.nextAt <= now && !before.isHeldUp ? 1 : 0;
    expect(sent, `handoffs that ${sender} has sent`).toBe(before.sent + ticks);

    const nextAt = paused ? Infinity : Date.parse(`${next_at}`);
    expect(nextAt, `the next run of ${sender}`).toBeGreaterThan(now);
    schedules.set(id, { sent, nextAt, isHeldUp: unfinished > 0 });
  }
}

/** The causes of the alerts for schedules that have skipped a run six hours or more after their last handoff. */
export async function heldUpSchedules({ owner }: Scene) {
  return (await owner.listSchedules()).data.flatMap(({ id, paused, skipped, last_handoff: last }) => {
    if (paused || !skipped || !last || last.status === "closed") return [];
    return Date.parse(skipped.last_at) - Date.parse(last.created_at) >= 6 * HOUR ? [`schedule-held-up:${id}`] : [];
  });
}
