import type { HookKind } from "../../src/contract/hooks.js";

/** `secret` is what the sender calls it, if the sender makes it. */
export const SENDERS: Record<HookKind, { name: string; secret?: string }> = {
  github: { name: "GitHub" },
  stripe: { name: "Stripe", secret: "Signing secret" },
  slack: { name: "Slack", secret: "Signing Secret" },
  sentry: { name: "Sentry", secret: "Client Secret" },
  standard: { name: "Standard Webhooks or Svix" },
  token: { name: "Anything with a bearer token" },
};
