import { z } from "zod";
import * as field from "./fields.js";
import { operation } from "./operation.js";

const wakeTarget = z
  .object({
    lane: z.string(),
    kind: z.literal("webhook"),
    url: z.string(),
    quiet_seconds: z.int(),
    signed: z.boolean(),
    quiet_until: field.timestamp.nullable().describe("The end of the quiet period, while one runs."),
    failing_since: field.timestamp.nullable().describe("When a batch ran out of retries, until a call gets through."),
    updated_at: field.timestamp,
  })
  .meta({ id: "WakeTarget" });

const secrets = z.object({
  secret: z.string().describe("Shown in this answer only."),
  standard_secret: z.string().describe("The same key, for Standard Webhooks libraries."),
});

const wakeAttempt = z
  .object({
    batch_id: z.string(),
    lane: z.string(),
    ...field.attempt.shape,
    handoff_ids: z.array(z.string()),
    test: z.boolean(),
  })
  .meta({ id: "WakeAttempt" });

export type WakeTarget = z.output<typeof wakeTarget>;
export type WakeAttempt = z.output<typeof wakeAttempt>;

export interface WakeHandoff {
  handoff_id: string;
  from: string;
  summary: string;
  read_url: string;
}

/** What a webhook receives. The top-level handoff is the first of `handoffs`. */
export interface WakeBody extends WakeHandoff {
  lane: string;
  count: number;
  handoffs: WakeHandoff[];
  batch_id: string;
  at: string;
}

const ofLane = z.strictObject({ lane: field.laneName });

export const wakeOperations = {
  setWakeTarget: operation({
    route: "PUT /lanes/{lane}/wake",
    summary: "Say where a lane is woken. Open handoffs that were never delivered are woken now.",
    access: "owner",
    input: z.strictObject({
      lane: field.laneName,
      kind: field.choice("webhook").default("webhook"),
      url: field.url,
      secret: field.text
        .max(1024, "must be at most 1024 characters")
        .nullish()
        .describe("Left out or empty: the present one is kept, or one is made. Null: calls are unsigned."),
      quiet_seconds: field.wholeNumber(0, 86_400).optional().describe("120 on a new target; otherwise kept."),
    }),
    output: wakeTarget.extend(secrets.partial().shape),
  }),

  getWakeTarget: operation({
    route: "GET /lanes/{lane}/wake",
    summary: "Read a lane's wake target, without its secret.",
    access: "owner",
    input: ofLane,
    output: wakeTarget,
  }),

  deleteWakeTarget: operation({
    route: "DELETE /lanes/{lane}/wake",
    summary: "Stop waking a lane. Its handoffs wait in its inbox.",
    access: "owner",
    input: ofLane,
    output: field.deleted,
  }),

  rotateWakeSecret: operation({
    route: "POST /lanes/{lane}/wake/rotate",
    summary: "Make a new secret. The old one also signs `webhook-signature` for 24 hours.",
    access: "owner",
    input: ofLane,
    output: wakeTarget.extend(secrets.shape),
  }),

  testWakeTarget: operation({
    route: "POST /lanes/{lane}/wake/test",
    summary: "Call the target once with a sample wake, and give the outcome.",
    access: "owner",
    input: ofLane,
    output: wakeAttempt,
  }),

  listWakes: operation({
    route: "GET /wakes",
    summary: "Read the delivery log, newest first. A lane key reads its own lane's.",
    access: "any",
    input: z.strictObject({ lane: field.laneName.optional(), ...field.paging }),
    output: field.pageOf(wakeAttempt),
  }),

  retryWake: operation({
    route: "POST /wakes/{batch_id}/retry",
    summary: "Try a failed batch again now, under the same batch_id.",
    access: "owner",
    status: 202,
    input: z.strictObject({ batch_id: field.id }),
    output: z.object({ batch_id: z.string(), attempt: z.int() }),
  }),

  getUsage: operation({
    route: "GET /usage",
    summary: "Read this month's wakes against the allowance.",
    access: "any",
    input: field.nothing,
    output: z.object({
      month: z.string(),
      wakes: z.int(),
      allowance: z.int().nullable().describe("Null is no limit."),
      overage_wakes: z.int(),
      overage_usd: z.number(),
      plan: z.string(),
      overage: z.boolean(),
    }),
  }),
};
