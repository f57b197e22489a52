import { z } from "zod";
import * as field from "./fields.js";
import { operation } from "./operation.js";

const claiming = z.strictObject({
  id: field.id,
  lease_seconds: field.optional(field.wholeNumber(0, 86_400)).describe("300 if left out. 0 gives the claim back."),
  claim_id: field.optional(field.id).describe("Of a claim that you hold, to renew it or give it back."),
});

const claim = z.object({ id: z.string(), claim_id: z.string(), expires_at: field.timestamp }).meta({ id: "Claim" });

const ofOneKind = z.object({
  count: z.int(),
  ids: z.array(z.string()).describe("The oldest 20, or in a wake of the kind wakelane, all."),
});

/** Ids are ours, so nothing in here was written by a sender. */
const work = z.object({ handoffs: ofOneKind, mail: ofOneKind, decisions: ofOneKind }).meta({ id: "Work" });

const run = z.object({ id: z.string(), lane: z.string(), work, lease_seconds: z.int() }).meta({ id: "Run" });

const runId = field.text.regex(/^run_[0-9a-f]{16,32}$/, "must be run_ and 16 to 32 random hex digits");

const STATES = [
  "closed",
  "held",
  "rejected",
  "with_owner",
  "scheduled",
  "snoozed",
  "sending",
  "claimed",
  "waiting",
  "running",
  "waking",
  "quiet_period",
  "allowance_used_up",
  "target_failing",
  "runs_failing",
  "runs_capped",
  "no_runner",
  "never_read",
  "read",
] as const;

const explanation = z
  .object({
    id: z.string(),
    state: z.enum(STATES),
    why: z.string().describe("A plain sentence. If the work has come back, one before it says why."),
    timeline: field.timeline.nullable(),
  })
  .meta({ id: "Explanation" });

export type Claiming = z.output<typeof claiming>;
export type Claim = z.output<typeof claim>;
export type Work = z.output<typeof work>;
export type Run = z.output<typeof run>;
export type Explanation = z.output<typeof explanation>;

export const workOperations = {
  claimHandoff: operation({
    route: "POST /handoffs/{id}/claim",
    summary: "Take a handoff for a while, so that no other run of your lane works on it.",
    access: "any",
    input: claiming,
    output: claim,
  }),
  claimDelivery: operation({
    route: "POST /deliveries/{id}/claim",
    summary: "Take a mail for a while, so that no other run of your lane works on it.",
    access: "any",
    input: claiming,
    output: claim,
  }),
  explain: operation({
    route: "GET /why/{id}",
    summary: "Say why a handoff, a mail or an approval has not been handled yet.",
    access: "any",
    input: z.strictObject({ id: field.id }),
    output: explanation,
  }),
  startRun: operation({
    route: "POST /runs",
    summary: "For a runner: wait until the lane has work and no other run, and take it.",
    access: "any",
    input: z.strictObject({
      id: runId.describe("New for each run. Asking again with it gives the same run."),
      wait: field.seconds(300).default(0),
      max_per_hour: field.wholeNumber(1, 3600).default(30),
      catch_up: z
        .boolean()
        .default(false)
        .describe("The runner has just started, so work that was given up gets one more try."),
      user: field.optional(field.textUpTo(300)).describe("The runner's UID@HOSTNAME."),
    }),
    output: z.object({
      run: run.nullable(),
      capped_until: field.timestamp.nullable().describe("Work is due, but max_per_hour holds it back until then."),

      runs_as_server: z.boolean().describe("That user can read the server's data."),
    }),
  }),
  renewRun: operation({
    route: "POST /runs/{id}/renew",
    summary: "For a runner: keep the lane for another lease.",
    access: "any",
    input: z.strictObject({ id: runId }),
    output: z.object({ lease_seconds: z.int() }),
  }),
  finishRun: operation({
    route: "POST /runs/{id}/finish",
    summary: "For a runner: say how the run ended, and let go of the lane.",
    access: "any",
    input: z.strictObject({
      id: runId,
      ended: field.choice("exited", "timed_out", "stopped", "not_started").default("exited"),
      exit_code: field.optional(field.wholeNumber(0, 2 ** 31 - 1)),
    }),
    output: z.object({ error: z.string().nullable(), next_attempt_at: field.timestamp.nullable() }),
  }),
};
