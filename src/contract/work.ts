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
export const work = z.object({ handoffs: ofOneKind, mail: ofOneKind, decisions: ofOneKind }).meta({ id: "Work" });

const STATES = [
  "closed",
  "held",
  "rejected",
  "with_owner",
  "scheduled",
  "snoozed",
  "paused",
  "over_budget",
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
    stalled: z.boolean().optional().describe("Of work in an inbox: it waits for a person, who can try it again."),
  })
  .meta({ id: "Explanation" });

export type Claiming = z.output<typeof claiming>;
export type Claim = z.output<typeof claim>;
export type Work = z.output<typeof work>;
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
};
