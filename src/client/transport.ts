import { type Operation, routeOf } from "../contract/operation.js";
import { CONSOLE_HEADER } from "../contract/sign-in.js";

export const DEFAULT_URL = "http://127.0.0.1:8470";

export interface ClientOptions {
  /** The server. `http://127.0.0.1:8470` unless given. */
  url?: string | undefined;
  /** Null is for a page on the server's own origin, which has the sign-in cookie. */
  key: string | null;
  fetch?: typeof fetch;
  /** How often a read or a send is repeated after a failure that may pass. 3 unless given. With 0, sends get no key of ours. */
  retries?: number;
}

export interface CallOptions {
  /** Makes a send safe to repeat for 24 hours, also by a later run. Without one, the client makes one for its own retries. */
  idempotencyKey?: string;
  signal?: AbortSignal;
}

/** The server's refusal or, with the status 0 and the code `unreachable`, the lack of any answer. */
export class WakelaneError extends Error {
  override readonly name = "WakelaneError";

  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    /** Further fields of the error, such as `cap` and `resets_at`. */
    readonly details: Record<string, unknown> = {},
    /** How long the server asked us to wait. */
    readonly retryAfterSeconds?: number,
  ) {
    super(message);
  }
}

/** Resolves to a 2xx response, and rejects with a `WakelaneError` otherwise. */
export async function request(
  client: ClientOptions,
  operation: Operation,
  input: object,
  options: CallOptions = {},
): Promise<Response> {
  const { method, path, pathFields, hasBody, isUpload } = routeOf(operation);
  const fields = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const url = new URL(
    `${(client.url?.trim() || DEFAULT_URL).replace(/\/+$/, "")}/v1${path.replace(/\{(\w+)\}/g, (_, name) => segment(name, fields.get(name)))}`,
  );
  const content = isUpload ? fields.get("content") : undefined;
  if (isUpload && !content) throw new WakelaneError(400, "invalid_request", "content is required.");
  for (const name of isUpload ? ["content"] : pathFields) fields.delete(name);
  if (!hasBody) for (const [name, value] of fields) url.searchParams.set(name, String(value));

  const response = await (client.fetch ?? fetch)(url, {
    method,
    headers: {
      ...(client.key === null
        ? { [CONSOLE_HEADER]: "1" }
        : { authorization: `Bearer ${headerValue("key", client.key)}` }),
      ...(hasBody && { "content-type": "application/json" }),
      ...(options.idempotencyKey && { "idempotency-key": headerValue("idempotencyKey", options.idempotencyKey) }),
    },
    body: hasBody ? JSON.stringify(Object.fromEntries(fields)) : (content as RequestInit["body"]),
    // Node asks for this with a stream.
    ...(isUpload && { duplex: "half" }),
    // Following one would turn a POST into a GET, and a send into a silent nothing.
    redirect: "manual",
    signal: options.signal,
  }).catch((error: Error & { cause?: { code?: string } }) => {
    if (options.signal?.aborted) throw error;
    throw new WakelaneError(0, "unreachable", `No answer from ${url.origin} (${error.cause?.code ?? error.name}).`);
  });
  if (response.ok) return response;

  const { code, message, ...details } = (await readJson<{ error?: Record<string, string> }>(response))?.error ?? {};
  throw code && message
    ? new WakelaneError(response.status, code, message, details, retryAfter(response))
    : unexpected(response);
}

export function readJson<T>(response: Response): Promise<T> {
  return response.json().then(
    (json) => json as T,
    () => Promise.reject(unexpected(response)),
  );
}

/** Seconds, or a date (RFC 9110, 10.2.3). */
function retryAfter({ headers }: Response): number | undefined {
  const value = headers.get("retry-after") ?? "";
  const seconds = /^\d+$/.test(value) ? Number(value) : (Date.parse(value) - Date.now()) / 1000;
  return seconds >= 0 ? seconds : undefined;
}

function unexpected(response: Response): WakelaneError {
  const { status, url } = response;
  return new WakelaneError(
    status,
    "unexpected_answer",
    `${url} answered ${status}, but not as Wakelane does. Check the server's URL.`,
    {},
    retryAfter(response),
  );
}

/** An empty value or one of dots would name another route. */
function segment(name: string, value: unknown): string {
  const text = String(value ?? "").trim();
  if (/^\.{0,2}$/.test(text)) throw new WakelaneError(400, "invalid_request", `${name} is required.`);
  return encodeURIComponent(text);
}

/** Checked here, because `fetch` fails on a bad header just as it does on a dead server. */
function headerValue(name: string, value: string | undefined): string {
  const text = value?.trim() ?? "";
  if (!/^[ -~]+$/.test(text))
    throw new WakelaneError(400, "invalid_request", `${name} must be given, in printable ASCII.`);
  return text;
}

/** A server that is down, a proxy's error page, a rate or a pause. A revoked key or a bad request will not get better. */
export function mayPass(error: unknown): boolean {
  return (
    error instanceof WakelaneError &&
    (error.status === 0 ||
      error.status >= 500 ||
      ["unexpected_answer", "rate_limited", "key_paused"].includes(error.code))
  );
}
