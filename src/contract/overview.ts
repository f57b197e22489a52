import { z } from "zod";
import { deliverySummary } from "./deliveries.js";
import * as field from "./fields.js";
import { download } from "./mail-fields.js";
import { operation } from "./operation.js";

const laneState = z
  .object({
    name: z.string(),
    state: z.enum([
      "active",
      "quiet",
      "pull_only",
      "no_runner",
      "retrying",
      "failing",
      "withheld",
      "not_listening",
      "stalled",
      "paused",
      "over_budget",
    ]),
    detail: z.string().describe("The same in a sentence."),
    paused: z.boolean().describe("The owner has paused it."),
    stalled: z.boolean().describe("Some of its work has stalled."),
    open_handoffs: z.int(),
    open_mail: z.int(),
    wake_kind: z.string().nullable().describe("Null if it has no wake target."),
    quiet_until: field.timestamp.nullable(),
    failing_since: field.timestamp.nullable(),
    runner: z.enum(["running", "connected", "gone"]).nullable().describe("Null if it has never had one."),
    runner_seen_at: field.timestamp.nullable(),
    not_listening_since: field.timestamp
      .nullable()
      .describe("Its wakes are delivered, but it has not read its inbox since then."),
    last_wake: field.attempt.nullable(),
  })
  .meta({ id: "LaneState" });

export type LaneState = z.output<typeof laneState>;

export const overviewOperations = {
  getOverview: operation({
    route: "GET /overview",
    summary: "Count what waits for the owner, and the wakes of the last 14 days.",
    access: "owner",
    input: field.nothing,
    output: z.object({
      waiting: z.object({
        approvals: z.int(),
        held_mail: z.int(),
        handoffs: z.int(),
        mail: z.int().describe("Open mail at the addresses of the owner's own lane."),
      }),
      oldest_mail: z.array(deliverySummary).describe("The first few of that mail."),
      digests: z
        .array(z.string())
        .describe(
          "Open notes to the owner that only say that approvals or held mail wait. They are not in `handoffs`.",
        ),
      has_password: z.boolean(),
      offers_overage: z.boolean().describe("The plan has an allowance, and lets the owner go past it."),
      days: z
        .array(z.object({ day: z.iso.date(), delivered: z.int(), failed: z.int() }))
        .describe("UTC, oldest first. A wake counts once, on the day of its first attempt. Tests do not count."),
    }),
  }),

  exportAccount: operation({
    route: "GET /export",
    summary: "Download all that the account holds, apart from secrets, as lines of JSON.",
    access: "owner",
    input: field.nothing,
    output: download,
  }),
  listLaneStates: operation({
    route: "GET /overview/lanes",
    summary: "List the lanes with their open work and how their wakes are going, oldest first.",
    access: "owner",
    input: z.strictObject({ name: field.laneName.optional(), ...field.paging }),
    output: field.pageOf(laneState),
  }),
};
