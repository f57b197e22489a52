import { type Operation, routeOf } from "../contract/operation.js";
import { operations } from "../contract/operations.js";
import { type CallOptions, type ClientOptions, WakelaneError } from "./transport.js";

/** Which calls the client repeats by itself, and when. */

/** Together they wait for less than a second, so a command against a server that is down still fails promptly. */
const USUAL_RETRIES = 3;
const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 5000;
/** Each retry that is allowed gives a call this long to get through. */
const MS_PER_RETRY = 3000;

export async function withRetries<T>(
  client: ClientOptions,
  operation: Operation,
  options: CallOptions,
  attempt: (options: CallOptions) => Promise<T>,
): Promise<T> {
  // A page has a person in front of it, who can try again.
  const retries = client.retries ?? (client.key === null ? 0 : USUAL_RETRIES);
  if (!(retries > 0 && isRepeatable(operation))) return attempt(options);
  const keyed = operation.idempotent ? { ...options, idempotencyKey: options.idempotencyKey || randomId() } : options;
  const givesUpAt = performance.now() + retries * MS_PER_RETRY;
  for (let failures = 0; ; failures++) {
    try {
      return await attempt(keyed);
    } catch (error) {
      options.signal?.throwIfAborted();
      const wait = waitAfter(error, failures);
      if (failures >= retries || !isPassing(error) || performance.now() + wait > givesUpAt) throw error;
      await pause(wait, options.signal);
      options.signal?.throwIfAborted();
    }
  }
}

function isRepeatable(operation: Operation): boolean {
  return operation.idempotent === true || (routeOf(operation).method === "GET" && operation !== operations.readStream);
}

/** No answer, one that broke off, a gateway's error, or a request to slow down. */
function isPassing(error: unknown): boolean {
  if (!(error instanceof WakelaneError)) return false;
  const { status, code } = error;
  return (
    [0, 502, 503, 504].includes(status) ||
    code === "rate_limited" ||
    (code === "unexpected_answer" && (status < 300 || status === 429))
  );
}

/** Doubles with each failure, and varies so that clients do not all come back at once. */
export function waitAfter(error: unknown, failures: number): number {
  const backoff = Math.min(FIRST_WAIT_MS * 2 ** failures, LONGEST_WAIT_MS) * (0.5 + Math.random() / 2);
  return Math.max(backoff, error instanceof WakelaneError ? (error.retryAfterSeconds ?? 0) * 1000 : 0);
}

/** Resolves after that long, or as soon as the signal is aborted. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", end);
  });
}

/** 32 hex digits. A page that is served over plain HTTP has no `randomUUID`. */
export function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
