import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** A stand-in for the Bot API, with the rules that its documentation gives. */

export const TOKEN = "123456:Secret-token_of_the_bot";
export const ANN = 5_000_000_001;
export const BOB = 5_000_000_002;

type Button = { text: string; callback_data: string };
type Entity = { type: string; offset: number; length: number };

interface Parameters {
  chat_id: number;
  message_id: number;
  text: string;
  entities?: Entity[];
  parse_mode?: string;
  link_preview_options?: { is_disabled: boolean };
  reply_markup?: { inline_keyboard: Button[][] };
  callback_query_id: string;
  offset?: number;
  limit?: number;
  timeout?: number;
}

export interface Shown extends Pick<Parameters, "chat_id" | "message_id" | "text"> {
  entities: Entity[];
  buttons: Button[];
}

class Refused extends Error {
  constructor(
    readonly code: number,
    description: string,
    readonly retryAfter?: number,
  ) {
    super(description);
  }
}

function answer(response: ServerResponse, result: unknown) {
  const { code, message, retryAfter } = result instanceof Refused ? result : { code: 200, message: "", retryAfter: 0 };
  const parameters = retryAfter ? { retry_after: retryAfter } : undefined;
  const body = code === 200 ? { ok: true, result } : { ok: false, error_code: code, description: message, parameters };
  response.writeHead(code, { "content-type": "application/json" }).end(JSON.stringify(body));
}

/** `now` is the clock by which it judges rates. */
export async function startTelegram(now: () => number) {
  let updates: { update_id: number }[] = [];
  let poll: { response: ServerResponse; limit: number } | undefined;
  let [sentAt, restsUntil] = [0, 0];
  const started = new Set<number>();
  const unanswered = new Map<string, (text: string) => void>();

  function breach(code: number, description: string, retryAfter?: number): never {
    telegram.breaches.push(description);
    throw new Refused(code, description, retryAfter);
  }

  function checked({ chat_id, text, entities = [], reply_markup, ...rest }: Parameters) {
    if (!started.has(chat_id)) breach(400, "Bad Request: chat not found");
    if (telegram.isBlocked) throw new Refused(403, "Forbidden: bot was blocked by the user");
    if (now() < Math.max(restsUntil, sentAt + 1000)) breach(429, "Too Many Requests: retry after 1", 1);
    if (telegram.slowsDownFor) {
      const seconds = telegram.slowsDownFor;
      [restsUntil, telegram.slowsDownFor] = [now() + 1000 * seconds, 0];
      throw new Refused(429, `Too Many Requests: retry after ${seconds}`, seconds);
    }
    sentAt = now();
    const buttons = reply_markup?.inline_keyboard.flat() ?? [];
    if (!text.trim() || text.length > 4096 || !text.isWellFormed()) breach(400, "Bad Request: message is too long");
    if (buttons.some(({ callback_data }) => Buffer.byteLength(callback_data) > 64)) breach(400, "BUTTON_DATA_INVALID");
    if (entities.some(({ offset, length }) => length < 1 || offset + length > text.length)) breach(400, "Bad entity");
    if (rest.parse_mode || !rest.link_preview_options?.is_disabled) telegram.breaches.push("Not plain text");
    if (telegram.refuses?.test(text)) throw new Refused(400, "Bad Request: refused");
    return { text, entities, buttons };
  }

  function edit({ chat_id, message_id }: Parameters, changes: Partial<Shown>) {
    const shown = telegram.messages.find((each) => each.chat_id === chat_id && each.message_id === message_id);
    if (!shown) throw new Refused(400, "Bad Request: message to edit not found");
    if (JSON.stringify(shown) === JSON.stringify({ ...shown, ...changes }))
      throw new Refused(400, "Bad Request: message is not modified");
    return Object.assign(shown, changes);
  }

  function flush() {
    if (!poll || updates.length === 0) return;
    answer(poll.response, updates.slice(0, poll.limit));
    poll = undefined;
  }

  let lastMessageId = 0;
  const methods: Record<string, (parameters: Parameters, response: ServerResponse) => unknown> = {
    getMe: () => ({ id: 123456, is_bot: true, first_name: "Desk", username: "desk_bot" }),
    getWebhookInfo: () => ({ url: telegram.webhook, pending_update_count: updates.length }),
    getUpdates({ offset = 0, limit = 100, timeout = 0 }, response) {
      if (telegram.webhook) throw new Refused(409, "Conflict: can't use getUpdates method while webhook is active");
      if (poll) {
        telegram.rivalPolls++;
        answer(poll.response, new Refused(409, "Conflict: terminated by other getUpdates request"));
        poll = undefined;
      }
      updates = updates.filter(({ update_id }) => update_id >= offset);
      if (timeout === 0) return updates.slice(0, limit);
      poll = { response, limit };
      response.on("close", () => {
        if (poll?.response === response) poll = undefined;
      });
      return flush();
    },
    sendMessage(parameters) {
      const shown = { ...checked(parameters), chat_id: parameters.chat_id, message_id: ++lastMessageId };
      telegram.messages.push(shown);
      return shown;
    },
    editMessageText: (parameters) => edit(parameters, checked(parameters)),
    editMessageReplyMarkup: (parameters) => edit(parameters, { buttons: [] }),
    answerCallbackQuery({ callback_query_id, text = "" }) {
      const resolve = unanswered.get(callback_query_id);
      if (!resolve) throw new Refused(400, "Bad Request: query is too old or query ID is invalid");
      if ([...text].length > 200) breach(400, "MESSAGE_TOO_LONG");
      unanswered.delete(callback_query_id);
      resolve(text);
      return true;
    },
  };

  const server = createServer(async (request, response) => {
    const [, token, name = ""] = /^\/bot([^/]+)\/(\w+)$/.exec(request.url ?? "") ?? [];
    try {
      const parameters = (await json(request)) as Parameters;
      telegram.calls.push(name);
      // As a careless proxy would, it quotes the URL.
      if (telegram.isDown) throw new Refused(502, `Bad Gateway for ${request.url}`);
      if (token !== telegram.token) throw new Refused(401, "Unauthorized");
      const result = (methods[name] ?? breach(404, "Not Found"))(parameters, response);
      if (result !== undefined) answer(response, result);
    } catch (error) {
      if (error instanceof Refused) answer(response, error);
      else response.destroy();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());

  const place = (id: number, group?: number) => ({
    from: { id, first_name: id === ANN ? "Ann" : "Bob" },
    chat: group ? { id: group, type: "group" } : { id, type: "private" },
  });

  const telegram = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    token: TOKEN,
    webhook: "",
    isDown: false,
    isBlocked: false,
    /** The next message is answered with a 429 that asks for this many seconds. */
    slowsDownFor: 0,
    refuses: undefined as RegExp | undefined,
    nextUpdateId: 1000,
    messages: [] as Shown[],
    calls: [] as string[],
    /** The rules that the bot has broken. */
    breaches: [] as string[],
    rivalPolls: 0,
    isPolled: () => poll !== undefined,
    /** Whether the bot has confirmed every update. */
    isCaughtUp: () => updates.length === 0,

    push(update: object) {
      const numbered = { update_id: telegram.nextUpdateId++, ...update };
      updates.push(numbered);
      flush();
      return numbered;
    },
    say(text: string, { from = ANN, group = 0, replyTo = undefined as Shown | undefined } = {}) {
      started.add(group || from);
      return telegram.push({ message: { ...place(from, group), text, reply_to_message: replyTo } });
    },
    /** Resolves to the bot's answer, if there ever is one. */
    press({ message_id, buttons }: Shown, label: string, { from = ANN, group = 0 } = {}) {
      const [id, { chat, ...person }] = [`query${telegram.nextUpdateId}`, place(from, group)];
      const data = (buttons.find(({ text }) => text === label) as Button).callback_data;
      return new Promise<string>((resolve) => {
        unanswered.set(id, resolve);
        telegram.push({ callback_query: { id, ...person, message: { message_id, chat }, data } });
      });
    },
    block(isBlocked: boolean) {
      telegram.isBlocked = isBlocked;
      telegram.push({
        my_chat_member: { ...place(ANN), new_chat_member: { status: isBlocked ? "kicked" : "member" } },
      });
    },
  };
  return telegram;
}
