import { z } from "zod";
import { deliverySummary } from "./deliveries.js";
import * as field from "./fields.js";
import { note } from "./handoffs.js";
import { operation } from "./operation.js";

const ofLane = z.strictObject({ lane: field.laneName });
const pausing = z.object({ lane: z.string(), paused: z.boolean() });

export const steeringOperations = {
  cancelHandoff: operation({
    route: "POST /handoffs/{id}/cancel",
    summary: "Call off a handoff that you sent. A run that has no other work is stopped.",
    access: "any",
    input: z.strictObject({
      id: field.id,
      reason: field.optional(field.text.max(10_000, "must be at most 10,000 characters")),
      if_open_with: field.ifOpenWith,
    }),
    output: note,
  }),
  reassignHandoff: operation({
    route: "POST /handoffs/{id}/reassign",
    summary: "Move a handoff that you sent to another lane. It keeps its id, its thread, its files and its sender.",
    access: "any",
    input: z.strictObject({ id: field.id, to: field.laneName, if_open_with: field.ifOpenWith }),
    output: note,
  }),
  reopenHandoff: operation({
    route: "POST /handoffs/{id}/reopen",
    summary: "Bring back a closed handoff. Its lane is woken for it again.",
    access: "owner",
    input: z.strictObject({ id: field.id }),
    output: note,
  }),
  reopenDelivery: operation({
    route: "POST /deliveries/{id}/reopen",
    summary:
      "Bring back a mail. A rejected one is held again or awaits approval again, and a closed one is open again.",
    access: "owner",
    input: z.strictObject({ id: field.id }),
    output: deliverySummary,
  }),
  pauseLane: operation({
    route: "POST /lanes/{lane}/pause",
    summary: "Stop a lane's wakes and its run. Work still lands, and waits.",
    access: "owner",
    input: ofLane,
    output: pausing,
  }),
  resumeLane: operation({
    route: "POST /lanes/{lane}/resume",
    summary: "Wake a paused lane for all that has waited.",
    access: "owner",
    input: ofLane,
    output: pausing,
  }),
  retryWork: operation({
    route: "POST /lanes/{lane}/retry",
    summary: "Give a lane's stalled work another try.",
    access: "owner",
    input: ofLane.extend({ id: field.optional(field.id).describe("Only this handoff, mail or decision.") }),
    output: z.object({
      retried: z.int(),
      blocked: z
        .int()
        .describe("Stalled work that no try would help, as when nothing wakes the lane. `why` has the cause."),
    }),
  }),
};
