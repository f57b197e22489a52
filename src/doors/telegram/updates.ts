import { z } from "zod";

/** The parts of Telegram's updates that we read (Bot API, Update). */

export const WANTED_UPDATES = ["message", "callback_query", "my_chat_member"];

const person = z.object({ id: z.int(), first_name: z.string().optional(), username: z.string().optional() });
const chat = z.object({ id: z.int(), type: z.string() });

const message = z.object({
  from: person,
  chat,
  text: z.string().optional(),
  reply_to_message: z.object({ message_id: z.int() }).optional(),
});

const press = z.object({
  id: z.string(),
  from: person,
  message: z.object({ message_id: z.int(), chat }),
  data: z.string().optional(),
});

const membership = z.object({ from: person, chat, new_chat_member: z.object({ status: z.string() }) });

/** An update of a shape that we do not know still has its id, so that it holds up no other. */
export const updateList = z.array(
  z.object({
    update_id: z.int(),
    message: message.optional().catch(undefined),
    callback_query: press.optional().catch(undefined),
    my_chat_member: membership.optional().catch(undefined),
  }),
);

export type Update = z.output<typeof updateList>[number];
export type Said = z.output<typeof message>;
export type Press = z.output<typeof press>;

/** The id of whoever is behind it, if it comes from their private chat with the bot. */
export function privateSender({ message, callback_query, my_chat_member }: Update): number | undefined {
  const from = (message ?? callback_query ?? my_chat_member)?.from;
  const where = (message ?? callback_query?.message ?? my_chat_member)?.chat;
  return where?.type === "private" && where.id === from?.id ? from.id : undefined;
}
