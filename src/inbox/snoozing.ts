import type { Caller } from "../accounts/caller.js";
import { laneById } from "../accounts/lanes.js";
import type { Snoozed } from "../contract/later.js";
import { conflict, type Refusal } from "../platform/errors.js";
import type { WriteContext } from "../platform/runtime/context.js";
import { sql } from "../platform/store/sql.js";
import { isoTime } from "../platform/time.js";
import type { Item } from "./item.js";
import { itemAt, lockItems } from "./items.js";
import { enterLater, timeAhead } from "./later.js";
import { OwnerMustHear } from "./limit-reached.js";
import { move, noteTakenAway } from "./move.js";
import { markRead } from "./reading.js";
import { MOST_SNOOZES } from "./transitions.js";
import { timeInWords } from "./wording.js";

/** The caller must be the item's lane, or the owner. */
export async function snoozeItem(context: WriteContext, caller: Caller, seq: number, when: string): Promise<Snoozed> {
  const until = timeAhead(context, "until", when);
  const lane = await laneById(context, (await itemAt(context, seq)).lane_id);
  const isThis = sql`seq = ${seq}`;
  const [item] = (await lockItems(context, lane, isThis)) as [Item];
  if (item.state === "closed") throw conflict("already_closed", "This has been closed, so there is nothing to snooze.");
  if (item.put_off === "scheduled") throw notDue(item);
  if (!caller.isOwner && item.put_off === null && item.snoozes >= MOST_SNOOZES) {
    throw new OwnerMustHear(
      "snooze_limit_reached",
      `This has been snoozed ${MOST_SNOOZES} times, and the owner has been told. Close it if it is done, or else leave it.`,
      async (telling) => {
        await move(telling, lane, await lockItems(telling, lane, isThis), { type: "snooze_refused" });
      },
    );
  }
  if (caller.lane.id === lane.id) await markRead(context, lane, [seq]);
  await move(context, lane, [item], { type: "snoozed", until, byOwner: caller.isOwner });
  if (caller.lane.id !== lane.id) await noteTakenAway(context, lane, item);
  await enterLater(context, lane, {
    kind: "snooze",
    object_id: item.object_id,
    address_id: item.address_id,
    at: until,
  });
  return { id: item.object_id, until: isoTime(until) };
}

export function notDue({ put_off, deadline }: Item): Refusal {
  const when = timeInWords(deadline);
  return conflict(
    "not_due",
    put_off === "snoozed"
      ? `This is snoozed until ${when}. Leave it until then, or call the snooze off.`
      : `This is set for ${when}. Leave it until then. Its sender can call it off, and send it anew.`,
  );
}
