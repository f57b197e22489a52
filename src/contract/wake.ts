import { z } from "zod";
import * as field from "./fields.js";
import { operation } from "./operation.js";
import type { Work } from "./work.js";

export const WAKE_KINDS = ["webhook", "wakelane", "claude_routine", "openclaw", "hermes", "github", "ntfy"] as const;
export type WakeKind = (typeof WAKE_KINDS)[number];

const wakeTarget = z
  .object({
    lane: z.string(),
    kind: z.enum(WAKE_KINDS),
    url: z.string(),
    quiet_seconds: z.int(),
    signed: z.boolean().describe("It has a secret or a token."),
    signing_id: field.signingId,
    auth_header: z.string().nullable().describe("The header's name."),
    quiet_until: field.timestamp.nullable().describe("The end of the quiet period, while one runs."),
    failing_since: field.timestamp.nullable().describe("When a batch ran out of retries, until a call gets through."),
    updated_at: field.timestamp,
    edition: z.int().describe("Another number after each save."),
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
    kind: z.enum([...WAKE_KINDS, "run"]),
    exit_code: z.int().nullable().describe("Of a run."),
    count: z.int().describe("All that it carried. The lists of ids stop at 100 between them."),
    handoff_ids: z.array(z.string()),
    mail_ids: z.array(z.string()),
    approval_ids: z.array(z.string()),
    test: z.boolean(),
    can_retry: z.literal(true).optional().describe("A retry of this batch would call the target."),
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

/** What the wake kind `wakelane` sends. */
export interface LaneWakeBody extends Work {
  type: "lane.wake";
  lane: string;
  batch_id: string;
}

const ofLane = z.strictObject({ lane: field.laneName });

export const wakeOperations = {
  setWakeTarget: operation({
    route: "PUT /lanes/{lane}/wake",
    summary: "Say where a lane is woken. Work that was never delivered, or has stalled, is woken now.",
    access: "owner",
    input: z.strictObject({
      lane: field.laneName,
      kind: field
        .choice(...WAKE_KINDS)
        .optional()
        .describe("Left out: webhook, but a target of the kind wakelane keeps its kind."),
      url: field.url,
      secret: field.text
        .max(1024, "must be at most 1024 characters")
        .nullish()
        .describe(
          "Left out or empty: the present one is kept, or one is made. Null: calls are unsigned. For most presets, the host's token.",
        ),
      auth_header: field
        .optional(
          field.text
            .trim()
            .regex(
              /^[\w-]{1,100}: *[!-~][ -~]{0,4095}$/,
              "must be a header in printable ASCII, such as Authorization: Bearer TOKEN",
            ),
        )
        .describe("A header that each call to a webhook carries. Left out, it is kept. Null removes it."),
      quiet_seconds: field.wholeNumber(0, 86_400).optional().describe("120 on a new target; otherwise kept."),
      if_edition: field
        .optional(z.int())
        .describe("Save only if the target still has this edition or, with null, if the lane has no target."),
    }),
    output: wakeTarget.extend(secrets.partial().shape),
  }),

  listWakeKinds: operation({
    route: "GET /wake-kinds",
    summary: "List the kinds of wake target, each with the prompt to save on its host.",
    access: "any",
    input: field.nothing,
    output: field.pageOf(
      z.object({
        kind: z.enum(WAKE_KINDS),
        label: z.string(),
        example_url: z.string(),
        secret: z
          .enum(["shared", "token", "optional_token"])
          .describe("A shared secret is made for you. A token is the host's."),
        setup: z.string(),
        prompt: z.string().nullable(),
        is_preset: z.boolean().describe("It speaks one host's format, and takes no auth_header."),
      }),
    ),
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
    output: wakeTarget.extend(secrets.shape).partial({ standard_secret: true }),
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
