import type { Client } from "../../src/client/client.js";
import { randomId } from "../../src/client/retrying.js";
import type { CallOptions } from "../../src/client/transport.js";
import type { Operation } from "../../src/contract/operation.js";
import { type OperationName, operationNames, operations } from "../../src/contract/operations.js";
import { HOUR } from "../../src/platform/time.js";
import { keep, kept } from "./kept.js";
import { stillStands } from "./still-stands.js";

type Call = (input?: object, options?: CallOptions) => Promise<unknown>;

/** After this long, the same send is taken for a new one. */
const REPEATS_WITHIN = HOUR;

/** A client with which a second press, after a lost answer, makes nothing twice. */
export function repeatable(client: Client): Client {
  const keyed = operationNames
    .filter((name) => (operations[name] as Operation).idempotent)
    .map((name) => [name, keepingKey(client, name)]);
  return { ...client, ...Object.fromEntries(keyed), uploadFile: uploadingOnce(client.uploadFile) };
}

function keepingKey(client: Client, name: OperationName): Call {
  return async (input = {}, options = {}) => {
    const slot = `unanswered ${name} ${checksum(JSON.stringify(input))}`;
    function send(key: string): Promise<unknown> {
      keep(slot, { key, at: Date.now() });
      return (client[name] as Call)(input, { idempotencyKey: key, ...options });
    }
    const earlier = kept<{ key: string; at: number }>(slot);
    const isRepeat = earlier && Date.now() - earlier.at < REPEATS_WITHIN;
    let answer = await send(isRepeat ? earlier.key : randomId());
    // The server repeats its first answer even if that was undone since, and then this press asks for something new.
    if (isRepeat && !(await stillStands(client, name, answer))) answer = await send(randomId());
    keep(slot, undefined);
    return answer;
  };
}

/** FNV-1a. The input may hold a secret, so it is not kept itself, and plain http has no `crypto.subtle`. */
function checksum(text: string): number {
  let sum = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) sum = Math.imul(sum ^ text.charCodeAt(at), 0x01000193);
  return sum >>> 0;
}

/** A file that was uploaded again would have a new id, and make the repeated send look like another. */
function uploadingOnce(upload: Client["uploadFile"]): Client["uploadFile"] {
  const uploads = new WeakMap<object, { answer: Awaited<ReturnType<typeof upload>>; at: number }>();
  return async (input, options) => {
    const content = input.content as object;
    const earlier = uploads.get(content);
    if (earlier && Date.now() - earlier.at < REPEATS_WITHIN) return earlier.answer;
    const answer = await upload(input, options);
    uploads.set(content, { answer, at: Date.now() });
    return answer;
  };
}
