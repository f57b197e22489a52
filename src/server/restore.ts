import { existsSync, rmSync } from "node:fs";
import { allAccounts, setSendingPaused } from "../accounts/accounts.js";
import { review } from "../inbox/alerts.js";
import { MAY_HAVE_GONE } from "../mail/sending/later-mail.js";
import { restoredMailWaits } from "../mail/sending/send-notices.js";
import { type Services, transact, type WriteContext } from "../platform/runtime/context.js";
import { DataFolder } from "../platform/store/data-folder.js";
import { row, sql } from "../platform/store/sql.js";

/** Mail that a backup has as unsent may have gone out since, or been called back. Only the owner can know. */

const IDENTITY = "postgres_identity";

/** For a server that is about to start. */
export async function holdMailIfRestored(services: Services): Promise<void> {
  if (services.store.dialect === "postgres") return holdMailIfDumped(services);
  const { restoredFile } = new DataFolder(services.settings.dataFolder);
  if (!existsSync(restoredFile)) return;
  await transact(services, holdUnsentMail);
  rmSync(restoredFile);
}

/**
 * Restoring a pg_dump makes each table and row anew, so the first migration's row, which we never change, gets another
 * table id and transaction id. A replica or a copy of the files keeps both.
 */
async function holdMailIfDumped(services: Services): Promise<void> {
  await transact(services, async (context) => {
    const { db } = context;
    await db.lock("schema", IDENTITY);
    const { value, is_original } = await db.one<{ value: string; is_original: boolean }>(sql`
      SELECT tableoid::text || ':' || xmin::text AS value,
        xmin = (SELECT pg_type.xmin FROM pg_type WHERE typrelid = migrations.tableoid) AS is_original
      FROM migrations WHERE number = 1`);
    const before = await db.find<{ value: string }>(sql`SELECT value FROM server_values WHERE name = ${IDENTITY}`);
    if (before?.value === value) return;
    await db.run(
      sql`INSERT INTO server_values ${row({ name: IDENTITY, value })} ON CONFLICT (name) DO UPDATE SET value = excluded.value`,
    );
    // Version 0.1.0 noted nothing. But it made that table and that row in one transaction, and pg_restore uses two.
    if (before || !is_original) await holdUnsentMail(context);
  });
}

async function holdUnsentMail(context: WriteContext): Promise<void> {
  const { db, now } = context;
  for (const account of await allAccounts(context)) {
    const queued = await db.count(sql`FROM deliveries WHERE account_id = ${account.id} AND status = 'queued'`);
    const undecided = await markApprovals(context, account.id);
    // Each of these asks the owner when its time comes.
    const scheduled = await db.count(sql`FROM deliveries WHERE account_id = ${account.id} AND status = 'scheduled'`);
    if (queued + undecided + scheduled === 0) continue;

    await db.run(sql`UPDATE accounts SET restored_at = ${now} WHERE id = ${account.id}`);
    if (queued > 0) await setSendingPaused(context, account, true);
    review(context, restoredMailWaits, account.id, "", { isNews: true });
  }
}

/** They wait for the owner as it is, who must see the doubt where they decide. Resolves to their number. */
async function markApprovals({ db }: WriteContext, accountId: number): Promise<number> {
  const pending = await db.all<{ id: string; reasons: string }>(
    sql`SELECT id, reasons FROM approvals WHERE account_id = ${accountId} AND status = 'pending' AND delivery_id IS NOT NULL`,
  );
  for (const { id, reasons } of pending) {
    const marked = [...new Set([MAY_HAVE_GONE, ...JSON.parse(reasons)])];
    await db.run(sql`UPDATE approvals SET reasons = ${JSON.stringify(marked)} WHERE id = ${id}`);
  }
  return pending.length;
}
