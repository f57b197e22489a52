import { z } from "zod";
import * as field from "./fields.js";
import { MAIL_EVENTS, ownAddress } from "./mail-fields.js";
import { operation } from "./operation.js";

const subscription = z
  .object({
    id: z.string(),
    address: z.string(),
    address_id: z.string(),
    url: z.string(),
    events: z.array(z.enum(MAIL_EVENTS)),
    status: z.enum(["active", "paused"]),
    failures: z.int().describe("In a row."),
    signing_id: field.signingId,
    key_id: z.string().describe("The subscription ends with this key."),
    created_at: field.timestamp,
  })
  .meta({ id: "Subscription" });

const withSecret = subscription.extend({ secret: z.string().describe("Shown in this answer only.") });

const eventAttempt = z
  .object({
    event_id: z.string().nullable().describe("Null for a challenge."),
    type: z.string(),
    ...field.attempt.shape,
  })
  .meta({ id: "EventAttempt" });

const streamEvent = z
  .object({
    type: z.enum([...MAIL_EVENTS, "handoff.received"]),
    timestamp: field.timestamp,
    data: z.object({ event_id: z.string(), address_id: z.string().nullable(), object_id: z.string() }),
  })
  .meta({ id: "Event" });

export type Subscription = z.output<typeof subscription>;
export type EventAttempt = z.output<typeof eventAttempt>;
/** An entry of the stream, and the body of a subscription's call. */
export type StreamEvent = z.output<typeof streamEvent>;

/** Standard Webhooks, "Signature scheme": 24 to 64 bytes. */
export const standardSecret = field.text
  .trim()
  .refine(
    (secret) => /^whsec_[A-Za-z0-9+/]{32,86}={0,2}$/.test(secret),
    "must be whsec_ followed by 24 to 64 bytes in base64",
  );

const byId = z.strictObject({ id: field.id });

export const subscriptionOperations = {
  createSubscription: operation({
    route: "POST /subscriptions",
    summary: "Have an address's events posted to a URL, which must first answer a challenge.",
    access: "any",
    status: 201,
    input: z.strictObject({
      address: ownAddress,
      url: field.url,
      events: field.optional(
        field.listUpTo(50, field.choice(...MAIL_EVENTS)).min(1, "must not be empty; leave it out for every type"),
      ),
      secret: field.optional(standardSecret).describe("Left out, one is made."),
    }),
    output: withSecret,
  }),

  listSubscriptions: operation({
    route: "GET /subscriptions",
    summary: "List your lane's subscriptions, oldest first. The owner sees all.",
    access: "any",
    input: z.strictObject({ address: ownAddress.optional(), ...field.paging }),
    output: field.pageOf(subscription),
  }),

  getSubscription: operation({
    route: "GET /subscriptions/{id}",
    summary: "Read one subscription, without its secret.",
    access: "any",
    input: byId,
    output: subscription,
  }),

  deleteSubscription: operation({
    route: "DELETE /subscriptions/{id}",
    summary: "End a subscription, and drop the events that wait for it.",
    access: "any",
    input: byId,
    output: field.deleted,
  }),

  resumeSubscription: operation({
    route: "POST /subscriptions/{id}/resume",
    summary: "Send what has collected, oldest first, and go on.",
    access: "any",
    input: byId,
    output: subscription.extend({
      pending_events: z.int(),
      expired_events: z.int().describe("Events that had waited 30 days, and were dropped."),
    }),
  }),

  rotateSubscriptionSecret: operation({
    route: "POST /subscriptions/{id}/rotate",
    summary: "Make a new secret. Both sign for 24 hours.",
    access: "any",
    input: byId,
    output: withSecret,
  }),

  listSubscriptionAttempts: operation({
    route: "GET /subscriptions/{id}/attempts",
    summary: "Read a subscription's calls, newest first.",
    access: "any",
    input: z.strictObject({ id: field.id, ...field.paging }),
    output: field.pageOf(eventAttempt),
  }),

  listCallbacks: operation({
    route: "GET /callbacks",
    summary: "List the webhooks that a lane's MCP hosts have subscribed, oldest first.",
    access: "owner",
    input: z.strictObject({ lane: field.laneName, ...field.paging }),
    output: field.pageOf(
      z.object({
        id: z.string(),
        key_id: z.string(),
        event: z.string(),
        host: z.string(),
        expires_at: field.timestamp.nullable(),
        delivered_at: field.timestamp.nullable(),
        failing_since: field.timestamp.nullable(),
        last_error: z.string().nullable(),
      }),
    ),
  }),
  readStream: operation({
    route: "GET /stream",
    summary: "Read your lane's events from a cursor, oldest first. `Accept: text/event-stream` follows them.",
    access: "any",
    input: z.strictObject({
      cursor: field.text
        .trim()
        .regex(/^(now|\d{1,15}(\.[0-9a-f]{8})?)$/, "must be a next_cursor from this stream, or now")
        .optional(),
      address: ownAddress.optional(),
      wait: field.seconds(300).default(0).describe("Seconds to wait if there is nothing yet."),
      handoffs: z.boolean().default(false).describe("Also handoff.received."),
      limit: field.paging.limit,
    }),
    output: z.object({ data: z.array(streamEvent), next_cursor: z.string() }),
  }),
};
