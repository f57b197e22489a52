import { approvalById } from "../approvals/approval-rows.js";
import { callOffMail, decide, WITHDRAWN } from "../approvals/decisions.js";
import { laterEntries } from "../inbox/later.js";
import { closeItem } from "../inbox/move.js";
import { type DeliveryRow, deliveryById } from "../mail/delivery-rows.js";
import { dropFollowUp } from "../mail/sending/follow-ups.js";
import type { WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { sql } from "../platform/store/sql.js";
import { endHandoff } from "./close.js";
import type { HandoffRow } from "./inbox.js";
import { forgetAnswerOf } from "./kept-answers.js";

/**
 * Work has been taken from a lane. Nothing that the lane began for it may now send a mail, or wake the lane to go on with it.
 * Handoffs to other lanes go on, as their agents may be at work. If the work comes back, the lane will make the same sends
 * under the same idempotency keys, so those keys are freed. The lane's lock must be held.
 */
export async function endLooseEnds(context: WriteContext, lane: LaneRef, workId: string, by: LaneRef): Promise<void> {
  await withdrawApprovals(context, lane, workId);
  await callOffPlans(context, lane, workId);
  await cancelReminders(context, lane, workId, by);
  await closeAnswers(context, lane, workId, by);
}

async function withdrawApprovals(context: WriteContext, lane: LaneRef, workId: string): Promise<void> {
  const pending = await context.db.all<{ id: string; delivery_id: string | null }>(
    sql`SELECT id, delivery_id FROM approvals WHERE about = ${workId} AND lane_id + 0 = ${lane.id} AND status = 'pending'`,
  );
  for (const { id, delivery_id } of pending) {
    await decide(context, await approvalById(context, id), { status: "rejected", reason: WITHDRAWN });
    await forgetAnswerOf(context, lane.id, delivery_id ?? id);
  }
}

async function callOffPlans(context: WriteContext, lane: LaneRef, workId: string): Promise<void> {
  for (const { kind, object_id } of await laterEntries(context, sql`about = ${workId} AND lane_id + 0 = ${lane.id}`)) {
    if (kind === "follow_up") await dropFollowUp(context, object_id);
    else {
      await callOffMail(context, (await deliveryById(context, object_id)) as DeliveryRow, WITHDRAWN);
      await forgetAnswerOf(context, lane.id, object_id);
    }
  }
}

/** A follow-up that has come is one too, though it is from the server. */
async function cancelReminders(context: WriteContext, lane: LaneRef, workId: string, by: LaneRef): Promise<void> {
  const reminders = await context.db.all<HandoffRow>(sql`
    SELECT id, to_lane_id, item_seq, source, result_of FROM notes
    WHERE about = ${workId} AND to_lane_id + 0 = ${lane.id} AND coalesce(from_lane_id, to_lane_id) = to_lane_id AND deliver_at IS NOT NULL
      AND (SELECT closed_at IS NULL FROM items WHERE seq = notes.item_seq)`);
  for (const reminder of reminders) {
    await endHandoff(context, reminder, { by, outcome: "cancelled" });
    await forgetAnswerOf(context, lane.id, reminder.id);
  }
}

/** An agent that found "approved" in its inbox would act on it. The results and decisions can still be read. */
async function closeAnswers(context: WriteContext, lane: LaneRef, workId: string, by: LaneRef): Promise<void> {
  const answers = await context.db.all<{ item_seq: number }>(sql`
    SELECT item_seq FROM approvals WHERE about = ${workId} AND lane_id + 0 = ${lane.id} AND item_seq IS NOT NULL
    UNION ALL
    SELECT result.item_seq FROM notes AS ask JOIN notes AS result ON result.result_of = ask.id
    WHERE ask.about = ${workId} AND result.to_lane_id + 0 = ${lane.id}`);
  for (const { item_seq } of answers) await closeItem(context, lane, item_seq, by);
}
