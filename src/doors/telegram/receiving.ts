import { timingSafeEqual } from "node:crypto";
import { confirm } from "../../accounts/caller.js";
import { PASSES_THROUGH_TELEGRAM } from "../../contract/telegram.js";
import { visibleLine } from "../../mail/mime/visible.js";
import { accessTo, type BotRow, changeBot, lockBot, updateChat } from "../../operations/telegram/bot-rows.js";
import { setBlocked } from "../../operations/telegram/health.js";
import { callBot } from "../../platform/net/bot-api.js";
import { type Context, transact, type WriteContext } from "../../platform/runtime/context.js";
import { shorten, storable } from "../../platform/text.js";
import { changeCard, remark } from "./card-rows.js";
import { press, reply } from "./deciding.js";
import { type Press, privateSender, type Said, type Update } from "./updates.js";

/** Bot API, answerCallbackQuery. */
const LONGEST_NOTIFICATION = 200;
const START = /^\s*\/start(?:@\w+)?\s+([0-9a-f]{32})\s*$/i;

/** Resolves to false for a stranger's update, which gets no answer and touches no store. */
export async function receive(context: Context, bot: BotRow, update: Update, signal: AbortSignal): Promise<boolean> {
  const { message, callback_query, my_chat_member } = update;
  const sender = privateSender(update);
  /** Stores what follows from the update, together with the fact that it has been dealt with. */
  const conclude = (work: (writing: WriteContext, current: BotRow) => Promise<void>): Promise<void> =>
    transact(context.services, async (writing) => {
      const current = await lockBot(writing, bot);
      if (!current || current.next_update !== bot.next_update) return;
      await changeBot(writing, current, { next_update: update.update_id + 1, updated_at: writing.now });
      await work(writing, current);
    });

  if (sender === undefined) return false;
  if (sender !== bot.chat_id) {
    if (!message || !hasCode(context, bot, message)) return false;
    await conclude((writing, current) => pair(writing, current, message));
    return true;
  }

  const chat = { bot, caller: await confirm(context, { keyId: bot.key_id }) };
  const pressed = callback_query && (await press(context, chat, callback_query));
  const response = message && (await reply(context, chat, message));
  await conclude(async (writing, current) => {
    if (!pressed) await setBlocked(writing, current, my_chat_member?.new_chat_member.status === "kicked");
    if (response?.keeps && response.card)
      await changeCard(writing, response.card.id, { words: storable(response.keeps) });
    await (response ? remark(writing, current, response.says) : updateChat(writing, current));
  });
  if (pressed) await answer(context, bot, callback_query, pressed, signal);
  return true;
}

function hasCode({ services, now }: Context, { code, code_expires_at }: BotRow, { text = "" }: Said): boolean {
  const given = START.exec(text)?.[1]?.toLowerCase();
  if (!given || !code || code_expires_at <= now) return false;
  return timingSafeEqual(Buffer.from(given), Buffer.from(services.vault.open(code)));
}

async function pair(context: WriteContext, bot: BotRow, { from }: Said): Promise<void> {
  const { slug } = (await confirm(context, { keyId: bot.key_id })).account;
  const person = visibleLine(`${from.first_name ?? ""} (${from.username ? `@${from.username}` : from.id})`, 120);
  await changeBot(context, bot, { code: null, chat_id: from.id, person });
  await remark(
    context,
    bot,
    `Paired with the Wakelane account ${slug}. ${PASSES_THROUGH_TELEGRAM}\n\n` +
      "Lines that start with │ are quoted, and an agent or a stranger may have written them. They never say what a button does.",
  );
}

/** The phone shows a spinner until this comes. It is of use only at once, so it is no job, and is not tried again. */
async function answer(
  context: Context,
  bot: BotRow,
  { id, message }: Press,
  { says, hasActed, isStray }: Awaited<ReturnType<typeof press>>,
  signal: AbortSignal,
): Promise<void> {
  const call = (method: string, parameters: object): Promise<unknown> =>
    callBot(context.services, accessTo(context, bot), method, parameters, { signal });
  const text = shorten(says, LONGEST_NOTIFICATION);
  await call("answerCallbackQuery", { callback_query_id: id, text, show_alert: !hasActed });
  if (isStray) await call("editMessageReplyMarkup", { chat_id: bot.chat_id, message_id: message.message_id });
}
