import { OWNER_LANE } from "../../accounts/caller.js";
import type { Telegram } from "../../contract/telegram.js";
import { type Alert, REMINDED_EVERY, review } from "../../inbox/alerts.js";
import type { CallResult } from "../../platform/net/call-result.js";
import type { WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { MINUTE, SECOND } from "../../platform/time.js";
import { type BotRow, botOf, changeBot, endPairing } from "./bot-rows.js";

/** A shorter outage is a laptop changing networks, and no reason to disturb anyone. */
const LONG_OUTAGE = 15 * MINUTE;
const BLOCKED = "The bot is blocked in Telegram. Open its chat and unblock it.";

/** Either can fail while the other works, so neither's success may hide the other's trouble. */
type Direction = "polling" | "sending";

export function healthOf(bot: BotRow, now: number): Pick<Telegram, "status" | "error"> {
  const error = bot.polling_error ?? bot.sending_error;
  if (bot.token === null) return { status: "needs_token", error };
  if (bot.chat_id === null)
    return bot.code_expires_at > now ? { status: "pairing", error } : { status: "code_expired", error: null };
  if (bot.is_blocked) return { status: "blocked", error: BLOCKED };
  return { status: error === null ? "connected" : "retrying", error };
}

/** Resolves to how long to wait before the next call. The wait grows with the outage. */
export async function recordCall(
  context: WriteContext,
  bot: BotRow,
  direction: Direction,
  { status, error, waitMs = 0 }: CallResult,
): Promise<number> {
  const { now } = context;
  // To be told to wait that long is a long outage already, and no later call would come in time to find that out.
  const latest = waitMs >= LONG_OUTAGE ? now - LONG_OUTAGE : now;
  const failedAt = error === null ? null : Math.min(bot[`${direction}_failed_at`] ?? latest, latest);
  if (status === 401) await stop(context, bot, error as string);
  else if (error !== null || bot[`${direction}_error`] !== null) {
    await changeBot(context, bot, { [`${direction}_error`]: error, [`${direction}_failed_at`]: failedAt });
    review(context, telegramIsDown, bot.account_id);
  }
  return Math.max(waitMs, Math.min(Math.max(now - (failedAt ?? now), SECOND), MINUTE));
}

export async function setBlocked(context: WriteContext, bot: BotRow, isBlocked: boolean): Promise<void> {
  if (isBlocked === (bot.is_blocked === 1)) return;
  const afresh = { sending_error: null, sending_failed_at: null, rests_until: 0 };
  await changeBot(context, bot, { is_blocked: isBlocked ? 1 : 0, ...afresh });
  review(context, telegramIsDown, bot.account_id);
}

/** Whoever had the key may have paired a phone of their own, so the pairing ends with it, as a sign-in does. */
export async function stopBotOfKey(context: WriteContext, lane: LaneRef, keyId: string): Promise<void> {
  if (lane.name !== OWNER_LANE) return;
  await context.db.lock("lane", lane.id);
  const bot = await botOf(context, lane.account_id);
  if (bot?.parent_key_id === keyId)
    await stop(context, bot, "The owner key that set up the bot was revoked or paused, and the pairing ended with it.");
}

/** So may whoever knew the old password. `keyId` is who replaced it, whose own pairing stands. */
export async function stopBotOfSignIn(context: WriteContext, owner: LaneRef, keyId: string): Promise<void> {
  await context.db.lock("lane", owner.id);
  const bot = await botOf(context, owner.account_id);
  if (bot?.token && bot.sign_in_id !== null && bot.sign_in_id !== keyId)
    await stop(
      context,
      bot,
      "The bot was set up in another browser, and the pairing ended when the password was changed.",
    );
}

async function stop(context: WriteContext, bot: BotRow, cause: string): Promise<void> {
  await endPairing(context, bot);
  await changeBot(context, bot, { token: null, code: null, chat_id: null, person: null, polling_error: cause });
  review(context, telegramIsDown, bot.account_id);
}

export const telegramIsDown: Alert = {
  name: "telegram-down",
  paceMs: REMINDED_EVERY,
  async check(context, accountId) {
    const bot = await botOf(context, accountId);
    if (!bot) return undefined;
    const { status, error } = healthOf(bot, context.now);
    const notice = (summary: string, advice: string) => ({ summary, body: `${error}\n\n${advice}`, link: "/account" });
    if (status === "needs_token")
      return {
        ...notice(
          "Telegram needs to be set up again",
          "Nothing reaches your phone until you give the bot's token and pair again. All that waits will then arrive.",
        ),
        commands: ["telegram pair", "telegram remove"],
      };
    if (status === "blocked") return notice("Your Telegram bot is blocked", "All that waits will then arrive.");
    const since = Math.min(bot.polling_failed_at ?? context.now, bot.sending_failed_at ?? context.now);
    if (status !== "retrying" || since > context.now - LONG_OUTAGE) return undefined;
    return notice("Telegram keeps failing", "We keep trying, and nothing is lost. Meanwhile, decide in the console.");
  },
};
