import { ownerLane } from "../accounts/lanes.js";
import type { WriteContext } from "../core/context.js";
import type { Notice } from "../core/events.js";
import { announce } from "./journal.js";

/** Asks for a note to the owner. Notices with one cause are merged. */
export async function raiseNotice(context: WriteContext, accountId: number, notice: Notice): Promise<void> {
  const lane = await ownerLane(context, accountId);
  await announce(context, { type: "notice.raised", lane, object_id: notice.cause, notice });
}
