import { type BotRow, updateChat } from "../../operations/telegram/bot-rows.js";
import { newId } from "../../platform/ids.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { assignments, row, type Sql, sql } from "../../platform/store/sql.js";
import type { Flag } from "../../platform/store/store.js";

const MOST_REMARKS_WAITING = 5;

export type CardKind = "remark" | "approval" | "handoff" | "held" | "more_held";

/** A message of ours in the chat. It is written before it is sent, so that its buttons work even if the answer is lost. */
export interface CardRow {
  id: string;
  account_id: number;
  kind: CardKind;
  object_id: string;
  round: string | null;
  look: string;
  message_id: number | null;
  is_bare: Flag;
  words: string | null;
  created_at: number;
  ended_at: number | null;
}

export async function addCard(
  { db, now }: WriteContext,
  { account_id }: BotRow,
  fields: Pick<CardRow, "kind" | "object_id" | "round"> & Partial<CardRow>,
): Promise<CardRow> {
  const card = { id: newId("card"), account_id, created_at: now, ...fields };
  return db.one(sql`INSERT INTO telegram_cards ${row(card)} RETURNING *`);
}

export function findCard({ db }: Context, { account_id }: BotRow, which: Sql): Promise<CardRow | undefined> {
  return db.find(sql`SELECT * FROM telegram_cards WHERE account_id = ${account_id} AND ${which} LIMIT 1`);
}

export function changeCard({ db }: WriteContext, id: string, changes: Partial<CardRow>): Promise<void> {
  return db.run(sql`UPDATE telegram_cards SET ${assignments(changes)} WHERE id = ${id}`);
}

/** A condition on `telegram_cards`. */
export function isLive({ account_id }: BotRow, kind: CardKind): Sql {
  return sql`telegram_cards.account_id = ${account_id} AND telegram_cards.kind = ${kind} AND telegram_cards.ended_at IS NULL`;
}

/** A condition: the thing with this id is not in the chat. */
export function hasNoCard(bot: BotRow, kind: CardKind, id: Sql): Sql {
  return sql`NOT EXISTS (
    SELECT 1 FROM telegram_cards WHERE ${isLive(bot, kind)} AND telegram_cards.object_id = ${id} AND telegram_cards.message_id IS NOT NULL)`;
}

/** Has the bot say something of its own. */
export async function remark(context: WriteContext, bot: BotRow, words: string): Promise<void> {
  if ((await context.db.count(sql`FROM telegram_cards WHERE ${isLive(bot, "remark")}`)) < MOST_REMARKS_WAITING)
    await addCard(context, bot, { kind: "remark", object_id: "", round: null, words });
  await updateChat(context, bot);
}
