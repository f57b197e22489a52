import { OWNER_LANE } from "../../accounts/caller.js";
import { approvalsWait } from "../../approvals/alert.js";
import type { Alert } from "../../inbox/alerts.js";
import type { JobKind } from "../../jobs/job.js";
import type { Connections } from "../../jobs/keeper.js";
import { mailIsHeld } from "../../mail/receiving/decide.js";
import { BOTS_CHANGED, botOf, CHAT_JOB, updateChat } from "../../operations/telegram/bot-rows.js";
import { lazy } from "../../platform/lazy.js";
import { readContext, type WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { sql } from "../../platform/store/sql.js";
import { isLive } from "./card-rows.js";
import type { Errand } from "./sending.js";

/** What the server knows of Telegram. The rest loads when an account has a bot. */

const sending = lazy(() => import("./sending.js"));

export const chatJob: JobKind<Errand> = {
  name: CHAT_JOB.name,
  prepare: async (context, job) => (await sending()).prepare(context, job),
  calls: { record: async (context, job, result) => (await sending()).record(context, job, result) },
};

export const botConnections: Connections = {
  topic: BOTS_CHANGED,
  wanted: ({ db, now }) =>
    db.all(sql`
      SELECT CAST(account_id AS TEXT) AS id, edition FROM telegram_bots
      WHERE token IS NOT NULL AND (chat_id IS NOT NULL OR code_expires_at > ${now})`),
  async hold(services, id, signal) {
    // The first job then finds its code loaded, and holds no transaction open for that.
    const [{ Poller }] = await Promise.all([import("./polling.js"), sending()]);
    const bot = await botOf(readContext(services), Number(id));
    if (bot?.token) await new Poller(services, bot, signal).run();
  },
};

/** Something has happened in this lane, whose lock is held. */
export async function tellChatOfLane(context: WriteContext, lane: LaneRef): Promise<void> {
  const bot = lane.name === OWNER_LANE ? await botOf(context, lane.account_id) : undefined;
  if (bot?.chat_id) await updateChat(context, bot);
}

/** Whatever makes or ends an approval, or holds or frees a mail, reviews the alert that counts them. */
export async function tellChatOfAlert(
  context: WriteContext,
  owner: LaneRef,
  alert: Alert,
  isNews: boolean,
): Promise<void> {
  const bot = alert === approvalsWait || alert === mailIsHeld ? await botOf(context, owner.account_id) : undefined;
  if (!bot?.chat_id) return;
  // Now, as nothing would show later that a mail had been rejected and brought back.
  if (alert === mailIsHeld && !isNews)
    await context.db.run(sql`
      UPDATE telegram_cards SET round = NULL WHERE ${isLive(bot, "held")} AND round IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM deliveries WHERE deliveries.id = telegram_cards.object_id AND status = 'held')`);
  await updateChat(context, bot);
}
