import type { Alert } from "../../inbox/alerts.js";
import { review } from "../../inbox/alerts.js";
import { timeInWords } from "../../inbox/wording.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { among, assignments, given, row, sql } from "../../platform/store/sql.js";
import { counted } from "../../platform/text.js";
import { HOUR, MINUTE } from "../../platform/time.js";

/** Mail that could not be taken in. It stays in its folder and holds up no other, and is tried again for as long as it is there. */

const CAUSES = {
  too_large: "over the limit of 25 MiB. Read such mail in your own mail program, and move it out of the folder",
  no_room: "turned away by a quota or a limit on held mail. It comes in once there is room",
  unreadable: "not handed over by the server, or not stored for a fault of ours. It is tried again every hour",
  dns_failed: "held because DNS failed",
};

export type Cause = keyof typeof CAUSES;

export interface Leftover {
  uid: number;
  cause: Cause;
  arrived_at: number;
  tries: number;
}

const TRIED_AT_A_TIME = 100;
/** A condition. Held mail has an alert of its own, and a mail that was deleted just as we fetched it needs none. */
const IS_WORTH_TELLING = sql`(cause IN ('too_large', 'no_room') OR (cause = 'unreadable' AND tries > 1))`;

export async function leaveBehind(context: WriteContext, mailboxId: string, leftover: Leftover): Promise<void> {
  const retry_at = context.now + Math.min(MINUTE * 4 ** (leftover.tries - 1), HOUR);
  const { cause, tries } = leftover;
  await context.db.run(sql`
    INSERT INTO mailbox_leftovers ${row({ mailbox_id: mailboxId, ...leftover, retry_at })}
    ON CONFLICT (mailbox_id, uid) DO UPDATE SET ${assignments({ cause, tries, retry_at })}`);
  await reviewLeftovers(
    context,
    mailboxId,
    cause === "unreadable" ? tries === 2 : tries === 1 && cause !== "dns_failed",
  );
}

export function leftoversDue({ db, now }: Context, mailboxId: string): Promise<Leftover[]> {
  // The second condition finds those whose time was set by a clock that has since been put back.
  return db.all(sql`
    SELECT uid, cause, arrived_at, tries FROM mailbox_leftovers
    WHERE mailbox_id = ${mailboxId} AND (retry_at <= ${now} OR retry_at > ${now + HOUR}) ORDER BY uid LIMIT ${TRIED_AT_A_TIME}`);
}

/** Resolves to false if another reader has tried it since it was read. */
export async function claimLeftover(
  { db }: WriteContext,
  mailboxId: string,
  { uid, tries }: Pick<Leftover, "uid" | "tries">,
): Promise<boolean> {
  const changed = await db.change(sql`
    UPDATE mailbox_leftovers SET tries = tries + 1 WHERE mailbox_id = ${mailboxId} AND uid = ${uid} AND tries = ${tries}`);
  return changed > 0;
}

export async function hurryLeftovers({ db, now }: WriteContext, mailboxId: string): Promise<void> {
  await db.run(sql`UPDATE mailbox_leftovers SET retry_at = ${now} WHERE mailbox_id = ${mailboxId}`);
}

/** All of them, unless `uids` are given. */
export async function forgetLeftovers(context: WriteContext, mailboxId: string, uids?: number[]): Promise<void> {
  const forgotten = await context.db.change(
    sql`DELETE FROM mailbox_leftovers WHERE mailbox_id = ${mailboxId} ${given(uids, (some) => sql`AND uid ${among(some)}`)}`,
  );
  if (forgotten > 0) await reviewLeftovers(context, mailboxId, false);
}

export function countLeftBehind({ db }: Context, mailboxId: string): Promise<number> {
  return db.count(sql`FROM mailbox_leftovers WHERE mailbox_id = ${mailboxId} AND ${IS_WORTH_TELLING}`);
}

async function reviewLeftovers(context: WriteContext, mailboxId: string, isNews: boolean): Promise<void> {
  const mailbox = await context.db.find<{ account_id: number }>(
    sql`SELECT account_id FROM mailboxes WHERE id = ${mailboxId}`,
  );
  if (mailbox) review(context, mailIsLeftBehind, mailbox.account_id, mailboxId, { isNews });
}

/** It names the mail by its time, because the sender and the subject are a stranger's words. */
export const mailIsLeftBehind: Alert = {
  name: "mail-left-behind",
  async check({ db }, _accountId, mailboxId) {
    const groups = await db.all<{ cause: Cause; count: number; latest: number }>(sql`
      SELECT cause, count(*) AS count, max(arrived_at) AS latest FROM mailbox_leftovers
      WHERE mailbox_id = ${mailboxId} AND ${IS_WORTH_TELLING} GROUP BY cause ORDER BY cause`);
    if (groups.length === 0) return undefined;
    const { local } = await db.one<{ local: string }>(
      sql`SELECT local FROM mailboxes JOIN addresses ON addresses.id = address_id WHERE mailboxes.id = ${mailboxId}`,
    );
    const lines = groups.map(
      ({ cause, count, latest }) =>
        `- ${counted(count, "mail")}, the latest from ${timeInWords(latest)}: ${CAUSES[cause]}.`,
    );
    return {
      summary: `Some mail in ${local} could not be taken in`,
      gist: "Some mail in a mailbox could not be taken in",
      body: ["It is still in the mailbox, and other mail arrives as usual.", "", ...lines].join("\n"),
      link: "/mailboxes",
    };
  },
};
