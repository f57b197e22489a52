import { once } from "node:events";
import type { CallOptions } from "../client/transport.js";
import { WakelaneError } from "../client/transport.js";
import type { Clock } from "../platform/clock.js";
import { SECOND } from "../platform/time.js";

/** Beyond the time for which we ask the server to wait. A connection that is silent for longer is dead. */
export const ANSWER_WITHIN = 4 * SECOND;

export function within<T>(
  clock: Clock,
  ms: number,
  call: (options: CallOptions) => Promise<T>,
  alsoEndedBy?: AbortSignal,
): Promise<T> {
  const request = new AbortController();
  const end = (): void => request.abort(new WakelaneError(0, "unreachable", "The server has stopped answering."));
  const cancel = clock.after(ms, end);
  alsoEndedBy?.addEventListener("abort", end);
  return call({ signal: request.signal }).finally(() => {
    cancel();
    alsoEndedBy?.removeEventListener("abort", end);
  });
}

export async function pause(clock: Clock, ms: number, signal: AbortSignal): Promise<void> {
  if (ms > 0 && !signal.aborted) await within(clock, ms, (call) => once(call.signal as AbortSignal, "abort"), signal);
}
