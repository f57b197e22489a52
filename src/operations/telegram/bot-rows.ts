import { cancelJobs, enqueue, laneJob } from "../../jobs/outbox.js";
import type { BotAccess } from "../../platform/net/bot-api.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { assignments, sql } from "../../platform/store/sql.js";
import type { Flag } from "../../platform/store/store.js";

/** Signalled when a bot is to be polled, or no longer. */
export const BOTS_CHANGED = "telegram";
/** The job, one for each account, that brings the chat up to date. */
export const CHAT_JOB = { name: "telegram" };

/** An account's bot. It changes only under the lock of the owner's lane. */
export interface BotRow {
  account_id: number;
  lane_id: number;
  edition: number;
  api_url: string;
  token: string | null;
  username: string;
  key_id: string;
  sign_in_id: string | null;
  parent_key_id: string | null;
  code: string | null;
  code_expires_at: number;
  /** A private chat has the id of its person. */
  chat_id: number | null;
  person: string | null;
  next_update: number | null;
  updated_at: number;
  called_at: number;
  rests_until: number;
  is_blocked: Flag;
  polling_error: string | null;
  polling_failed_at: number | null;
  sending_error: string | null;
  sending_failed_at: number | null;
}

export function botOf({ db }: Context, accountId: number): Promise<BotRow | undefined> {
  return db.find(sql`SELECT * FROM telegram_bots WHERE account_id = ${accountId}`);
}

/** The bot as it is now, unless it has been set up anew or has stopped since it was read. */
export async function lockBot(context: WriteContext, read: BotRow): Promise<BotRow | undefined> {
  await context.db.lock("lane", read.lane_id);
  const bot = await botOf(context, read.account_id);
  return bot?.edition === read.edition && bot.token !== null ? bot : undefined;
}

export function changeBot({ db }: WriteContext, { account_id }: BotRow, changes: Partial<BotRow>): Promise<void> {
  return db.run(sql`UPDATE telegram_bots SET ${assignments(changes)} WHERE account_id = ${account_id}`);
}

export function accessTo({ services }: Context, { api_url, token }: BotRow): BotAccess {
  return { apiUrl: api_url, token: services.vault.open(token as string) };
}

export function ownerOf({ lane_id, account_id }: BotRow): LaneRef {
  return { id: lane_id, account_id, name: "owner" };
}

export function updateChat(context: WriteContext, bot: BotRow): Promise<void> {
  return enqueue(context, laneJob(CHAT_JOB, ownerOf(bot), bot.account_id, null), context.now);
}

/** Without the key and the cards, no button that was ever sent does anything. */
export async function endPairing(context: WriteContext, bot: BotRow): Promise<void> {
  await context.db.run(sql`DELETE FROM keys WHERE id = ${bot.key_id}`);
  await context.db.run(sql`DELETE FROM telegram_cards WHERE account_id = ${bot.account_id}`);
  await cancelJobs(context, laneJob(CHAT_JOB, ownerOf(bot), bot.account_id, null).queue);
  context.db.signal(BOTS_CHANGED);
}
