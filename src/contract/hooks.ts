import { z } from "zod";
import * as field from "./fields.js";
import { operation } from "./operation.js";

export const HOOK_KINDS = ["github", "stripe", "slack", "sentry", "standard", "token"] as const;
export type HookKind = (typeof HOOK_KINDS)[number];

const MOST_CONDITIONS = 20;
const MOST_VALUES = 100;
const PATH = /^[^.\s]+(\.[^.\s]+){0,19}$/;

const value = z.union([field.text.max(500, "must be at most 500 characters"), z.number(), z.boolean(), z.null()]);
const conditions = z.record(
  z.string(),
  z.union(
    [value, field.listUpTo(MOST_VALUES, value).min(1, "must list at least one value")],
    "must be a text, a number, true, false or null, or a list of those. Write a deeper field as a dotted path",
  ),
);

/** Looks at the paths as they came: zod would drop one named __proto__, and the filter would then let more through. */
const when = z
  .preprocess((given: z.input<typeof conditions>, context) => {
    const paths = typeof given === "object" && given !== null ? Object.keys(given) : [];
    if (paths.length > MOST_CONDITIONS) context.addIssue(`must have at most ${MOST_CONDITIONS} conditions`);
    if (paths.some((path) => path.length > 200 || !PATH.test(path) || path === "__proto__"))
      context.addIssue("must name event, or dotted paths without spaces such as workflow_run.conclusion");
    return given;
  }, conditions)
  .describe("Maps `event`, or a dotted path into the payload, to a value or a list of values. All must match.");

const secret = field.lineUpTo(1024).describe("What the sender signs with.");
const instructions = field.text
  .trim()
  .max(16_384, "must be at most 16384 characters")
  .describe("The body of each handoff.");

const hook = z
  .object({
    id: z.string(),
    name: z.string(),
    lane: z.string(),
    kind: z.enum(HOOK_KINDS),
    url: z.string().describe("Behind a tunnel, put the tunnel's host in the place of this one."),
    when: conditions,
    instructions: z.string(),
    signing_id: field.signingId,
    needs_secret: z.boolean().describe("This kind of sender makes the secret itself, and it has not been set yet."),
    held: z.int().describe("How many calls wait for their turn."),
    last_call_at: field.timestamp.nullable().describe("Of the last call with a good signature."),
    created_at: field.timestamp,
  })
  .meta({ id: "Hook" });

const call = z
  .object({
    id: z.string(),
    status: z.enum(["delivered", "held", "filtered", "refused"]),
    reason: z.string().nullable().describe("In our own words."),
    event: z.string().nullable().describe("The sender chose this text."),
    handoff_id: z.string().nullable(),
    file_id: z.string().nullable().describe("The payload, while it is kept. A call that has one can be replayed."),
    at: field.timestamp,
  })
  .meta({ id: "HookCall" });

export type Hook = z.output<typeof hook>;
export type HookCall = z.output<typeof call>;
export type Conditions = z.output<typeof conditions>;

const oneHook = z.strictObject({ id: field.id.describe("The hook's id, or its name.") });

export const hookOperations = {
  createHook: operation({
    route: "POST /hooks",
    summary: "Make a URL at which another service wakes a lane. A secret that is left out is made, and shown once.",
    access: "owner",
    status: 201,
    input: z.strictObject({
      name: field.laneName,
      lane: field.laneName,
      kind: field.choice(...HOOK_KINDS),
      secret: field.optional(secret),
      when: field.optional(when),
      instructions: field.optional(instructions),
    }),
    output: hook.extend({ secret: z.string() }),
  }),
  listHooks: operation({
    route: "GET /hooks",
    summary: "List the hooks, oldest first.",
    access: "owner",
    input: z.strictObject(field.paging),
    output: field.pageOf(hook),
  }),
  getHook: operation({
    route: "GET /hooks/{id}",
    summary: "Read a hook, without its secret.",
    access: "owner",
    input: oneHook,
    output: hook,
  }),
  updateHook: operation({
    route: "PATCH /hooks/{id}",
    summary: "Change a hook. Its URL stays. Null takes away `when` or `instructions`.",
    access: "owner",
    input: oneHook.extend({
      name: field.laneName.optional(),
      lane: field.laneName.optional(),
      when: field.optional(when),
      instructions: field.optional(instructions),
      secret: field.optional(secret),
      new_secret: field.optional(z.boolean()).describe("Makes a secret, and shows it once."),
      keep_old_secret: field.optional(z.boolean()).describe("The secret that is replaced works for another day."),
    }),
    output: hook.extend({ secret: z.string().optional() }),
  }),
  deleteHook: operation({
    route: "DELETE /hooks/{id}",
    summary: "Delete a hook, its log and its held calls. Its handoffs stay.",
    access: "owner",
    input: oneHook,
    output: field.deleted,
  }),
  listHookCalls: operation({
    route: "GET /hooks/{id}/calls",
    summary: "List a hook's calls and what became of each, newest first.",
    access: "owner",
    input: oneHook.extend({ status: field.choice(...call.shape.status.options).optional(), ...field.paging }),
    output: field.pageOf(call),
  }),
  replayHookCall: operation({
    route: "POST /hooks/{id}/calls/{call_id}/replay",
    summary: "Hand a call to the hook's lane now, whatever `when` says.",
    access: "owner",
    status: 201,
    idempotent: true,
    input: oneHook.extend({ call_id: field.id }),
    output: call,
  }),
  dropHeldCalls: operation({
    route: "DELETE /hooks/{id}/held",
    summary: "Give up the calls that a hook holds back, so that they wake nobody.",
    access: "owner",
    input: oneHook,
    output: z.object({ dropped: z.int() }),
  }),
};
