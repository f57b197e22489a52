import { visible } from "../../mail/mime/visible.js";

/**
 * Lays out a message, in which our words and others' cannot be confused. No markup is parsed. Others' words stand in a `pre`
 * entity, in which Telegram makes no links or commands, and behind a bar on each line, for where entities are not drawn.
 */

const BAR = "│ ";
/** A message holds 4,096 characters (Bot API, sendMessage). The rest is kept for our own words. */
const ROOM_FOR_QUOTES = 3200;
const LONGEST = 4096;

/** A label of ours, and what someone else wrote. One without text is left out. */
export type Quote = [label: string, text: string];

export interface Wording {
  heading: string;
  quotes?: Quote[];
  footer?: string[];
}

export interface Message {
  text: string;
  entities: { type: "pre"; offset: number; length: number }[];
  link_preview_options: { is_disabled: true };
}

/** Whether every character of the quotes would be shown. */
export function fits(quotes: Quote[]): boolean {
  const isAllVisible = quotes.every(([, text]) => visible(text) === text.replaceAll("\r\n", "\n"));
  return isAllVisible && quotes.reduce((sum, [, text]) => sum + barred(text).length, 0) <= ROOM_FOR_QUOTES;
}

export function layOut({ heading, quotes = [], footer = [] }: Wording): Message {
  const entities: Message["entities"] = [];
  let text = heading;
  let room = ROOM_FOR_QUOTES;
  for (const [label, words] of quotes) {
    const quote = clipped(barred(words), room);
    if (!quote) continue;
    text += label ? `\n\n${label}:\n` : "\n\n";
    // Entities count UTF-16 code units, as `length` does (Bot API, MessageEntity).
    entities.push({ type: "pre", offset: text.length, length: quote.length });
    text += quote;
    room -= quote.length;
  }
  return {
    text: clipped([text, ...footer].join("\n\n"), LONGEST),
    entities,
    link_preview_options: { is_disabled: true },
  };
}

function barred(text: string): string {
  // No more than it takes to know that it is too long.
  const shown = visible(text.trimEnd().slice(0, 4 * LONGEST));
  return shown && BAR + shown.replaceAll("\n", `\n${BAR}`);
}

function clipped(text: string, room: number): string {
  if (text.length <= room) return text;
  return room > BAR.length ? `${text.slice(0, room - 1).toWellFormed()}…` : "";
}
