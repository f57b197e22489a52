import type { Alert } from "../../inbox/alerts.js";
import { REMINDED_EVERY, review } from "../../inbox/alerts.js";
import { timeInWords } from "../../inbox/wording.js";
import type { WriteContext } from "../../platform/runtime/context.js";
import { type Sql, sql } from "../../platform/store/sql.js";
import { MINUTE } from "../../platform/time.js";
import { MAILBOXES_CHANGED, type MailboxRow, mailboxById } from "./mailbox-rows.js";
import { GENERAL_ADVICE, providerOf } from "./providers.js";
import type { MailboxTrouble } from "./trouble.js";

/** A shorter outage is a laptop changing networks, and no reason to disturb anyone. */
const LONG_OUTAGE = 15 * MINUTE;

type Edition = Pick<MailboxRow, "id" | "account_id" | "edition">;

/** An expression: when the present trouble began. */
function failingSince(status: MailboxRow["status"], now: number): Sql {
  return sql`CASE WHEN status = ${status} AND failing_since < ${now} THEN failing_since ELSE ${now} END`;
}

/** With `sentError`, mail comes in, but the person's own answers are not seen. */
export async function recordWorking(
  context: WriteContext,
  { id, account_id, edition }: Edition,
  sentError: string | null,
): Promise<void> {
  await context.db.run(sql`
    UPDATE mailboxes SET status = 'connected', error = ${sentError}, checked_at = ${context.now},
      failing_since = ${sentError === null ? null : failingSince("connected", context.now)}
    WHERE id = ${id} AND edition = ${edition} AND status <> 'needs_login'`);
  review(context, mailboxIsDown, account_id, id);
}

/** What an earlier edition ran into says nothing of the present one. */
export async function recordTrouble(
  context: WriteContext,
  { id, account_id, edition }: Edition,
  { kind, message }: MailboxTrouble,
): Promise<void> {
  const { db, now } = context;
  const status = kind === "login" ? "needs_login" : "retrying";
  await db.run(sql`
    UPDATE mailboxes SET status = ${status}, error = ${message}, checked_at = ${now},
      failing_since = ${failingSince(status, now)}
    WHERE id = ${id} AND edition = ${edition} AND status <> 'needs_login'`);
  if (kind === "login") db.signal(MAILBOXES_CHANGED);
  review(context, mailboxIsDown, account_id, id);
}

export const mailboxIsDown: Alert = {
  name: "mailbox-down",
  paceMs: REMINDED_EVERY,
  async check(context, _accountId, id) {
    const mailbox = await mailboxById(context, id);
    if (!mailbox?.failing_since) return undefined;
    const { address, error, failing_since } = mailbox;
    if (mailbox.status === "needs_login") {
      return {
        summary: `The mailbox ${address} needs a new login`,
        body:
          `${error}\n\n${providerOf(mailbox)?.advice ?? GENERAL_ADVICE}\n\nNo mail comes in or goes out until you give it one, ` +
          "and none is lost meanwhile. If the login is still good, have it tried again.",
        gist: "A mailbox needs a new login",
        commands: [`mailbox login ${address}`, `mailbox retry ${address}`],
        link: "/mailboxes",
      };
    }
    if (failing_since > context.now - LONG_OUTAGE) return undefined;
    if (mailbox.status === "connected") {
      return {
        summary: `What you send from ${address} yourself is not seen`,
        gist: "The Sent folder of a mailbox cannot be read",
        body: `${error}\n\nMail comes in as usual, but the agent may answer what you have answered already. It is tried every minute.`,
        link: "/mailboxes",
      };
    }
    return {
      summary: `The mailbox ${address} cannot be read`,
      gist: "A mailbox cannot be read",
      body: `That began at ${timeInWords(failing_since)}. The last try ended so: ${error}\n\nIt is tried every minute, and its mail comes in once it is back.`,
      link: "/mailboxes",
    };
  },
};
