import type { Caller } from "../../accounts/caller.js";
import type { Input, Output } from "../../contract/operations.js";
import { notFound } from "../../platform/errors.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { newestFirst, toPage } from "../../platform/store/paging.js";
import { given, row, sql } from "../../platform/store/sql.js";
import { isoTime } from "../../platform/time.js";

/** Writing on to dead addresses is how a domain comes to be taken for a spammer's. */

export async function suppress(
  { db, now }: WriteContext,
  accountId: number,
  email: string,
  reason: string,
): Promise<void> {
  await db.run(
    sql`INSERT INTO suppressions ${row({ account_id: accountId, email, reason, created_at: now })} ON CONFLICT DO NOTHING`,
  );
}

export function suppressionOf(
  { db }: Context,
  accountId: number,
  email: string,
): Promise<{ reason: string } | undefined> {
  return db.find(sql`SELECT reason FROM suppressions WHERE account_id = ${accountId} AND email = ${email}`);
}

export async function listSuppressions(
  { db }: Context,
  caller: Caller,
  page: Input<"listSuppressions">,
): Promise<Output<"listSuppressions">> {
  const suppressions = await db.all<{ seq: number; email: string; reason: string; created_at: number }>(
    sql`SELECT * FROM suppressions WHERE account_id = ${caller.account.id}
      ${given(page.address, (email) => sql`AND email = ${email}`)} ${newestFirst(sql`seq`, page)}`,
  );
  return toPage(suppressions, page, ({ email, reason, created_at }) => ({
    address: email,
    reason,
    created_at: isoTime(created_at),
  }));
}

export async function clearSuppression(
  { db }: WriteContext,
  caller: Caller,
  { address }: Input<"clearSuppression">,
): Promise<Output<"clearSuppression">> {
  const cleared = await db.change(
    sql`DELETE FROM suppressions WHERE account_id = ${caller.account.id} AND email = ${address}`,
  );
  if (!cleared) throw notFound(`suppression of ${address}`, "List the suppressions to see them.");
  return { deleted: true };
}
