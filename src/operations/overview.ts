import { accountById } from "../accounts/accounts.js";
import type { Caller } from "../accounts/caller.js";
import type { Input, Output } from "../api/operations.js";
import type { LaneState } from "../api/overview.js";
import { APPROVALS_WAIT } from "../approvals/approval-rows.js";
import { DAY, isoTime, isoTimeOrNull, startOfDay } from "../base/time.js";
import type { Context } from "../core/context.js";
import { attemptsOfQueue } from "../dispatch/attempt-log.js";
import { countOpenItems } from "../inbox/items.js";
import { MAIL_IS_HELD } from "../mail/decide.js";
import { oldestFirst, toAwaitedPage } from "../store/paging.js";
import { among, given, sql } from "../store/sql.js";
import type { Batch } from "../wake/batches.js";
import { wakeQueue } from "../wake/batches.js";
import { dailyCounts } from "../wake/daily-counts.js";
import { viewWakeReport } from "../wake/delivery-log.js";
import { findTarget, quietUntil } from "../wake/target-rows.js";
import { findRunner, isConnected, isRunning } from "../work/runner-rows.js";

/** Figures from several domains at once, for the owner. */

const DAYS_SHOWN = 14;

export async function getOverview(context: Context, { account, lane }: Caller): Promise<Output<"getOverview">> {
  const { db, now } = context;
  const firstDay = startOfDay(now) - (DAYS_SHOWN - 1) * DAY;
  const counts = await dailyCounts(context, account.id, firstDay);
  const days = Array.from({ length: DAYS_SHOWN }, (_, index) => {
    const { delivered = 0, calls = 0 } = counts.find(({ day }) => day === firstDay / DAY + index) ?? {};
    return { day: isoTime(firstDay + index * DAY).slice(0, 10), delivered, failed: calls - delivered };
  });
  const digests = await db.all<{ id: string }>(sql`
    SELECT items.object_id AS id FROM notices JOIN items ON items.seq = notices.item_seq
    WHERE notices.account_id = ${account.id} AND notices.cause ${among([APPROVALS_WAIT, MAIL_IS_HELD])} AND items.closed_at IS NULL`);
  const waiting = {
    approvals: await db.count(sql`FROM approvals WHERE account_id = ${account.id} AND status = 'pending'`),
    held_mail: await db.count(sql`FROM deliveries WHERE account_id = ${account.id} AND status = 'held'`),
    handoffs: (await countOpenItems(context, lane.id, "handoff")) - digests.length,
  };
  return {
    waiting,
    has_password: (await accountById(context, account.id)).password_hash !== null,
    digests: digests.map(({ id }) => id),
    days,
  };
}

export async function listLaneStates(
  context: Context,
  caller: Caller,
  input: Input<"listLaneStates">,
): Promise<Output<"listLaneStates">> {
  const lanes = await context.db.all<{ seq: number; name: string }>(sql`
    SELECT id AS seq, name FROM lanes WHERE account_id = ${caller.account.id} ${given(input.name, (name) => sql`AND name = ${name}`)}
    ${oldestFirst(sql`id`, input)}`);
  return toAwaitedPage(lanes, input, ({ seq, name }) => stateOf(context, seq, name));
}

async function stateOf(context: Context, laneId: number, name: string): Promise<LaneState> {
  const target = await findTarget(context, laneId);
  const runner = await findRunner(context, laneId);
  const { not_listening_since } = await context.db.one<{ not_listening_since: number | null }>(
    sql`SELECT not_listening_since FROM lanes WHERE id = ${laneId}`,
  );
  const [lastWake] = await attemptsOfQueue<Batch>(context, wakeQueue(laneId), { limit: 1 });
  return {
    name,
    open_handoffs: await countOpenItems(context, laneId, "handoff"),
    open_mail: await countOpenItems(context, laneId, "mail"),
    wake_kind: target?.kind ?? null,
    quiet_until: isoTimeOrNull(target ? quietUntil(context, target) : null),
    failing_since: isoTimeOrNull(target?.failing_since ?? null),
    runner: runner ? (isRunning(runner) ? "running" : isConnected(context, runner) ? "connected" : "gone") : null,
    not_listening_since: isoTimeOrNull(not_listening_since),
    last_wake: lastWake ? viewWakeReport(lastWake) : null,
  };
}
