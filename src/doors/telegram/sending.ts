import { z } from "zod";
import { confirm } from "../../accounts/caller.js";
import type { Job, Step } from "../../jobs/job.js";
import { accessTo, botOf, changeBot } from "../../operations/telegram/bot-rows.js";
import { recordCall, setBlocked } from "../../operations/telegram/health.js";
import { type BotAnswer, callBot } from "../../platform/net/bot-api.js";
import type { WriteContext } from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";
import { DAY, SECOND } from "../../platform/time.js";
import { addCard, type CardRow, changeCard, findCard, isLive } from "./card-rows.js";
import { isOver, liveCards, type Standing, standingOf, TOPICS, type TopicName } from "./cards.js";
import { layOut } from "./message.js";
import { type Chat, type Face, inConsole } from "./topic.js";

/**
 * Each step compares the chat with what waits, and makes the one call that matters most. There is no queue of messages to
 * fall behind, so nothing is sent that has been decided meanwhile, and an approval passes any backlog.
 */

/** For what no event tells of, such as a question that was closed in the console. */
const LOOKS_EVERY = 10 * SECOND;
const ENDED_KEPT_FOR = 7 * DAY;
const NAMES = Object.keys(TOPICS) as TopicName[];

const sentMessage = z.object({ message_id: z.int() });

/** What the call under way does to its card. */
export type Errand = { cardId: string; isEdit: boolean; ends: boolean; look: string } | null;

interface Move {
  card: CardRow;
  face: Face;
  look?: string;
  ends?: boolean;
}

export async function prepare(context: WriteContext, job: Job<Errand>): Promise<Step<Errand>> {
  const { db, now, services } = context;
  const bot = await botOf(context, job.account_id);
  if (!bot?.chat_id) return { action: "finish" };
  // A call that lies ahead was made before the clock was set back.
  if (bot.called_at <= now && now < bot.rests_until) return { action: "postpone", until: bot.rests_until };

  const chat = { bot, caller: await confirm(context, { keyId: bot.key_id }) };
  const move = await nextMove(context, chat);
  if (!move) {
    await recordCall(context, bot, "sending", { status: null, error: null });
    await db.run(
      sql`DELETE FROM telegram_cards WHERE account_id = ${bot.account_id} AND ended_at < ${now - ENDED_KEPT_FOR}`,
    );
    const isWatching = await findCard(context, bot, sql`ended_at IS NULL`);
    return isWatching ? { action: "postpone", until: now + LOOKS_EVERY } : { action: "finish" };
  }

  const { card, face, look = "", ends = false } = move;
  const isEdit = card.message_id !== null;
  // At most 64 bytes (Bot API, InlineKeyboardButton). With `look`, a press says what the person had in front of them.
  const buttons = Object.entries(face.buttons ?? {}).map(([action, text]) => ({
    text,
    callback_data: `${action} ${card.id} ${look}`,
  }));
  const parameters = {
    chat_id: bot.chat_id,
    message_id: card.message_id ?? undefined,
    ...layOut(face),
    reply_markup: buttons.length > 0 || isEdit ? { inline_keyboard: buttons.length > 0 ? [buttons] : [] } : undefined,
  };
  const access = accessTo(context, bot);
  return {
    action: "call",
    payload: { cardId: card.id, isEdit, ends, look },
    call: () => callBot(services, access, isEdit ? "editMessageText" : "sendMessage", parameters),
  };
}

export async function record(context: WriteContext, job: Job<Errand>, answer: BotAnswer): Promise<number | null> {
  const { now } = context;
  const bot = await botOf(context, job.account_id);
  if (!bot || !job.payload) return null;
  const { cardId, isEdit, ends, look } = job.payload;
  const card = (await findCard(context, bot, sql`id = ${cardId}`)) as CardRow;
  // A 400 is about this message, and must not hold up the others. To an edit, it says that it is gone or reads so already.
  const isRefused = answer.status === 400;
  const fallsBack = isRefused && !isEdit && !card.is_bare;
  const isDone = answer.error === null || (isRefused && isEdit);
  if (fallsBack) await changeCard(context, cardId, { is_bare: 1 });
  if (isDone) {
    const message_id = card.message_id ?? sentMessage.safeParse(answer.result).data?.message_id ?? 0;
    await changeCard(context, cardId, { message_id, look, ...(ends && { ended_at: now, words: null }) });
  }
  if (answer.error === null || answer.status === 403) await setBlocked(context, bot, answer.status === 403);

  // Never less than a second, which is Telegram's pace for one chat (Bots FAQ, "My bot is hitting limits").
  const wait = await recordCall(context, bot, "sending", isDone || fallsBack ? { status: null, error: null } : answer);
  await changeBot(context, bot, { called_at: now, rests_until: now + wait });
  return answer.status === 401 ? null : now + wait;
}

async function nextMove(context: WriteContext, chat: Chat): Promise<Move | undefined> {
  const remark = await findCard(context, chat.bot, sql`${isLive(chat.bot, "remark")} ORDER BY created_at, id`);
  if (remark) return { card: remark, face: { heading: remark.words ?? "" }, ends: true };
  return (
    (await arrival(context, chat, "approval")) ??
    (await correction(context, chat)) ??
    (await arrival(context, chat, "handoff")) ??
    (await arrival(context, chat, "held")) ??
    (await arrival(context, chat, "more_held"))
  );
}

async function arrival(context: WriteContext, chat: Chat, kind: TopicName): Promise<Move | undefined> {
  const object_id = await TOPICS[kind].next(context, chat);
  if (object_id === undefined) return undefined;
  const standing = await standingOf(context, chat, kind, object_id);
  const { round } = standing;
  const tried = await findCard(
    context,
    chat.bot,
    sql`${isLive(chat.bot, kind)} AND object_id = ${object_id} AND round = ${round}`,
  );
  return drawing(
    context,
    chat,
    kind,
    tried ?? (await addCard(context, chat.bot, { kind, object_id, round })),
    standing,
  );
}

async function correction(context: WriteContext, chat: Chat): Promise<Move | undefined> {
  for (const name of NAMES) {
    for (const [card, standing] of await liveCards(context, chat, name)) {
      const ends = isOver(card, standing);
      if (card.message_id === null) {
        if (ends) await changeCard(context, card.id, { ended_at: context.now });
      } else if (ends) return { card, face: await TOPICS[name].fate(context, chat, card.object_id), ends };
      else if (card.look !== standing.look) return drawing(context, chat, name, card, standing);
    }
  }
  return undefined;
}

async function drawing(
  context: WriteContext,
  chat: Chat,
  name: TopicName,
  card: CardRow,
  { look }: Standing,
): Promise<Move | undefined> {
  const face = card.is_bare
    ? { heading: "Something waits for you that Telegram would not show.", footer: [inConsole(context, "/")] }
    : await TOPICS[name].face(context, chat, card.object_id);
  return face && { card, face, look };
}
