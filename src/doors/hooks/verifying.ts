import { hash, timingSafeEqual } from "node:crypto";
import type { HookRow } from "../../handoffs/hooks/hook-rows.js";
import { Refusal } from "../../platform/errors.js";
import type { Context } from "../../platform/runtime/context.js";
import { MINUTE, SECOND } from "../../platform/time.js";
import { type Header, SCHEMES } from "./schemes.js";

/** What Stripe, Slack and Standard Webhooks all use. */
const WINDOW = 5 * MINUTE;
const MOST_SIGNATURES = 20;

/** Refuses with 401. Without `body` it checks what the headers alone can show, so that we need not read a large one. */
export function verify({ services, now }: Context, hook: HookRow, header: Header, body?: Buffer): void {
  const scheme = SCHEMES[hook.kind];
  const offered = scheme.offered(header).filter(Boolean).slice(0, MOST_SIGNATURES);
  if (offered.length === 0) throw refused(`The call has no signature in ${scheme.proof}. Give the sender the secret.`);
  // Written so that a time which is no number fails too.
  if (scheme.signedAt && !(Math.abs(Number(scheme.signedAt(header)) * SECOND - now) <= WINDOW))
    throw refused(
      "The call's time is missing, or over 5 minutes from this server's. It is an old call, or a clock is wrong.",
    );
  if (!body && !scheme.isToken) return;

  const isGood = services.vault.openCurrent(hook, now).some((secret) => {
    const expected = digest(scheme.expected(secret, header, body ?? Buffer.alloc(0)));
    return offered.some((signature) => timingSafeEqual(digest(signature), expected));
  });
  if (isGood) return;
  throw refused(
    hook.needs_secret
      ? "The hook has not been given the sender's secret yet."
      : "The signature does not match. The sender has another secret, or the body was changed on its way.",
  );
}

/** Gives both sides one length, which a token's would otherwise betray. */
function digest(text: string): Buffer {
  return hash("sha256", text, "buffer");
}

function refused(message: string): Refusal {
  return new Refusal(401, "bad_signature", message);
}
