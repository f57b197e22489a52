import { createHmac } from "node:crypto";
import type { HookKind } from "../../contract/hooks.js";

/** How each kind of sender signs its calls, names its events, and checks a URL. */

/** A header's value, or "" if it is not there. */
export type Header = (name: string) => string;

export interface Parts {
  header: Header;
  /** The text at a path in the payload, if there is any. */
  text(...path: string[]): string | undefined;
  body: Buffer;
}

export interface Scheme {
  /** Where the signature goes, for the log. */
  proof: string;
  /** A sender that is changing its secret gives several. */
  offered(header: Header): string[];
  expected(secret: string, header: Header, body: Buffer): string;
  /** The body plays no part in it. */
  isToken?: true;
  /** In seconds since 1970. Only for a time that the signature covers. */
  signedAt?(header: Header): string;
  /** What is not JSON is a form, whose field `payload` may hold JSON. */
  postsForms?: true;
  event(parts: Parts): string | undefined;
  /** What every delivery of one call has in common. It must be signed, or a captured call could be made to look new. */
  identity(parts: Parts): string | Buffer | undefined;
  /** The answer, if this call only checks the URL. */
  handshake?(parts: Parts): object | undefined;
  /** A check that comes unsigned, and wants a bare 200. */
  isProbe?(body: Buffer): boolean;
  /** The sender would show an answer's body to a person. */
  wantsEmptyAnswer?: true;
}

function hmac(key: string | Buffer, prefix: string, body: Buffer, encoding: "hex" | "base64" = "hex"): string {
  return createHmac("sha256", key).update(prefix).update(body).digest(encoding);
}

/** https://docs.github.com/en/webhooks/using-webhooks/validating-webhook-deliveries */
const github: Scheme = {
  proof: "X-Hub-Signature-256",
  offered: (header) => [header("x-hub-signature-256")],
  expected: (secret, _header, body) => `sha256=${hmac(secret, "", body)}`,
  postsForms: true,
  event: ({ header }) => header("x-github-event"),
  // X-GitHub-Delivery is not signed.
  identity: ({ body }) => body,
  handshake: ({ header, text }) =>
    header("x-github-event") === "ping" || text("zen") ? { status: "ready" } : undefined,
};

function stripeValues(header: Header, name: string): string[] {
  return header("stripe-signature")
    .split(",")
    .flatMap((pair) => (pair.trim().startsWith(`${name}=`) ? [pair.trim().slice(name.length + 1)] : []));
}

const stripeTime = (header: Header): string => stripeValues(header, "t")[0] ?? "";

/** https://docs.stripe.com/webhooks#verify-manually. The key is the whole secret, whsec_ included. */
const stripe: Scheme = {
  proof: "Stripe-Signature",
  offered: (header) => stripeValues(header, "v1"),
  expected: (secret, header, body) => hmac(secret, `${stripeTime(header)}.`, body),
  signedAt: stripeTime,
  event: ({ text }) => text("type"),
  identity: ({ text, body }) => text("id") ?? body,
};

const slackTime = (header: Header): string => header("x-slack-request-timestamp");

/** https://docs.slack.dev/authentication/verifying-requests-from-slack */
const slack: Scheme = {
  proof: "X-Slack-Signature",
  offered: (header) => [header("x-slack-signature")],
  expected: (secret, header, body) => `v0=${hmac(secret, `v0:${slackTime(header)}:`, body)}`,
  signedAt: slackTime,
  postsForms: true,
  event: ({ text }) => text("event", "type") ?? text("type") ?? text("command"),
  // A command or a click has no event_id, but its trigger_id makes each body different.
  identity: ({ text, body }) => text("event_id") ?? body,
  handshake: ({ text }) => (text("type") === "url_verification" ? { challenge: text("challenge") } : undefined),
  isProbe: (body) => body.length < 1024 && new URLSearchParams(body.toString()).get("ssl_check") === "1",
  wantsEmptyAnswer: true,
};

/** https://docs.sentry.io/integrations/integration-platform/webhooks/. Its timestamp and Request-ID are not signed. */
const sentry: Scheme = {
  proof: "Sentry-Hook-Signature",
  offered: (header) => [header("sentry-hook-signature")],
  expected: (secret, _header, body) => hmac(secret, "", body),
  event: ({ header }) => header("sentry-hook-resource"),
  identity: ({ body }) => body,
};

const standardHeader = (header: Header, name: string): string => header(`webhook-${name}`) || header(`svix-${name}`);
const usualEvent = ({ text }: Parts): string | undefined => text("event") ?? text("type") ?? text("event_type");

/** https://www.standardwebhooks.com, which Svix sends under headers of its own. */
const standard: Scheme = {
  proof: "webhook-signature or svix-signature",
  offered: (header) => standardHeader(header, "signature").split(" "),
  expected(secret, header, body) {
    const key = Buffer.from(secret.replace(/^whsec_/, ""), "base64");
    return `v1,${hmac(key, `${standardHeader(header, "id")}.${standardHeader(header, "timestamp")}.`, body, "base64")}`;
  },
  signedAt: (header) => standardHeader(header, "timestamp"),
  event: (parts) => parts.text("type") ?? usualEvent(parts),
  identity: ({ header, body }) => standardHeader(header, "id") || body,
};

/** RFC 6750, section 2.1. */
const token: Scheme = {
  proof: "Authorization: Bearer",
  offered: (header) => [/^Bearer +(\S+)$/i.exec(header("authorization"))?.[1] ?? ""],
  expected: (secret) => secret,
  isToken: true,
  event: usualEvent,
  // A script may well say "the backup failed" twice, so only the sender can tell us that a call is a repeat.
  identity: ({ header, body }) =>
    header("idempotency-key") ? Buffer.concat([Buffer.from(`${header("idempotency-key")}\n`), body]) : undefined,
};

export const SCHEMES: Record<HookKind, Scheme> = { github, stripe, slack, sentry, standard, token };
