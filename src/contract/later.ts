import { z } from "zod";
import * as field from "./fields.js";
import { operation } from "./operation.js";
import { WHEN_IN_WORDS, when } from "./when.js";

const laterWork = z
  .object({
    id: z.string().describe("Calls it off. It is the id of the handoff or the mail, unless this is a follow-up."),
    kind: z.enum(["handoff", "mail", "snooze", "follow_up"]),
    object_id: z.string().describe("The handoff or the mail."),
    lane: z.string().describe("The lane that sent it, or whose work is snoozed."),
    to: z.array(z.string()).describe("The lane that it will wake, or the recipients of a mail."),
    summary: z.string().describe("The handoff's summary, or the mail's subject."),
    at: field.timestamp,
  })
  .meta({ id: "LaterWork" });

const snoozing = z.strictObject({ id: field.id, until: when.describe(WHEN_IN_WORDS) });
const snoozed = z.object({ id: z.string(), until: field.timestamp }).meta({ id: "Snoozed" });

export type LaterWork = z.output<typeof laterWork>;
export type Snoozing = z.output<typeof snoozing>;
export type Snoozed = z.output<typeof snoozed>;

export const laterOperations = {
  snoozeHandoff: operation({
    route: "POST /handoffs/{id}/snooze",
    summary: "Take an open handoff out of its inbox until a time, when it wakes its lane again.",
    access: "any",
    input: snoozing.extend({ if_open_with: field.ifOpenWith }),
    output: snoozed,
  }),
  snoozeDelivery: operation({
    route: "POST /deliveries/{id}/snooze",
    summary: "Take an open mail out of its inbox until a time, when it wakes its lane again.",
    access: "any",
    input: snoozing,
    output: snoozed,
  }),
  listLater: operation({
    route: "GET /later",
    summary: "List what you have set for later, soonest first. The owner sees every lane's.",
    access: "any",
    input: z.strictObject({
      lane: field.laneName.optional(),
      limit: field.paging.limit,
      cursor: field.text.regex(/^\d{1,15}-\d{1,15}$/, "must be the next_cursor of an earlier page").optional(),
    }),
    output: field.pageOf(laterWork),
  }),
  callOff: operation({
    route: "DELETE /later/{id}",
    summary: "Call off a later handoff, a later mail or a follow-up. Snoozed work comes back now.",
    access: "any",
    input: z.strictObject({ id: field.id }),
    output: laterWork,
  }),
};
