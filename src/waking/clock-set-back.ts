import { review } from "../inbox/alerts.js";
import type { WriteContext } from "../platform/runtime/context.js";
import { sql } from "../platform/store/sql.js";
import { restartDeadlines } from "./deadlines.js";
import { reviewBudget } from "./runs/budgets.js";
import { bringSpendingBack } from "./runs/spending.js";
import { allowanceIsSpent } from "./targets/allowance.js";
import { LONGEST_PAUSE } from "./targets/batch-job.js";

/**
 * The system's clock was set back, so times that we stored now lie in the future. Each wait that began "later than now" starts
 * again, and is as long as it was to be. Doing this twice changes nothing, so every node may.
 */
export async function restartWaits(context: WriteContext, after: number): Promise<void> {
  const { db, now } = context;
  // Work that changed after a runner was due back shows that the runner had gone. It must not seem to be connected again.
  await db.run(sql`
    UPDATE runners SET connected_until = seen_at WHERE seen_at > ${after} AND EXISTS (
      SELECT 1 FROM items WHERE lane_id = runners.lane_id AND closed_at IS NULL AND put_off IS NULL AND since >= runners.connected_until)`);
  await restartDeadlines(context, after);
  await db.run(sql`UPDATE wake_targets SET period_started_at = ${now} WHERE period_started_at > ${after}`);
  await db.run(
    sql`UPDATE wake_targets SET slow_until = ${now + LONGEST_PAUSE} WHERE slow_until > ${after + LONGEST_PAUSE}`,
  );
  await db.run(sql`UPDATE lanes SET unread_since = ${now} WHERE unread_since > ${after}`);
  await db.run(sql`
    UPDATE runners SET lease_until = lease_until - (seen_at - ${now}), connected_until = connected_until - (seen_at - ${now}),
      started_at = started_at - (seen_at - ${now}), recent_starts = '[]', capped_until = NULL, seen_at = ${now}
        WHERE seen_at > ${after}`);
  for (const lane of await bringSpendingBack(context)) await reviewBudget(context, lane);
  // It may be last month again, whose allowance was spent.
  const wereSpent = await db.all<{ account_id: number }>(
    sql`SELECT account_id FROM alerts WHERE cause = ${allowanceIsSpent.name} AND is_open = 0`,
  );
  for (const { account_id } of wereSpent) review(context, allowanceIsSpent, account_id);
}
