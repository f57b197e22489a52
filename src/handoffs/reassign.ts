import type { Caller } from "../accounts/caller.js";
import { OWNER_LANE } from "../accounts/caller.js";
import { laneById, laneNamed } from "../accounts/lanes.js";
import type { Note } from "../contract/handoffs.js";
import type { Input } from "../contract/operations.js";
import { recheck } from "../inbox/alerts.js";
import type { Item } from "../inbox/item.js";
import { lockItems } from "../inbox/items.js";
import { closeItem, land, landLater, move } from "../inbox/move.js";
import { conflict } from "../platform/errors.js";
import type { WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { assignments, sql } from "../platform/store/sql.js";
import { MOST_HOPS } from "./hop-limit.js";
import { findHandoff, type HandoffRow, lockHandoff, requireOpenWith, requireSenderOrOwner } from "./inbox.js";
import { endLooseEnds } from "./loose-ends.js";
import { viewNote } from "./note-rows.js";
import { ownerBacklogIsFull, requireRoomWithOwner } from "./owner-backlog.js";
import { charge, sizeOf } from "./quota.js";
import { waitAgain } from "./stall-notices.js";
import { joinThread, setHops } from "./threads.js";

/**
 * The note stays as it is, and gets a new item in the new lane. Its old item is closed, so that no claim, call or run of the
 * old lane can act on it any more, and the new lane starts with all of its tries.
 */
export async function reassignHandoff(
  context: WriteContext,
  caller: Caller,
  input: Input<"reassignHandoff">,
): Promise<Note> {
  const to = await laneNamed(context, caller.account.id, input.to);
  const { handoff, thread } = await lockHandoff(context, caller, input.id, to);
  requireSenderOrOwner(caller, handoff, "reassign");
  requireOpenWith(input.if_open_with, handoff);
  if (handoff.closed_at !== null)
    throw conflict("already_closed", `This handoff has been closed as ${handoff.outcome ?? "done"}. Send a new one.`);
  if (handoff.to_lane_id === to.id) return viewNote(context, handoff);

  // A planner that moves work each time it stalls is a loop like any other.
  const hop = caller.isOwner ? 1 : thread.hops + 1;
  if (hop > MOST_HOPS && to.name !== OWNER_LANE)
    throw conflict(
      "hop_limit_reached",
      `This thread has had its ${MOST_HOPS} hops. Move the handoff to "${OWNER_LANE}", or cancel it.`,
    );
  if (to.name === OWNER_LANE && !caller.isOwner) await requireRoomWithOwner(context, caller, to);
  await setHops(context, thread.id, hop);

  const sender = handoff.from_lane_id === null ? undefined : await laneById(context, handoff.from_lane_id);
  const item = await landAnew(context, await takeFromLane(context, caller, handoff), to, sender);
  await context.db.run(
    sql`UPDATE notes SET ${assignments({ to_lane_id: to.id, item_seq: item.seq, hop })} WHERE seq = ${handoff.seq}`,
  );
  if (item.put_off === null) await joinThread(context, thread.id, to.id);
  if (sender) await followWithSender(context, sender, handoff, to, item);
  return viewNote(context, await findHandoff(context, caller, handoff.id));
}

/** Resolves to the item as it was. */
async function takeFromLane(
  context: WriteContext,
  caller: Caller,
  { to_lane_id, item_seq }: HandoffRow,
): Promise<Item> {
  const lane = await laneById(context, to_lane_id);
  const [item] = (await lockItems(context, lane, sql`seq = ${item_seq}`)) as [Item];
  await move(context, lane, [item], { type: "erased" });
  await closeItem(context, lane, item_seq, caller.lane);
  await endLooseEnds(context, lane, item.object_id, caller.lane);
  if (lane.name === OWNER_LANE) recheck(context, ownerBacklogIsFull, lane.account_id);
  return item;
}

/** A handoff for later keeps its time. A snooze was the old lane's own. */
function landAnew(context: WriteContext, old: Item, to: LaneRef, sender: LaneRef | undefined): Promise<Item> {
  return old.put_off === "scheduled" && sender
    ? landLater(context, to, old, sender, old.deadline ?? 0)
    : land(context, to, old);
}

/** Its quota is counted by recipient. And its own work waits for the new lane. */
async function followWithSender(
  context: WriteContext,
  sender: LaneRef,
  handoff: HandoffRow,
  to: LaneRef,
  item: Item,
): Promise<void> {
  const size = sizeOf(handoff.summary, handoff.body);
  await charge(context, sender.id, handoff.to_lane_id, -size);
  await charge(context, sender.id, to.id, size);

  await waitAgain(context, sender, { ...handoff, to_lane: to.name }, item.landed_at);
}
