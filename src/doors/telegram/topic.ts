import type { Caller } from "../../accounts/caller.js";
import type { BotRow } from "../../operations/telegram/bot-rows.js";
import { publicUrl } from "../../platform/config/settings.js";
import type { Context } from "../../platform/runtime/context.js";
import type { Sql } from "../../platform/store/sql.js";
import { isLocalUrl } from "../../platform/urls.js";
import type { CardRow } from "./card-rows.js";
import type { Wording } from "./message.js";

/** The paired chat, and the caller that its person acts as. */
export interface Chat {
  bot: BotRow;
  caller: Caller;
}

export interface Face extends Wording {
  /** Labels, by action. */
  buttons?: { yes?: string; no?: string };
}

/** What the bot says to a reply. `keeps` is stored with the card, as its words. */
export interface Response {
  says: string;
  keeps?: string;
}

/** One sort of thing that arrives in the chat, each as a card: a message that follows its thing until that no longer waits. */
export interface Topic {
  /** The next thing that waits and has no card. */
  next(context: Context, chat: Chat): Promise<string | undefined>;
  /** An expression for the thing with this id: null unless it waits. When its value changes, the thing arrives again. */
  round(id: Sql, chat: Chat): Sql;
  /** An expression whose value changes when the card must be drawn again. */
  look?(id: Sql): Sql;
  /** Undefined if it has just been deleted. */
  face(context: Context, chat: Chat, id: string): Promise<Face | undefined>;
  /** What became of it. */
  fate(context: Context, chat: Chat, id: string): Promise<Wording>;
  press?(context: Context, chat: Chat, card: CardRow, isYes: boolean): Promise<unknown>;
  reply?(context: Context, chat: Chat, card: CardRow, text: string): Promise<Response>;
}

/** Ends a sentence. A link to the server's own machine would lead nowhere from a phone. */
export function inConsole({ services }: Context, path: string): string {
  const url = publicUrl(services.settings) + path;
  return isLocalUrl(url) ? "in the console." : `at ${url}`;
}
