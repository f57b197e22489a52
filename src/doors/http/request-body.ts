import type { Readable } from "node:stream";
import type { FastifyRequest } from "fastify";
import { invalid, Refusal } from "../../platform/errors.js";
import { hasTooMuchStructure } from "../../platform/json-structure.js";
import { ALWAYS_ADMITTED, type Claim } from "./byte-budget.js";

/** Parsed, JSON like `[{},{},…]` takes twenty times its size. What is large in a real request is its strings. */
const MOST_BYTES_OUTSIDE_STRINGS = 2 ** 20;

type Done = (error: Error | null, body?: Buffer) => void;

/** Reads a body that is to be parsed as JSON. */
export function readBody(request: FastifyRequest, stream: Readable, done: Done): void {
  // Its operation reads it.
  if (request.routeOptions.config.isUpload) return void done(null);
  readBytes(request, stream, (error, body) => {
    if (body && hasTooMuchStructure(body, MOST_BYTES_OUTSIDE_STRINGS))
      done(invalid("The request's body must be JSON with at most 1 MiB outside its strings."));
    else done(error, body);
  });
}

/** Reads a body within the route's limit and the node's budget. One that states its length is refused before it is read. */
export function readBytes(request: FastifyRequest, stream: Readable, done: Done): void {
  const { bodyLimit } = request.routeOptions;
  const stated = Number(request.headers["content-length"] ?? 0);
  let buffer: Buffer = Buffer.alloc(0);
  let size = 0;
  let claim: Claim | undefined;

  function makeRoomFor(bytes: number): void {
    if (bytes > bodyLimit) throw tooLarge(bodyLimit);
    if (bytes <= buffer.length) return;
    const capacity = Math.min(
      Math.max(bytes, 2 * buffer.length),
      bytes > ALWAYS_ADMITTED ? bodyLimit : ALWAYS_ADMITTED,
    );
    if (capacity > ALWAYS_ADMITTED) {
      if (!claim) request.inFlight.claim.waitForClient();
      claim = request.inFlight.claim;
      claim.resize(capacity);
    }
    const larger = Buffer.allocUnsafe(capacity);
    buffer.copy(larger, 0, 0, size);
    buffer = larger;
  }

  function onData(chunk: Buffer): void {
    try {
      makeRoomFor(size + chunk.length);
      size += chunk.copy(buffer, size);
      claim?.noteProgress(chunk.length);
    } catch (error) {
      finish(error as Error);
    }
  }

  function onEnd(): void {
    finish(null);
  }

  function onError(): void {
    finish(invalid("The request's body was cut short."));
  }

  function finish(error: Error | null): void {
    stream.off("data", onData).off("end", onEnd).off("error", onError);
    claim?.stopWaiting();
    if (error) done(error);
    else done(null, buffer.subarray(0, size));
  }

  if (stream.destroyed) return void onError();
  try {
    makeRoomFor(stated);
    stream.on("data", onData).on("end", onEnd).on("error", onError);
  } catch (error) {
    finish(error as Error);
  }
}

function tooLarge(limit: number): Refusal {
  const message = `The request's body is over this route's limit of ${limit / 2 ** 20} MiB. A note's body is at most 256 KiB, and a mail 25 MiB.`;
  return new Refusal(413, "request_too_large", message);
}
