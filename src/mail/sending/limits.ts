import { accountById, planOf, setSendingPaused } from "../../accounts/accounts.js";
import type { Caller } from "../../accounts/caller.js";
import { setPaused } from "../../accounts/keys.js";
import type { Alert } from "../../inbox/alerts.js";
import { review } from "../../inbox/alerts.js";
import { timeInWords } from "../../inbox/wording.js";
import { conflict } from "../../platform/errors.js";
import type { WriteContext } from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";
import { DAY, HOUR, MINUTE } from "../../platform/time.js";

/** The two pauses that come by themselves. Both count in the store, and start afresh when the owner resumes. */

const SENDS_AN_HOUR = 200;
const FEWEST_BOUNCES_TO_PAUSE = 10;
const HIGHEST_BOUNCE_RATE = 0.1;

/** The send that goes past the rate is kept, and waits with the rest for the owner. */
export async function countSend(context: WriteContext, caller: Caller): Promise<void> {
  const { db, now } = context;
  if (caller.isOwner || !planOf(context, caller.account).rate_limits) return;
  await db.lock("keys", caller.account.id);
  // An hour that has yet to begin is from before the clock was set back.
  const hourIsOver = sql`sends_since NOT BETWEEN ${now - HOUR + 1} AND ${now + MINUTE}`;
  const { sends } = await db.one<{ sends: number }>(sql`
    UPDATE keys SET sends = CASE WHEN ${hourIsOver} THEN 1 ELSE sends + 1 END, sends_since = CASE WHEN ${hourIsOver} THEN ${now} ELSE sends_since END
    WHERE id = ${caller.keyId} RETURNING sends`);
  if (sends <= SENDS_AN_HOUR) return;

  await setPaused(context, caller.lane, caller.keyId, true);
  review(context, keySentTooMuch, caller.account.id, caller.keyId);
}

/** A later mail counts against its key when it is written. This keeps days of such mail from leaving in one burst. */
export async function requireRoomAt(
  context: WriteContext,
  caller: Caller,
  addressId: string,
  at: number,
): Promise<void> {
  if (caller.isOwner || !planOf(context, caller.account).rate_limits) return;
  const hour = at - (at % HOUR);
  const inThatHour = sql`FROM later WHERE address_id = ${addressId} AND kind = 'mail' AND at >= ${hour} AND at < ${hour + HOUR}`;
  if ((await context.db.countUpTo(SENDS_AN_HOUR, inThatHour)) === SENDS_AN_HOUR)
    throw conflict(
      "limit_reached",
      `This address has ${SENDS_AN_HOUR} mails set for the hour from ${timeInWords(hour)}. Choose another hour.`,
    );
}

export const keySentTooMuch: Alert = {
  name: "key-paused",
  async check({ db }, _accountId, keyId) {
    const key = await db.find<{ lane: string }>(
      sql`SELECT lanes.name AS lane FROM keys JOIN lanes ON lanes.id = lane_id WHERE keys.id = ${keyId} AND paused = 1 AND revoked_at IS NULL`,
    );
    return (
      key && {
        summary: `A key of the lane "${key.lane}" is paused: it sent more than ${SENDS_AN_HOUR} mails in an hour`,
        body: "Its queued mail waits. Look at what it sent. Then resume the key to let that go, or revoke it to drop it.",
        link: `/lanes/${key.lane}`,
        commands: ["mail list", `lane resume-key ${keyId}`],
      }
    );
  },
};

export async function checkBounceRate(context: WriteContext, accountId: number): Promise<void> {
  const account = await accountById(context, accountId);
  if (account.sending_paused || !planOf(context, account).rate_limits) return;
  // By address, so that one correspondent cannot pause the account by bouncing every answer.
  const { sent, dead } = await context.db.one<{ sent: number; dead: number }>(sql`
    SELECT count(DISTINCT email) AS sent, count(DISTINCT CASE WHEN dead = 1 THEN email END) AS dead FROM send_recipients
    WHERE account_id = ${accountId} AND at >= ${Math.max(context.now - DAY, account.sending_resumed_at)} AND status <> 'queued'`);
  if (dead < FEWEST_BOUNCES_TO_PAUSE || dead / sent <= HIGHEST_BOUNCE_RATE) return;

  await setSendingPaused(context, account, true);
  review(context, tooManyBounced, accountId);
}

export const tooManyBounced: Alert = {
  name: "sending-paused",
  async check(context, accountId) {
    if (!(await accountById(context, accountId)).sending_paused) return undefined;
    return {
      summary: `Sending is paused: ${FEWEST_BOUNCES_TO_PAUSE} or more recipients bounced for good within a day`,
      body: "Queued mail waits, and mail still arrives. Look at the suppressed addresses, and then resume sending.",
      link: "/account",
      commands: ["mail suppressions", "mail resume"],
    };
  },
};
