import { Refusal } from "../../platform/errors.js";
import type { Context } from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";
import { type CardRow, findCard } from "./card-rows.js";
import { isOver, standingOf, TOPICS } from "./cards.js";
import type { Chat, Response } from "./topic.js";
import type { Press, Said } from "./updates.js";

/**
 * What the paired person's presses and replies do. Each acts on one round of one thing, and ends that round. So an update
 * that comes again after a crash finds it over, like any press that comes second.
 */

const HOW_TO = "Nothing was sent. To answer a question, reply to its message. To decide something, press its button.";

export interface Pressed {
  says: string;
  /** It did what its label said. */
  hasActed?: boolean;
  /** The message is none that we keep up to date: it is from an earlier pairing, or was sent twice. */
  isStray: boolean;
}

export async function press(context: Context, chat: Chat, { data = "", message }: Press): Promise<Pressed> {
  const [action, id = "", look] = data.split(" ");
  const card = await findCard(context, chat.bot, sql`id = ${/^\w+$/.test(id) ? id : ""}`);
  if (!card || card.kind === "remark" || (action !== "yes" && action !== "no"))
    return { says: "Nothing was done: this button is no longer in use.", isStray: true };

  const topic = TOPICS[card.kind];
  const fate = async (): Promise<string> => (await topic.fate(context, chat, card.object_id)).heading;
  const isStray = card.message_id !== message.message_id;
  const standing = await standingOf(context, chat, card.kind, card.object_id);
  if (isOver(card, standing)) return { says: `This press came too late, and did nothing. ${await fate()}`, isStray };
  if (action === "yes" && (look !== standing.look || !(await topic.face(context, chat, card.object_id))?.buttons?.yes))
    return { says: "Nothing was done: it or its thread has changed. Look at its message again.", isStray: false };
  try {
    await topic.press?.(context, chat, card, action === "yes");
    return { says: await fate(), hasActed: true, isStray };
  } catch (error) {
    return { says: `Nothing was done. ${causeOf(error)}`, isStray: false };
  }
}

export async function reply(context: Context, chat: Chat, said: Said): Promise<Response & { card?: CardRow }> {
  const to = said.reply_to_message;
  const card = to && (await findCard(context, chat.bot, sql`message_id = ${to.message_id}`));
  if (!card || card.kind === "remark") return { says: HOW_TO };
  const topic = TOPICS[card.kind];
  if (!topic.reply) return { says: HOW_TO };
  if (isOver(card, await standingOf(context, chat, card.kind, card.object_id))) {
    const { heading } = await topic.fate(context, chat, card.object_id);
    // After a crash, this may be the very reply that ended it.
    return { says: `This takes no more replies, so nothing further was sent. ${heading}` };
  }
  const text = said.text?.trim();
  if (!text) return { says: "Nothing was sent: only text can be an answer." };
  try {
    return { ...(await topic.reply(context, chat, card, text)), card };
  } catch (error) {
    return { says: `Nothing was sent. ${causeOf(error)}` };
  }
}

/** A refusal is an answer. Anything else leaves the update unconfirmed, to be tried again. */
function causeOf(error: unknown): string {
  if (error instanceof Refusal) return error.message;
  throw error;
}
