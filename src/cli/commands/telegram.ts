import type { Telegram } from "../../contract/telegram.js";
import { api, type Parent, print, printing } from "../command.js";
import { facts, time } from "../output.js";
import { askPassword } from "../prompts.js";

const NEXT_STEPS: Partial<Record<Telegram["status"], string>> = {
  off: "No bot is set up. Make one with @BotFather in Telegram, then run `wakelane telegram pair`.",
  code_expired: "The code has expired. `wakelane telegram pair --same-bot` makes another.",
  needs_token: "Run `wakelane telegram pair` to set it up again.",
};

function show({ status, bot, person, error, notice, ...pairing }: Telegram): string {
  const invitation =
    pairing.pairing_code &&
    `${notice}\n\nOpen ${pairing.pairing_url} on your phone and press Start, or send this to @${bot}:\n\n` +
      `    /start ${pairing.pairing_code}\n\n` +
      `It works once, until ${time(pairing.pairing_expires_at)}. Whoever sends it can decide for you.`;
  const state = bot && facts({ bot: `@${bot}`, status, "paired with": person ?? undefined, error: error ?? undefined });
  return [state, invitation, NEXT_STEPS[status]].filter(Boolean).join("\n\n");
}

export function addTelegramCommands(program: Parent): void {
  const telegram = program.command("telegram").description("decide and answer from your phone, through a bot of yours");

  printing(telegram, "status", "show whether a bot is paired, and how it is doing", true).action(async ({ json }) =>
    print(json, await api().getTelegram(), show),
  );

  printing(telegram, "pair", "ask for a bot's token, and print a code to pair with; this ends any earlier pairing")
    .option("--token-stdin", "read the token from standard input")
    .option("--same-bot", "keep the saved token, and only make a new code")
    .option("--api-url <url>", "a Bot API server of your own")
    .action(async ({ json, tokenStdin = false, sameBot, apiUrl }) => {
      const client = api();
      const token = sameBot ? undefined : await askToken(tokenStdin);
      print(json, await client.setTelegram({ token, api_url: apiUrl }), show);
    });

  printing(telegram, "remove", "unpair, and forget the bot's token").action(async ({ json }) =>
    print(json, await api().deleteTelegram(), () => "No bot is paired now, and no button in its chat does anything."),
  );
}

/** Never an argument, which other users of the machine and the shell's history would see. */
function askToken(isAnnounced: boolean): Promise<string> {
  return askPassword("The bot's token, from @BotFather", isAnnounced).catch((error: Error) => {
    error.message = error.message.replaceAll("password", "token");
    throw error;
  });
}
