import type { Caller } from "../accounts/caller.js";
import { laneById } from "../accounts/lanes.js";
import type { Note } from "../contract/handoffs.js";
import type { Input } from "../contract/operations.js";
import { conflict } from "../platform/errors.js";
import type { WriteContext } from "../platform/runtime/context.js";
import { announceClosed, endHandoff } from "./close.js";
import { findHandoff, lockHandoff, requireOpenWith, requireSenderOrOwner } from "./inbox.js";
import { endLooseEnds } from "./loose-ends.js";
import { viewNote } from "./note-rows.js";
import { writeResult } from "./results.js";

/** The reason is kept as the handoff's result. That wakes the sender, unless the sender is who cancels. */
export async function cancelHandoff(
  context: WriteContext,
  caller: Caller,
  { id, reason, if_open_with }: Input<"cancelHandoff">,
): Promise<Note> {
  const { handoff, thread } = await lockHandoff(context, caller, id);
  requireSenderOrOwner(caller, handoff, "cancel");
  requireOpenWith(if_open_with, handoff);
  if (handoff.outcome === "cancelled") return viewNote(context, handoff);
  if (handoff.closed_at !== null)
    throw conflict(
      "already_closed",
      `This handoff was closed as ${handoff.outcome ?? "done"} before it could be cancelled.`,
    );

  const text = reason?.trim() ?? "";
  const isNews = handoff.from_lane_id !== null && handoff.from_lane_id !== caller.lane.id;
  const result =
    text || isNews
      ? await writeResult(context, caller, handoff, thread, {
          text,
          files: [],
          outcome: "cancelled",
          wakesSender: isNews,
        })
      : undefined;
  await endHandoff(context, handoff, { by: caller.lane, outcome: "cancelled" });
  await endLooseEnds(context, await laneById(context, handoff.to_lane_id), id, caller.lane);
  await announceClosed(context, handoff, result);
  return viewNote(context, await findHandoff(context, caller, id));
}
