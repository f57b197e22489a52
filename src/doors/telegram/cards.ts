import { sha256Hex } from "../../platform/ids.js";
import type { Context } from "../../platform/runtime/context.js";
import { type Sql, sql } from "../../platform/store/sql.js";
import { approvals } from "./approvals.js";
import { type CardKind, type CardRow, isLive } from "./card-rows.js";
import { handoffs } from "./handoffs.js";
import { heldMail, moreHeldMail } from "./held-mail.js";
import type { Chat, Topic } from "./topic.js";

/** How each card stands to the thing that it shows. */

export type TopicName = Exclude<CardKind, "remark">;

export const TOPICS: Record<TopicName, Topic> = {
  approval: approvals,
  handoff: handoffs,
  held: heldMail,
  more_held: moreHeldMail,
};

/** A thing as it is now. `round` is null unless it waits. */
export interface Standing {
  round: string | null;
  look: string;
}

interface Read {
  round_now: string | null;
  look_now: string | null;
}

export async function standingOf({ db }: Context, chat: Chat, name: TopicName, id: string): Promise<Standing> {
  return standingFrom(await db.one(sql`SELECT ${standingColumns(chat, name, sql`${id}`)}`));
}

export async function liveCards({ db }: Context, chat: Chat, name: TopicName): Promise<[CardRow, Standing][]> {
  const cards = await db.all<CardRow & Read>(sql`
    SELECT *, ${standingColumns(chat, name, sql`telegram_cards.object_id`)}
    FROM telegram_cards WHERE ${isLive(chat.bot, name)}`);
  return cards.map((card) => [card, standingFrom(card)]);
}

export function isOver(card: CardRow, { round }: Standing): boolean {
  return card.ended_at !== null || round === null || round !== card.round;
}

function standingColumns(chat: Chat, name: TopicName, id: Sql): Sql {
  const topic = TOPICS[name];
  return sql`${topic.round(id, chat)} AS round_now, ${topic.look?.(id) ?? sql`''`} AS look_now`;
}

function standingFrom({ round_now, look_now }: Read): Standing {
  return { round: round_now, look: sha256Hex(look_now ?? "").slice(0, 12) };
}
