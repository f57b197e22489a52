import type { Caller } from "../accounts/caller.js";
import { operations } from "../api/operations.js";
import { parseInput } from "../api/parse.js";
import { readContext, type Services } from "../core/context.js";
import { followStream, type StreamPage } from "../subscriptions/stream.js";

export type { StreamPage };

/** `readStream` without an end, for a door that can hold a connection open. */
export function follow(
  services: Services,
  caller: Caller,
  input: unknown,
  signal: AbortSignal,
): AsyncGenerator<StreamPage> {
  return followStream(
    { ...readContext(services), hangUp: () => signal },
    caller,
    parseInput(operations.readStream.input, input),
  );
}
