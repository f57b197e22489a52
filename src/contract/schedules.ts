import { z } from "zod";
import { faultInCron, tidyCron } from "./cron.js";
import * as field from "./fields.js";
import { outcome } from "./handoffs.js";
import { operation } from "./operation.js";
import { faultInZone, tidyZone } from "./time-zones.js";

/** Each of a schedule's handoffs stores the body again, so it is smaller than that of a handoff sent by hand. */
const LARGEST_BODY_BYTES = 16 * 1024;

function checked(tidy: (typed: string) => string, faultIn: (text: string) => string | undefined): z.ZodString {
  return field.text
    .max(300, { error: "must be at most 300 characters", abort: true })
    .overwrite(tidy)
    .superRefine((text, context) => {
      const fault = faultIn(text);
      if (fault) context.addIssue(fault);
    });
}

const settings = z.strictObject({
  to: field.laneName,
  summary: field.summary,
  body: field
    .optional(
      field.text.refine(
        (text) => Buffer.byteLength(text) <= LARGEST_BODY_BYTES,
        `must be at most 16 KiB (${LARGEST_BODY_BYTES} bytes)`,
      ),
    )
    .describe("Up to 16 KiB."),
  cron: checked(tidyCron, faultInCron).describe('Five fields, such as "0 3 * * mon-fri", or a name such as "@daily".'),
  timezone: checked(tidyZone, faultInZone).describe('An IANA zone, such as "Europe/Berlin".'),
  paused: field.optional(z.boolean()),
});

const schedule = z
  .object({
    id: z.string(),
    to: z.string(),
    summary: z.string(),
    body: z.string(),
    cron: z.string(),
    timezone: z.string(),
    in_words: z.string().describe("What the cron line says."),
    paused: z.boolean(),
    next_at: field.timestamp.nullable().describe("Null while it is paused."),
    last_handoff: z
      .object({
        id: z.string(),
        thread_id: z.string(),
        status: z.enum(["open", "snoozed", "closed"]),
        outcome: outcome.nullable().describe("Once it is closed."),
        result_id: z.string().nullable().describe("The note that it was closed with."),
        created_at: field.timestamp,
      })
      .nullable()
      .describe("Null before the first, or if its thread has been deleted."),
    skipped: z
      .object({ count: z.int(), last_at: field.timestamp, why: z.string() })
      .nullable()
      .describe("The runs that have been skipped since the last handoff."),
    created_at: field.timestamp,
  })
  .meta({ id: "Schedule" });

export type Schedule = z.output<typeof schedule>;

/** A schedule's handoffs are from `schedule:ID`, which people paste whole. */
const one = z.strictObject({ id: field.id.overwrite((id) => id.replace(/^schedule:/, "")) });

export const scheduleOperations = {
  createSchedule: operation({
    route: "POST /schedules",
    summary: "Have a lane sent a handoff at the times of a cron line.",
    access: "owner",
    status: 201,
    idempotent: true,
    input: settings,
    output: schedule,
  }),
  listSchedules: operation({
    route: "GET /schedules",
    summary: "List the schedules, oldest first.",
    access: "owner",
    input: z.strictObject(field.paging),
    output: field.pageOf(schedule),
  }),
  getSchedule: operation({
    route: "GET /schedules/{id}",
    summary: "Read a schedule, with its next run and its last handoff.",
    access: "owner",
    input: one,
    output: schedule,
  }),
  updateSchedule: operation({
    route: "PATCH /schedules/{id}",
    summary: "Change, pause or resume a schedule. What you leave out stays as it is.",
    access: "owner",
    input: one.extend(settings.partial().shape),
    output: schedule,
  }),
  runSchedule: operation({
    route: "POST /schedules/{id}/run",
    summary: "Send a schedule's handoff once now, even if it is paused. Its times stay as they are.",
    access: "owner",
    idempotent: true,
    input: one,
    output: schedule,
  }),
  deleteSchedule: operation({
    route: "DELETE /schedules/{id}",
    summary: "Delete a schedule. The handoffs that it has sent stay.",
    access: "owner",
    input: one,
    output: field.deleted,
  }),
};
