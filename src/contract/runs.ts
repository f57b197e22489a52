import { z } from "zod";
import * as field from "./fields.js";
import { operation } from "./operation.js";
import { work } from "./work.js";

const run = z.object({ id: z.string(), lane: z.string(), work, lease_seconds: z.int() }).meta({ id: "Run" });

const runId = field.text.regex(/^run_[0-9a-f]{16,32}$/, "must be run_ and 16 to 32 random hex digits");

/** What an agent host says that a run has cost. Each is null if it did not say. */
const spending = z.object({
  cost_usd: z.number().nullable(),
  input_tokens: z.int().nullable().describe("With those that came from a cache."),
  output_tokens: z.int().nullable(),
});

const tokens = field.optional(field.wholeNumber(0, 10 ** 12));
const dollars = z
  .number()
  .min(0, "must not be negative")
  .max(10 ** 6, "must be at most 1,000,000");
const reported = z.strictObject({ cost_usd: field.optional(dollars), input_tokens: tokens, output_tokens: tokens });

const runRecord = z
  .object({
    id: z.string(),
    lane: z.string(),
    started_at: field.timestamp,
    ended_at: field.timestamp.nullable().describe("Null while it runs."),
    exit_code: z.int().nullable(),
    status: z.enum(["running", "succeeded", "failed", "stopped"]),
    error: z.string().nullable().describe("Why it failed or was stopped, in the server's words."),
    work,
    ...spending.shape,
  })
  .meta({ id: "RunRecord" });

const budget = z.object({
  lane: z.string(),
  usd: z.number().nullable(),
  tokens: z.int().nullable().describe("Input and output together."),
  is_spent: z.boolean(),
  warning: z.string().nullable().describe("Set if the lane's runs do not report what this budget limits."),
});

export const LARGEST_OUTPUT_BYTES = 64 * 1024;

export type RunRecord = z.output<typeof runRecord>;
export type Run = z.output<typeof run>;

export const runOperations = {
  startRun: operation({
    route: "POST /runs",
    summary: "For a runner: wait until the lane has work and no other run, and take it.",
    access: "any",
    input: z.strictObject({
      id: runId.describe("New for each run. Asking again with it gives the same run. Go on with the id in the answer."),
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
      paused: z.boolean().describe("The owner has paused the lane, so no run starts."),
      over_budget_until: field.timestamp
        .nullable()
        .describe("The lane has spent its daily budget, so no run starts until then, unless the owner raises it."),
      runs_as_server: z.boolean().describe("That user can read the server's data."),
    }),
  }),
  renewRun: operation({
    route: "POST /runs/{id}/renew",
    summary: "For a runner: keep the lane for another lease.",
    access: "any",
    input: z.strictObject({
      id: runId,
      wait: field
        .seconds(10)
        .default(0)
        .describe("The lease is renewed at once. The answer then waits this long for a stop."),
    }),
    output: z.object({
      lease_seconds: z.int(),
      stop: z
        .enum(["cancelled", "paused"])
        .nullable()
        .describe("The command must be stopped now, and the run finished."),
    }),
  }),
  addRunOutput: operation({
    route: "POST /runs/{id}/output",
    summary: "For a runner: add to what the run has printed. The last 64 KiB are kept.",
    access: "any",
    input: z.strictObject({
      id: runId,
      offset: field
        .wholeNumber(0, Number.MAX_SAFE_INTEGER)
        .describe("The bytes printed before this text. What the server has already is skipped."),
      // Not `field.text`, whose changes would shift the offsets. It is stored as bytes.
      text: z.string().refine((text) => Buffer.byteLength(text) <= LARGEST_OUTPUT_BYTES, "must be at most 64 KiB"),
      spent: field.optional(reported).describe("So far."),
    }),
    output: z.object({ printed: z.int() }),
  }),
  finishRun: operation({
    route: "POST /runs/{id}/finish",
    summary: "For a runner: say how the run ended, and let go of the lane.",
    access: "any",
    input: z.strictObject({
      id: runId,
      ended: field.choice("exited", "timed_out", "stopped", "not_started").default("exited"),
      exit_code: field.optional(field.wholeNumber(0, 2 ** 31 - 1)),
      spent: field.optional(reported),
    }),
    output: z.object({ error: z.string().nullable(), next_attempt_at: field.timestamp.nullable() }),
  }),
  listRuns: operation({
    route: "GET /runs",
    summary: "List your lane's runs, newest first. The owner sees every lane's.",
    access: "any",
    input: z.strictObject({ lane: field.laneName.optional(), ...field.paging }),
    output: field.pageOf(runRecord),
  }),
  getRun: operation({
    route: "GET /runs/{id}",
    summary: "Read a run with the end of its output, or wait for more of that.",
    access: "any",
    input: z.strictObject({
      id: field.id,
      after: field
        .wholeNumber(0, Number.MAX_SAFE_INTEGER)
        .default(0)
        .describe("Only what follows these bytes: the printed of an earlier answer."),
      wait: field.seconds(300).default(0).describe("Seconds to wait for more output, or for the run's end."),
    }),
    output: runRecord.extend({
      output: z.string().describe("It may quote mail and files, so it is a stranger's text."),
      printed: z.int().describe("The bytes that it has printed in all."),
      omitted: z.int().describe("The bytes between after and this output that are no longer kept."),
    }),
  }),
  getSpending: operation({
    route: "GET /spending",
    summary: "Add up what runs have cost, by lane and UTC day, newest first.",
    access: "any",
    input: z.strictObject({ lane: field.laneName.optional(), days: field.wholeNumber(1, 30).default(14) }),
    output: z.object({
      days: z.array(spending.extend({ day: z.iso.date(), lane: z.string(), runs: z.int() })),
      budgets: z.array(budget),
    }),
  }),
  setBudget: operation({
    route: "PUT /lanes/{lane}/budget",
    summary: "Set what a lane's runs may cost in a UTC day. With neither field, it has no budget.",
    access: "owner",
    input: z.strictObject({ lane: field.laneName, usd: field.optional(dollars), tokens }),
    output: budget,
  }),
};
