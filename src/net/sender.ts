import http from "node:http";
import https from "node:https";
import { isIP, type LookupFunction } from "node:net";
import type { Clock } from "../base/clock.js";
import { codeOf } from "../base/errors.js";
import type { CallResult } from "./call-result.js";
import { type TargetGuard, TargetRefused } from "./target-guard.js";

const LONGEST_REPLY_BYTES = 16 * 1024;
const KEEP_ALIVE: http.AgentOptions = { keepAlive: true, timeout: 4000 };

export interface Post {
  /** For the few documents that we fetch from a stranger's URL. */
  method?: "GET";
  url: string;
  headers: Record<string, string>;
  body: string;
  /** For the whole call: lookup, connection, request and reply. */
  deadlineMs: number;
  /** Wait for the reply's body. Without this, the status settles the call. */
  readReply?: boolean;
  /** On a connection of its own. A kept one may turn out to be closed, and the call is then sent again. */
  neverTwice?: boolean;
}

export interface PostResult extends CallResult {
  reply?: string;
  headers?: http.IncomingHttpHeaders;
}

/** What the deadline needs to know about a call. */
interface Progress {
  expired: boolean;
  request?: http.ClientRequest;
  /** The request has gone out, so the receiver may act on it. */
  sent?: boolean;
  /** Its status, once that has come. */
  result?: PostResult;
}

/** Posts to users' URLs: through the guard, with no redirects, proxies or decompression. Never rejects. */
export class Sender {
  readonly #agents = { "http:": new http.Agent(KEEP_ALIVE), "https:": new https.Agent(KEEP_ALIVE) };

  constructor(
    private readonly guard: TargetGuard,
    private readonly clock: Clock,
  ) {}

  post(post: Post): Promise<PostResult> {
    return new Promise((settle) => {
      const progress: Progress = { expired: false };
      const cancelDeadline = this.clock.after(post.deadlineMs, () => {
        progress.expired = true;
        settle(
          progress.result ?? {
            uncertain: progress.sent,
            status: null,
            error: `No answer within ${post.deadlineMs / 1000} seconds (timeout).`,
            timedOut: true,
          },
        );
        progress.request?.destroy();
      });
      this.#exchange(post, progress, settle)
        .catch((error: unknown) =>
          settle({
            status: null,
            error: describeFailure(error),
            failedTls: isTlsFailure(error),
            uncertain: progress.sent,
          }),
        )
        .finally(cancelDeadline);
    });
  }

  close(): void {
    for (const agent of Object.values(this.#agents)) agent.destroy();
  }

  async #exchange(post: Post, progress: Progress, settle: (result: PostResult) => void): Promise<void> {
    const url = new URL(post.url);
    const addresses = await this.guard.check(url);
    if (progress.expired) return;
    const agent = !post.neverTwice && this.#agents[url.protocol as "http:" | "https:"];
    const response = await send(url, addresses, post, agent, progress).catch((error: unknown) => {
      // The receiver had already closed the connection that we kept. That is no failure of its own.
      const wasStale = progress.request?.reusedSocket && ["ECONNRESET", "EPIPE"].includes(codeOf(error));
      if (!wasStale || progress.expired) throw error;
      return send(url, addresses, post, false, progress);
    });
    const result = { ...judge(response.statusCode ?? 0), headers: response.headers };
    progress.result = result;
    if (!post.readReply) settle(result);
    settle({ ...result, reply: await readCapped(response) });
  }
}

function send(
  url: URL,
  addresses: string[],
  { method, headers, body }: Post,
  agent: http.Agent | false,
  progress: Progress,
): Promise<http.IncomingMessage> {
  // With `autoSelectFamily`, Node asks for all addresses and tries them in turn. Its own 250 ms each is too short across an ocean.
  const lookup: LookupFunction = (_hostname, _options, found) =>
    process.nextTick(
      found,
      null,
      addresses.map((address) => ({ address, family: isIP(address) })),
    );
  const options = {
    method: method ?? "POST",
    headers,
    agent,
    lookup,
    autoSelectFamily: true,
    autoSelectFamilyAttemptTimeout: 1000,
  };
  return new Promise((resolve, reject) => {
    progress.request = (url.protocol === "https:" ? https : http).request(url, options, resolve);
    progress.request.on("error", reject).on("upgrade", (response, socket) => {
      socket.destroy();
      resolve(response);
    });
    progress.request.end(body, () => {
      progress.sent = true;
    });
  });
}

/** Reading to the end lets the connection be used again. Past the cap, it is closed. */
function readCapped(response: http.IncomingMessage): Promise<string> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let size = 0;
    response.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size > LONGEST_REPLY_BYTES) response.destroy();
    });
    response.on("close", () => resolve(Buffer.concat(chunks, Math.min(size, LONGEST_REPLY_BYTES)).toString()));
  });
}

/** The receiver's own words are never quoted: lanes read these errors, and a reply could say anything. */
function judge(status: number): PostResult {
  if (status >= 200 && status < 300) return { status, error: null };
  const advice = status >= 300 && status < 400 ? " Redirects are not followed; save the final URL." : "";
  return { status, error: `The receiver answered ${`${status} ${http.STATUS_CODES[status] ?? ""}`.trim()}.${advice}` };
}

function describeFailure(error: unknown): string {
  if (error instanceof TargetRefused) return error.message;
  const code = codeOf(error) || "unknown cause";
  if (code === "ECONNREFUSED") return `The connection was refused: nothing listens at that address (${code}).`;
  if (code === "ECONNRESET" || code === "EPIPE")
    return `The receiver closed the connection without answering (${code}).`;
  if (code.startsWith("HPE_")) return `The receiver's answer was not valid HTTP (${code}).`;
  if (isTlsFailure(error)) return `TLS failed; check the receiver's certificate (${code}).`;
  return `The connection failed (${code}).`;
}

function isTlsFailure(error: unknown): boolean {
  return /CERT|TLS|SSL|EPROTO|UNABLE_TO/.test(codeOf(error));
}
