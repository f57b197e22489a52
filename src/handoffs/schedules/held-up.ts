import type { Alert } from "../../inbox/alerts.js";
import { timeInWords } from "../../inbox/wording.js";
import { HOUR } from "../../platform/time.js";
import { scheduleById, unfinishedHandoff } from "./schedule-rows.js";

/** A frequent schedule skips whenever its agent takes a while, which is no news. */
const LONGEST_UNTOLD = 6 * HOUR;

/**
 * Work in a lane that nothing wakes has no deadline, and snoozed work has a far one. Without this, such a handoff would stop
 * its schedule in silence. The subject is the schedule's id.
 */
export const scheduleIsHeldUp: Alert = {
  name: "schedule-held-up",
  async check(context, accountId, id) {
    const schedule = await scheduleById(context, accountId, id);
    if (!schedule || schedule.next_at === null || schedule.skips === 0) return undefined;
    const handoff = await unfinishedHandoff(context, schedule);
    if (!handoff || (schedule.ticked_at ?? 0) - handoff.created_at < LONGEST_UNTOLD) return undefined;
    return {
      summary: `A schedule for the lane "${schedule.lane}" is skipping its runs: ${id}`,
      body:
        `Its handoff of ${timeInWords(handoff.created_at)}, "${schedule.summary}", is ${handoff.put_off ? "snoozed" : "still open"}, ` +
        `and it sends no other until that is closed. That handoff is ${handoff.id}. ` +
        "Have the agent close it, close it yourself, or pause the schedule. This note then closes by itself.",
      link: "/schedules",
      commands: [`why ${handoff.id}`],
    };
  },
};
