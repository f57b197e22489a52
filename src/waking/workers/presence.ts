import type { Context, WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { laneTopic } from "../../platform/runtime/events.js";
import { connect, setConnected } from "../runs/presence.js";
import { findRunner, RECONNECTS_WITHIN } from "../runs/runner-rows.js";

/** A loop wakes its lane as a runner does, so it shows that it is there in the row that the lane's runners share. */

/** Counts a loop as connected for a request that waits until `endsAt`. It writes only if that is news. */
export async function stayConnected(context: Context, lane: LaneRef, endsAt: number): Promise<void> {
  if (((await findRunner(context, lane.id))?.connected_until ?? 0) > endsAt) return;
  await connect(context.services, lane, endsAt + RECONNECTS_WITHIN, ["target_failing", "unreached", "unread"]);
}

/** Any other loop of the lane hears the signal, and connects again. */
export async function disconnect(context: WriteContext, lane: LaneRef): Promise<void> {
  await setConnected(context, lane, context.now);
  context.db.signal(laneTopic(lane.id));
}
