import type { Caller } from "../accounts/caller.js";
import { laneById } from "../accounts/lanes.js";
import type { Note } from "../contract/handoffs.js";
import type { Input } from "../contract/operations.js";
import { ALERT, recheck } from "../inbox/alerts.js";
import type { Item } from "../inbox/item.js";
import { lockItems } from "../inbox/items.js";
import { land, landLater, move } from "../inbox/move.js";
import { invalid } from "../platform/errors.js";
import type { WriteContext } from "../platform/runtime/context.js";
import { assignments, sql } from "../platform/store/sql.js";
import { endHandoff } from "./close.js";
import { sourceIsFailing } from "./failing-sources.js";
import { findHandoff, type HandoffRow, lockHandoff } from "./inbox.js";
import { viewNote } from "./note-rows.js";
import { waitAgain } from "./stall-notices.js";
import { joinThread } from "./threads.js";

/** Brings back a handoff that was closed by mistake. It lands anew, and each party can give it a result once more. */
export async function reopenHandoff(
  context: WriteContext,
  caller: Caller,
  { id }: Input<"reopenHandoff">,
): Promise<Note> {
  const { handoff } = await lockHandoff(context, caller, id);
  if (handoff.closed_at === null) return viewNote(context, handoff);
  const lane = await laneById(context, handoff.to_lane_id);
  const [old] = (await lockItems(context, lane, sql`seq = ${handoff.item_seq}`)) as [Item];
  const isAlert = handoff.about === ALERT;
  if (isAlert && !(await hasCause(context, caller, handoff)))
    throw invalid("id must not name a notice whose cause has gone, as what it says is no longer true.");

  // Deleting a thread reaches only the item that its note names, so the old one gives up its words now.
  await move(context, lane, [old], { type: "erased" });
  // What was called off before its time keeps that time.
  const at = handoff.deliver_at ?? 0;
  const item =
    at > context.now && handoff.from_lane_id !== null
      ? await landLater(context, lane, old, await laneById(context, handoff.from_lane_id), at)
      : await land(context, lane, old);
  if (item.put_off === null) await joinThread(context, handoff.thread_id, lane.id);
  const changes = {
    item_seq: item.seq,
    ...(handoff.result_of === null && { outcome: null, round: handoff.round + 1 }),
  };
  await context.db.run(sql`UPDATE notes SET ${assignments(changes)} WHERE seq = ${handoff.seq}`);
  if (handoff.from_lane_id === null)
    await context.db.run(
      sql`UPDATE alerts SET item_seq = ${item.seq} WHERE account_id = ${lane.account_id} AND item_seq = ${old.seq}`,
    );
  else if (handoff.result_of === null) await takeBackFromSender(context, caller, handoff, item);
  if (handoff.source) recheck(context, sourceIsFailing, lane.account_id);
  return viewNote(context, await findHandoff(context, caller, id));
}

/** The sender's own work waits again, and word of a failure or a cancel leaves its inbox. An answer stays, as no other may come. */
async function takeBackFromSender(
  context: WriteContext,
  caller: Caller,
  handoff: HandoffRow,
  item: Item,
): Promise<void> {
  const sender = await laneById(context, handoff.from_lane_id as number);
  const results = await context.db.all<HandoffRow>(
    sql`SELECT id, to_lane_id, item_seq, source, result_of FROM notes WHERE result_of = ${handoff.id} AND item_seq IS NOT NULL AND outcome IS NOT NULL`,
  );
  for (const result of results) await endHandoff(context, result, { by: caller.lane });
  // Work waits for a lane's own reminder only until that comes.
  if (sender.id !== item.lane_id || item.put_off !== null) await waitAgain(context, sender, handoff, item.landed_at);
}

async function hasCause({ db }: WriteContext, { account }: Caller, { item_seq }: HandoffRow): Promise<boolean> {
  return (
    (await db.find(sql`SELECT 1 FROM alerts WHERE account_id = ${account.id} AND item_seq = ${item_seq}`)) !== undefined
  );
}
