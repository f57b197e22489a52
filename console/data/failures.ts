import { WakelaneError } from "../../src/client/transport.js";

export function isSignedOut(error: unknown): boolean {
  return error instanceof WakelaneError && error.status === 401;
}

export function isGone(error: unknown): boolean {
  return error instanceof WakelaneError && error.status === 404;
}

/** Neither a yes nor a refusal, so the server may have done it. */
export function isUnanswered(error: unknown): boolean {
  return (
    error instanceof WakelaneError && (error.status === 0 || error.status >= 500 || error.code === "unexpected_answer")
  );
}
