import http from "node:http";
import https from "node:https";
import { z } from "zod";
import { codeOf } from "../errors.js";
import type { Services } from "../runtime/context.js";
import { DAY, SECOND } from "../time.js";
import type { CallResult } from "./call-result.js";
import { pinnedTo } from "./pinning.js";
import { TargetRefused } from "./target-guard.js";

/**
 * One call to Telegram's Bot API. It is no `Sender`'s call, as a poll must be broken off and has a large answer. The token
 * is part of the URL, so an error holds our own words and a code, and nothing that Node or the other side said.
 */

const DEADLINE = 15 * SECOND;
const LARGEST_ANSWER_BYTES = 8 * 2 ** 20;

const envelope = z.object({
  ok: z.boolean(),
  result: z.unknown().optional(),
  parameters: z.object({ retry_after: z.number().positive().optional() }).optional(),
});

const MEANINGS: Record<number, string> = {
  401: "Telegram does not accept the bot's token. It was revoked, or not copied whole.",
  403: "The bot is blocked in Telegram. Open its chat and unblock it.",
  409: "Another program reads this bot's messages, by polling or by a webhook. Stop that, or give Wakelane a bot of its own.",
  429: "Telegram has asked us to slow down.",
};

export interface BotAccess {
  apiUrl: string;
  token: string;
}

export interface BotAnswer extends CallResult {
  result?: unknown;
}

/** Never rejects. `waitsMs` is how long Telegram was asked to hold its answer back. */
export async function callBot(
  { guard, clock }: Services,
  { apiUrl, token }: BotAccess,
  method: string,
  parameters: object,
  { signal, waitsMs = 0 }: { signal?: AbortSignal; waitsMs?: number } = {},
): Promise<BotAnswer> {
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const cancelDeadline = clock.after(DEADLINE + waitsMs, abort);
  signal?.addEventListener("abort", abort);
  try {
    const addresses = await guard.check(new URL(apiUrl));
    signal?.throwIfAborted();
    const url = new URL(`${apiUrl}/bot${token}/${method}`);
    const response = await post(url, JSON.stringify(parameters), { signal: stop.signal, ...pinnedTo(addresses) });
    return judge(response.statusCode ?? 0, await readJson(response));
  } catch (error) {
    if (error instanceof TargetRefused) return { status: null, error: error.message };
    if (stop.signal.aborted) return { status: null, error: "Telegram did not answer in time.", timedOut: true };
    return { status: null, error: `Telegram could not be reached (${codeOf(error) || "unknown cause"}).` };
  } finally {
    cancelDeadline();
    signal?.removeEventListener("abort", abort);
  }
}

function post(url: URL, body: string, options: object): Promise<http.IncomingMessage> {
  const headers = { "content-type": "application/json" };
  return new Promise((resolve, reject) => {
    const request = (url.protocol === "https:" ? https : http).request(
      url,
      { method: "POST", headers, agent: false, ...options },
      resolve,
    );
    request
      .on("error", reject)
      .on("close", () => reject(new Error("closed")))
      .end(body);
  });
}

/** Undefined for what is too large, or no JSON. */
async function readJson(response: AsyncIterable<Buffer>): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > LARGEST_ANSWER_BYTES) return undefined;
    chunks.push(chunk);
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    return undefined;
  }
}

/** A status counts only in the API's own envelope, or a proxy's 401 would be taken for a revoked token. */
function judge(status: number, json: unknown): BotAnswer {
  const { data } = envelope.safeParse(json);
  if (!data) return { status: null, error: `The answer did not come from Telegram's Bot API (HTTP ${status}).` };
  if (data.ok) return { status, error: null, result: data.result };
  const seconds = data.parameters?.retry_after;
  return {
    status,
    error: MEANINGS[status] ?? `Telegram refused the call (HTTP ${status}).`,
    waitMs: seconds && Math.min(Math.ceil(seconds * SECOND), DAY),
    throttled: status === 429,
  };
}
