import type { DeliveryStatus } from "../api/deliveries.js";
import type { Context, WriteContext } from "../core/context.js";
import { raiseNotice } from "../inbox/notices.js";
import { row, sql } from "../store/sql.js";

/** Two quotas for each account, so that strangers' mail cannot crowd out that of known senders. */
export type Quota = "held" | "kept";

export function quotaFor({ direction, status }: { direction: string; status: DeliveryStatus }): Quota {
  return direction === "inbound" && status !== "delivered" ? "held" : "kept";
}

export async function hasRoom(
  { db, services }: Context,
  accountId: number,
  quota: Quota,
  bytes: number,
): Promise<boolean> {
  const used = await db.find<{ bytes: number }>(
    sql`SELECT bytes FROM mail_usage WHERE account_id = ${accountId} AND quota = ${quota}`,
  );
  return (used?.bytes ?? 0) + bytes <= services.settings.mailQuotas[quota];
}

/** Run last, so that the account's mail does not queue for this row. Mails that race may overshoot a quota a little. */
export function charge({ db }: WriteContext, accountId: number, quota: Quota, bytes: number): void {
  db.runLast(sql`
    INSERT INTO mail_usage ${row({ account_id: accountId, quota, bytes })}
    ON CONFLICT (account_id, quota) DO UPDATE SET bytes = mail_usage.bytes + excluded.bytes`);
}

export function noticeFullQuota(context: WriteContext, accountId: number, quota: Quota): Promise<void> {
  const [what, status] = quota === "held" ? ["Held and rejected mail", "held"] : ["Mail", "delivered"];
  return raiseNotice(context, accountId, {
    cause: `mail-quota:${quota}`,
    summary: `${what} has filled its quota, and more is being turned away`,
    body:
      "Senders are told to try again later, which their servers do for a few days. " +
      `Make room with \`wakelane mail delete --status ${status} --before DATE\`.`,
  });
}
