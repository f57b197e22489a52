import { z } from "zod";
import * as field from "./fields.js";
import { operation } from "./operation.js";

export const TELEGRAM_API = "https://api.telegram.org";

/** Said wherever a pairing begins, and again in the chat. */
export const PASSES_THROUGH_TELEGRAM =
  "Approvals, held mail, questions and alerts pass through Telegram with their text. " +
  "A chat with a bot is not end-to-end encrypted, so Telegram can read and keep them.";

const telegram = z
  .object({
    paired: z.boolean(),
    pairing_code: z.string().nullable().describe("Send `/start CODE` to the bot. Null once it is used or has expired."),
    pairing_url: z.string().nullable().describe("Opens the bot with that message ready."),
    pairing_expires_at: field.timestamp.nullable(),
    status: z.enum(["off", "pairing", "code_expired", "connected", "retrying", "blocked", "needs_token"]),
    error: z.string().nullable().describe("What is wrong, in plain words."),
    bot: z.string().nullable().describe("The bot's user name."),
    person: z.string().nullable().describe("Who is paired, as Telegram names them."),
    api_url: z.string().nullable(),
    notice: z.string().describe("What passes through Telegram. Show it to whoever pairs."),
  })
  .meta({ id: "Telegram" });

export type Telegram = z.output<typeof telegram>;

export const telegramOperations = {
  setTelegram: operation({
    route: "PUT /account/telegram",
    summary: "Set up a Telegram bot, and get a code to pair with it. Whoever was paired is so no longer.",
    access: "owner",
    input: z.strictObject({
      token: field
        .optional(
          field.text
            .trim()
            .regex(/^\d{1,20}:[\w-]{1,200}$/, "must be a bot's token from @BotFather, such as 1234:AbCd"),
        )
        .describe("Left out, the saved bot is kept and only the code is new."),
      api_url: field
        .optional(field.url.refine((url) => !/[?#]/.test(url), "must have no query and no fragment"))
        .describe(`For a Bot API server of your own. Left out, ${TELEGRAM_API}.`),
    }),
    output: telegram,
  }),

  getTelegram: operation({
    route: "GET /account/telegram",
    summary: "Whether a Telegram bot is paired, and how it is doing.",
    access: "owner",
    input: field.nothing,
    output: telegram,
  }),

  deleteTelegram: operation({
    route: "DELETE /account/telegram",
    summary: "Unpair, and forget the bot's token.",
    access: "owner",
    input: field.nothing,
    output: telegram.extend(field.deleted.shape),
  }),
};
