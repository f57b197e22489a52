import { createHash } from "node:crypto";
import { type HookRow, hookById } from "../../handoffs/hooks/hook-rows.js";
import { logHandshake, logTurnedAway, logUnverified, takeCall } from "../../handoffs/hooks/intake.js";
import { notFound, Refusal } from "../../platform/errors.js";
import { readContext, type Services } from "../../platform/runtime/context.js";
import { shorten, storable } from "../../platform/text.js";
import { readPayload } from "./payload.js";
import { type Header, type Parts, SCHEMES } from "./schemes.js";
import { verify } from "./verifying.js";

const LONGEST_EVENT = 200;

export interface Knock {
  hookId: string;
  header: Header;
  /** It has said that its body is too small to be worth refusing unread. */
  isSmall: boolean;
  readBody(): Promise<Buffer>;
}

/** Resolves to the body of a 200, once the call is on disk. Each refusal goes into the hook's log. */
export async function receiveCall(
  services: Services,
  { hookId, header, isSmall, readBody }: Knock,
): Promise<object | undefined> {
  let hook = await requireHook(services, hookId);
  let isVerified = false;
  try {
    if (!isSmall) verify(readContext(services), hook, header);
    const body = await readBody();
    if (SCHEMES[hook.kind].isProbe?.(body)) return undefined;
    // A body can take minutes, in which the owner may have replaced the secret.
    hook = await requireHook(services, hookId);
    verify(readContext(services), hook, header, body);
    isVerified = true;
    return await answer(services, hook, header, body);
  } catch (error) {
    if (error instanceof Refusal && error.status !== 404) {
      // A call that was too large to read, or came at a busy moment, may well have been the sender's.
      const wasTurnedAway = isVerified || error.status === 413 || error.status === 429;
      await (wasTurnedAway ? logTurnedAway : logUnverified)(services, hook, error.message);
    }
    throw error;
  }
}

async function requireHook(services: Services, id: string): Promise<HookRow> {
  const hook = /^hook_[0-9a-f]{32}$/.test(id) && (await hookById(readContext(services), id));
  if (!hook) throw notFound("such hook", "Check the URL against the one that `wakelane hook list` shows.");
  return hook;
}

async function answer(services: Services, hook: HookRow, header: Header, body: Buffer): Promise<object | undefined> {
  const scheme = SCHEMES[hook.kind];
  const { payload, file } = readPayload(scheme, header, body);
  const parts: Parts = { header, body, text: (...path) => textAt(payload, path) };
  const event = storable(shorten(scheme.event(parts) ?? "", LONGEST_EVENT)) || null;
  const handshake = scheme.handshake?.(parts);
  if (handshake) {
    await logHandshake(services, hook, event);
    return handshake;
  }
  const identity = scheme.identity(parts);
  const mark =
    identity === undefined ? null : createHash("sha256").update(hook.id).update(identity).digest("base64url");
  const status = await takeCall(services, hook, { event, mark, payload, file });
  return scheme.wantsEmptyAnswer ? undefined : { status };
}

function textAt(payload: unknown, path: string[]): string | undefined {
  const found = path.reduce((value, name) => (value as Record<string, unknown> | undefined)?.[name], payload);
  return typeof found === "string" && found !== "" ? found : undefined;
}
