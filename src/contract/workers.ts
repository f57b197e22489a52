import { z } from "zod";
import { approvalOperations } from "./approvals.js";
import { delivery } from "./deliveries.js";
import * as field from "./fields.js";
import { handoffOperations, note } from "./handoffs.js";
import { operation } from "./operation.js";

export const WORKER_CLAIM_PREFIX = "wrk_";
export const WORKER_LEASE_SECONDS = 60;

const claimId = field.text.regex(/^wrk_[0-9a-f]{16,32}$/, "must be wrk_ and 16 to 32 random hex digits");
const leaseSeconds = field.wholeNumber(3, 3600).default(WORKER_LEASE_SECONDS);
const approval = approvalOperations.getApproval.output;

const history = {
  attempt: z.int().describe("1, and one more for each try that it has used up."),
  results: z.array(note).describe("The results of the handoffs that you sent about it, oldest first."),
  unanswered: z.array(note).describe("Those of them that have no result: still open, or closed without one."),
  decisions: z.array(approval).describe("The decided approvals that you asked for about it, oldest first."),
};

const piece = z
  .union([
    z.object({ type: z.literal("handoff"), ...note.shape, ...history }),
    z.object({ type: z.literal("result"), ...note.shape, ...history }),
    z.object({ type: z.literal("notice"), ...note.shape, ...history }),
    z.object({ type: z.literal("mail"), ...delivery.shape, ...history }),
    z.object({ type: z.literal("decision"), ...approval.shape, ...history }),
  ])
  .meta({ id: "Piece" });

export type Piece = z.output<typeof piece>;

export const workerOperations = {
  takeWork: operation({
    route: "POST /work",
    summary: "For a loop: wait until the lane has a piece of work, claim it, and read it in full.",
    access: "any",
    input: z.strictObject({
      claim_id: claimId.describe("New for each piece. Asking again with it gives the same piece."),
      wait: field.seconds(300).default(0),
      lease_seconds: leaseSeconds,
    }),
    output: z.object({ piece: piece.nullable() }),
  }),
  renewWork: operation({
    route: "POST /work/{claim_id}/renew",
    summary: "For a loop: keep a piece for another lease, and wait to hear if it is taken away.",
    access: "any",
    input: z.strictObject({
      claim_id: claimId,
      wait: field
        .seconds(20)
        .default(0)
        .describe("The lease is renewed at once. The answer then waits this long for a stop."),
      lease_seconds: leaseSeconds,
    }),
    output: z.object({
      stop: z
        .enum(["claim_lost", "lane_paused"])
        .nullable()
        .describe("claim_lost: the piece was cancelled, moved, snoozed or closed, or the lease ran out."),
    }),
  }),
  finishWork: operation({
    route: "POST /work/{claim_id}/finish",
    summary: "For a loop: close a piece, or give it back. Nothing happens unless the claim still holds.",
    access: "any",
    input: handoffOperations.closeHandoff.input.omit({ id: true, if_open_with: true }).extend({
      claim_id: claimId,
      ended: field
        .choice("returned", "threw", "stopped")
        .default("returned")
        .describe("threw gives it back as a failed try, and stopped without using a try."),
    }),
    output: z.object({
      status: z
        .enum(["closed", "left_open", "claim_lost"])
        .describe("left_open if it was given back, or your lane has asked about it."),
    }),
  }),
};
