import { accountById } from "../../accounts/accounts.js";
import type { DeliveryStatus } from "../../contract/deliveries.js";
import type { Alert } from "../../inbox/alerts.js";
import type { Context } from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";
import type { Flag } from "../../platform/store/store.js";
import { counted } from "../../platform/text.js";
import { isMailbox } from "../addresses/address-rows.js";

/** What the owner is told about mail that does not go out. */

/** Starts the reason of a recipient whose retries ran out. */
export const RETRIES_RAN_OUT = "Given up after";

export const relayRefuses: Alert = {
  name: "relay-refuses",
  async check(context, accountId) {
    // A mailbox that needs a login has an alert of its own.
    const newest = await context.db.find<{ reason: string; local: string }>(sql`
      SELECT reason, (SELECT local FROM addresses WHERE id = deliveries.address_id) AS local FROM deliveries JOIN send_recipients ON delivery_id = deliveries.id
      WHERE deliveries.account_id = ${accountId} AND deliveries.status = 'queued' AND send_recipients.status = 'queued' AND refusals > 0
        AND NOT EXISTS (SELECT 1 FROM mailboxes WHERE address_id = deliveries.address_id AND mailboxes.status = 'needs_login')
      ORDER BY deliveries.seq DESC LIMIT 1`);
    if (!newest) return undefined;
    return {
      summary: `${isMailbox(newest) ? `The provider of ${newest.local} refuses to send for it` : "The relay refuses to send for this server"}, so mail waits`,
      body:
        `${newest.reason.replace(/^Delayed: /, "")}\n\nThat is about the account or the sender there, and not about a recipient. ` +
        "The mail stays queued and is tried at least every half hour, so it goes once the cause is mended or a limit has passed. Deleting one calls it back.",
      gist: "Mail waits, as its relay or provider refuses to send it",
      link: "/mail?status=queued",
      commands: ["mail list --status queued", "mail delete ID"],
    };
  },
};

/** The sends that still wait after the relay refused our account. */
export async function refusedSends({ db }: Context, accountId: number, most: number): Promise<string[]> {
  const sends = await db.all<{ id: string }>(sql`
    SELECT id FROM deliveries WHERE account_id = ${accountId} AND status = 'queued' AND EXISTS (
      SELECT 1 FROM send_recipients WHERE delivery_id = deliveries.id AND send_recipients.status = 'queued' AND refusals > 0)
    ORDER BY seq LIMIT ${most}`);
  return sends.map(({ id }) => id);
}

/** The relay is failing for as long as it has taken nothing since a mail was given up. The lane deals with that mail itself. */
export const sendsAreFailing: Alert = {
  name: "sends-failing",
  async check({ db }, accountId) {
    const latest = await db.find<{ accepted: Flag }>(sql`
      SELECT accepted FROM send_recipients
      WHERE account_id = ${accountId} AND (accepted = 1 OR (status = 'failed' AND reason LIKE ${`${RETRIES_RAN_OUT}%`}))
      ORDER BY at DESC, seq DESC LIMIT 1`);
    if (latest?.accepted !== 0) return undefined;
    return {
      summary: "Mail could not be sent, and its retries have run out",
      body: "Each failed mail's log says why. Its sender has been told, and can send again. This note closes when a mail next goes out.",
      link: "/mail?status=failed",
      commands: ["mail list --status failed", "mail log ID"],
    };
  },
};

/** Until the owner has resumed sending, and decided each send that awaited approval in the backup. */
export const restoredMailWaits: Alert = {
  name: "restored-mail",
  async check(context, accountId) {
    const { restored_at, sending_paused } = await accountById(context, accountId);
    if (restored_at === null) return undefined;
    const fromBackup = (status: DeliveryStatus): Promise<number> =>
      context.db.count(
        sql`FROM deliveries WHERE account_id = ${accountId} AND status = ${status} AND created_at <= ${restored_at}`,
      );
    const [queued, undecided] = [await fromBackup("queued"), await fromBackup("awaiting_approval")];
    const advice = [
      sending_paused === 1 &&
        `Sending is paused. The backup has ${counted(queued, "mail")} queued, which may have gone out since or been called back. ` +
          "Delete the queued mail that must not go, and then resume sending.",
      undecided > 0 &&
        `The backup has ${counted(undecided, "mail")} awaiting approval, which you may have decided since. ` +
          "Reject any that has gone out already.",
    ].filter(Boolean);
    if (advice.length === 0) return undefined;
    return {
      summary: "This server was restored from a backup, and its unsent mail waits for you",
      body: advice.join("\n\n"),
      link: sending_paused ? "/mail?status=queued" : "/approvals",
      commands: [
        ...(sending_paused ? ["mail list --status queued", "mail delete ID…", "mail resume"] : []),
        ...(undecided > 0 ? ["approvals"] : []),
      ],
    };
  },
};
