import { randomInt } from "node:crypto";
import { z } from "zod";
import { type Caller, keyBehind } from "../../accounts/caller.js";
import type { Input, Output } from "../../contract/operations.js";
import { PASSES_THROUGH_TELEGRAM, TELEGRAM_API, type Telegram } from "../../contract/telegram.js";
import { review } from "../../inbox/alerts.js";
import { invalid, Refusal } from "../../platform/errors.js";
import { newId, randomHex } from "../../platform/ids.js";
import type { BotAccess } from "../../platform/net/bot-api.js";
import type { Commit, Context, WriteContext } from "../../platform/runtime/context.js";
import { row, sql } from "../../platform/store/sql.js";
import { isoTime, MINUTE } from "../../platform/time.js";
import { accessTo, BOTS_CHANGED, botOf, endPairing } from "./bot-rows.js";
import { healthOf, telegramIsDown } from "./health.js";

const CODE_LASTS = 15 * MINUTE;
const SETUPS = { what: "Telegram setups", count: 20, perMs: MINUTE };

const me = z.object({ username: z.string().regex(/^\w{1,64}$/) });
const webhook = z.object({ url: z.string().min(1) });

export async function getTelegram(context: Context, { account }: Caller): Promise<Telegram> {
  const bot = await botOf(context, account.id);
  const pairing = bot?.code && bot.code_expires_at > context.now ? bot : undefined;
  const code = pairing ? context.services.vault.open(pairing.code as string) : null;
  return {
    paired: typeof bot?.chat_id === "number",
    pairing_code: code,
    pairing_url: pairing ? `https://t.me/${pairing.username}?start=${code}` : null,
    pairing_expires_at: pairing ? isoTime(pairing.code_expires_at) : null,
    ...(bot ? healthOf(bot, context.now) : { status: "off", error: null }),
    bot: bot?.username ?? null,
    person: bot?.person ?? null,
    api_url: bot?.api_url ?? null,
    notice: PASSES_THROUGH_TELEGRAM,
  };
}

export async function setTelegram(
  context: Context,
  caller: Caller,
  input: Input<"setTelegram">,
  commit: Commit<Telegram>,
): Promise<Telegram> {
  const { vault, rates } = context.services;
  rates.spend(SETUPS, caller.account.id);
  const access = await chosenBot(context, caller, input);
  const username = await tryOut(context, access);
  return commit(async (writing) => {
    await forgetBot(writing, caller);
    const { db } = writing;
    const isThisBot = sql`api_url = ${access.apiUrl} AND username = ${username} AND token IS NOT NULL`;
    if (await db.find(sql`SELECT 1 FROM telegram_bots WHERE ${isThisBot}`))
      throw refused("Another account here uses this bot, and a bot has one reader. Make another with @BotFather.");
    const bot = {
      account_id: caller.account.id,
      lane_id: caller.lane.id,
      edition: randomInt(2 ** 47),
      api_url: access.apiUrl,
      token: vault.seal(access.token),
      username,
      key_id: await issueChatKey(writing, caller),
      parent_key_id: keyBehind(caller),
      sign_in_id: sql`(SELECT id FROM keys WHERE id = ${caller.keyId} AND kind = 'sign_in')`,
      code: vault.seal(randomHex(32)),
      code_expires_at: writing.now + CODE_LASTS,
    };
    await db.run(sql`INSERT INTO telegram_bots ${row(bot)}`);
    db.signal(BOTS_CHANGED);
    return getTelegram(writing, caller);
  });
}

export async function deleteTelegram(context: WriteContext, caller: Caller): Promise<Output<"deleteTelegram">> {
  await forgetBot(context, caller);
  return { ...(await getTelegram(context, caller)), deleted: true };
}

async function forgetBot(context: WriteContext, { account, lane }: Caller): Promise<void> {
  // Waits for a press that is under way, so that none commits after this.
  await context.db.lock("callers", lane.id);
  await context.db.lock("lane", lane.id);
  const bot = await botOf(context, account.id);
  if (!bot) return;
  await endPairing(context, bot);
  await context.db.run(sql`DELETE FROM telegram_bots WHERE account_id = ${account.id}`);
  review(context, telegramIsDown, account.id);
}

async function chosenBot(context: Context, caller: Caller, input: Input<"setTelegram">): Promise<BotAccess> {
  if (input.token)
    return { token: input.token, apiUrl: new URL(input.api_url ?? TELEGRAM_API).href.replace(/\/+$/, "") };
  if (input.api_url) throw invalid("token is required with api_url, as a saved token goes to no other server.");
  const saved = await botOf(context, caller.account.id);
  if (!saved?.token) throw invalid("token is required. Make a bot with @BotFather in Telegram, which gives you one.");
  return accessTo(context, saved);
}

/** Resolves to the bot's user name. */
async function tryOut({ services }: Context, access: BotAccess): Promise<string> {
  await services.guard.check(new URL(access.apiUrl));
  const { callBot } = await import("../../platform/net/bot-api.js");
  const { error, result } = await callBot(services, access, "getMe", {});
  const { data } = me.safeParse(result);
  if (!data) throw refused(error ?? "The answer did not come from Telegram's Bot API.");
  // A bot with a webhook cannot be polled, and to delete the webhook would break whatever set it.
  if (webhook.safeParse((await callBot(services, access, "getWebhookInfo", {})).result).success)
    throw refused("This bot has a webhook, so another program uses it. Make another with @BotFather.");
  return data.username;
}

/** The paired person is a caller like any other. This key has no secret, and like a sign-in it is not listed. */
async function issueChatKey({ db, now }: WriteContext, { account, lane }: Caller): Promise<string> {
  const id = newId("key");
  const key = { id, kind: "telegram", account_id: account.id, lane_id: lane.id, hash: id, created_at: now };
  await db.run(sql`INSERT INTO keys ${row({ ...key, expires_at: Number.MAX_SAFE_INTEGER })}`);
  return id;
}

function refused(cause: string): Refusal {
  return new Refusal(422, "telegram_refused", `${cause} Nothing was saved.`);
}
