import { OWNER_LANE } from "../../accounts/caller.js";
import { laneById } from "../../accounts/lanes.js";
import type { Alert } from "../../inbox/alerts.js";
import { REMINDED_EVERY, review } from "../../inbox/alerts.js";
import { isStalledIn, lockItems } from "../../inbox/items.js";
import { move } from "../../inbox/move.js";
import type { WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import type { Endpoint } from "../outages.js";
import { endOutage, findOutage, recordFailure } from "../outages.js";
import { wakeQueue } from "./batches.js";

export function endpointOfTarget(lane: LaneRef): Endpoint {
  return { id: wakeQueue(lane.id), lane, alert: targetIsDown, subject: lane.id };
}

export const targetIsDown: Alert = {
  name: "wakes-failing",
  paceMs: REMINDED_EVERY,
  async check(context, _accountId, laneId) {
    const outage = await findOutage(context, wakeQueue(Number(laneId)));
    if (!outage?.down_at) return undefined;
    const { name } = await laneById(context, Number(laneId));
    return {
      summary: `Wakes for ${name === OWNER_LANE ? "your own lane" : `the lane "${name}"`} are failing`,
      body:
        `No call has got through in a whole round of retries. The last ended so: ${outage.last_error}\n\n` +
        "The work is still open in the lane's inbox, and follows the first call that gets through. " +
        "Once the receiver works, send it a test, or save the target again.",
      commands: [`wake test ${name}`],
      link: `/lanes/${name}`,
    };
  },
};

/** A call has got through, so the work that the target missed follows it. */
export async function markWorking(context: WriteContext, lane: LaneRef): Promise<void> {
  if (!(await endOutage(context, endpointOfTarget(lane)))) return;
  const missed = await lockItems(context, lane, isStalledIn(lane, ["target_failing"]));
  await move(context, lane, missed, { type: "target_recovered" });
}

export async function markFailing(
  context: WriteContext,
  lane: LaneRef,
  error: string,
  isGivenUp: boolean,
): Promise<void> {
  const waits = context.services.settings.wakeRetryWaits;
  const round = waits.reduce((sum, wait) => sum + wait, 0);
  // Under steady traffic each batch for a host takes over from the last, and none gets to use up its retries.
  await recordFailure(context, endpointOfTarget(lane), error, ({ failures, since }) =>
    isGivenUp || (failures > waits.length && since <= context.now - round) ? "down" : "failing",
  );
  // The owner's own target would otherwise feed on the notes about it.
  if (isGivenUp && lane.name !== OWNER_LANE) review(context, targetIsDown, lane.account_id, lane.id, { isNews: true });
}
