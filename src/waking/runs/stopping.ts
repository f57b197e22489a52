import type { WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";

/** Tells the lane's run, if it has one, to stop. */
export async function stopRun(_context: WriteContext, _lane: LaneRef, _why: "paused" | "cancelled"): Promise<void> {}

/** Someone else has taken work from the lane. */
export async function stopRunIfIdle(_context: WriteContext, _lane: LaneRef): Promise<void> {}
