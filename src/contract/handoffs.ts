import { z } from "zod";
import * as field from "./fields.js";
import { attached, fileIds } from "./files.js";
import { operation } from "./operation.js";
import { WHEN_IN_WORDS, when } from "./when.js";

export const outcome = z.enum(["done", "failed", "cancelled"]);

const noteSummary = z
  .object({
    id: z.string(),
    thread_id: z.string(),
    from: z.string().describe("A lane, or else wakelane, schedule:ID or hook:NAME."),
    to: z.string().nullable().describe("Null unless the note is a handoff, as are status and hop."),
    summary: z.string(),
    status: z.enum(["open", "closed"]).nullable(),
    outcome: outcome.nullable().describe("Of a closed handoff, and of its result."),
    hop: z.int().nullable(),
    is_result: z.boolean().describe("It answers a handoff of yours, and needs no answer itself."),
    result_of: z.string().nullable().describe("The handoff that a result answers."),
    created_at: field.timestamp,
    deliver_at: field.timestamp.optional().describe("Of a handoff that was sent for later."),
    closed_at: field.timestamp.nullable(),
  })
  .meta({ id: "NoteSummary" });

export const note = noteSummary
  .extend({
    body: z.string(),
    files: z.array(z.string()).describe("The ids of the files and mail that it lists."),
    attachments: z.array(attached).describe("What they are. One that has been deleted is left out."),
  })
  .meta({ id: "Note" });

const pin = z
  .object({ id: z.string(), lane: z.string().nullable(), text: z.string(), created_at: field.timestamp })
  .meta({ id: "Pin" });

export type NoteSummary = z.output<typeof noteSummary>;
export type Note = z.output<typeof note>;
export type Outcome = z.output<typeof outcome>;
export type Pin = z.output<typeof pin>;

const noteFields = {
  summary: field.summary.describe("One line. Wakes carry it; they never carry the body."),
  body: field.optional(field.body),
  thread_id: field.optional(field.id).describe("Leave it out to start a thread."),
  files: fileIds,
  about: field.about,
  deliver_at: field.optional(when).describe(`Hands it over only then. ${WHEN_IN_WORDS}`),
};

export const handoffOperations = {
  sendHandoff: operation({
    route: "POST /handoffs",
    summary: "Hand work to a lane, and wake it.",
    access: "any",
    status: 201,
    idempotent: true,
    input: z.strictObject({ to: field.laneName, ...noteFields }),
    output: note,
  }),

  listHandoffs: operation({
    route: "GET /handoffs",
    summary: "List your inbox, oldest first. Closed handoffs stay listed for 7 days.",
    access: "any",
    input: z.strictObject({
      status: field.choice("open", "closed").default("open"),
      lane: field.laneName.optional().describe("The owner may list any lane's inbox."),
      ...field.paging,
    }),
    output: field.pageOf(noteSummary),
  }),

  getHandoff: operation({
    route: "GET /handoffs/{id}",
    summary: "Read one handoff in full, with what has become of it.",
    access: "any",
    input: z.strictObject({ id: field.id }),
    output: note.extend({
      timeline: field.timeline,
      link: z.string().optional().describe("Of a notice from the server: the console's page about it, as a path."),
      result_id: z
        .string()
        .nullable()
        .describe("The note that it was closed with. One from before it was reopened does not count."),
      stalled: z.boolean().describe("It has used up its tries, and needs a person or another lane."),
    }),
  }),

  closeHandoff: operation({
    route: "POST /handoffs/{id}/close",
    summary: "Close a handoff that is addressed to you. A result goes back to its sender.",
    access: "any",
    idempotent: true,
    input: z.strictObject({
      id: field.id,
      result: field.optional(field.body),
      files: fileIds,
      outcome: field
        .optional(field.choice("done", "failed"))
        .describe("failed if you could not do it. Say why in result."),
      if_open_with: field.ifOpenWith,
    }),
    output: note.extend({
      result_id: z.string().nullable().describe("Your result, as its sender was given it."),
      already_answered: z.boolean().describe("You gave a result before, and this one was not sent."),
    }),
  }),

  storeNote: operation({
    route: "POST /notes",
    summary: "Store a note. With `to`, it is a handoff.",
    access: "any",
    status: 201,
    idempotent: true,
    input: z.strictObject({ to: field.optional(field.laneName), ...noteFields }),
    output: note,
  }),

  listNotes: operation({
    route: "GET /notes",
    summary: "List or search the notes and handoffs of your threads, newest first.",
    access: "any",
    input: z.strictObject({ q: field.searchQuery.optional(), ...field.paging }),
    output: field.pageOf(
      noteSummary.extend({ excerpt: z.string().optional().describe("In the owner's search: the body around a hit.") }),
    ),
  }),

  getNote: operation({
    route: "GET /notes/{id}",
    summary: "Read one note in full.",
    access: "any",
    input: z.strictObject({ id: field.id }),
    output: note,
  }),

  getThread: operation({
    route: "GET /threads/{id}",
    summary: "Read a thread in full, oldest first, or wait for what follows one of its notes.",
    access: "any",
    input: z.strictObject({
      id: field.id,
      after: field.id.optional().describe("Only what follows this note."),
      wait: field.seconds(300).default(0).describe("Seconds to wait if nothing follows yet."),
      ...field.paging,
    }),
    output: field.pageOf(note).extend({ id: z.string(), hops: z.int() }),
  }),

  deleteThread: operation({
    route: "DELETE /threads/{id}",
    summary: "Delete a thread and all its notes for good. Its open handoffs end without a result.",
    access: "owner",
    input: z.strictObject({ id: field.id }),
    output: field.deleted,
  }),

  deleteThreads: operation({
    route: "POST /threads/delete",
    summary: "Delete for good every thread that meets all the conditions. One of lane, before and since must be given.",
    access: "owner",
    input: z.strictObject({
      lane: field.laneName.optional().describe("This lane wrote in it."),
      before: field.instant.optional().describe("Its last note is older than this."),
      since: field.instant.optional().describe("Its first note is no older than this."),
      include_open: z.boolean().default(false).describe("Also threads that have an open handoff."),
    }),
    output: z.object({
      deleted: z.int(),
      spared: z.int().describe("Threads that were kept because they have an open handoff."),
    }),
  }),

  createPin: operation({
    route: "POST /pins",
    summary: "Pin a rule for one lane or, without a lane, for the whole team.",
    access: "owner",
    status: 201,
    idempotent: true,
    input: z.strictObject({ text: field.textUpTo(10_000), lane: field.optional(field.laneName) }),
    output: pin,
  }),

  listPins: operation({
    route: "GET /pins",
    summary: "List the pins that apply to your lane, oldest first. The owner sees all.",
    access: "any",
    input: z.strictObject({ lane: field.laneName.optional(), ...field.paging }),
    output: field.pageOf(
      pin.extend({ fits_mount: z.boolean().describe("False if older pins fill the room that a mount has.") }),
    ),
  }),

  deletePin: operation({
    route: "DELETE /pins/{id}",
    summary: "Remove a pin.",
    access: "owner",
    input: z.strictObject({ id: field.id }),
    output: field.deleted,
  }),

  whatHappenedLast: operation({
    route: "GET /what_happened_last",
    summary: "Get your bearings: with mount the pinned rules, then open handoffs and your latest notes.",
    access: "any",
    input: z.strictObject({ mount: z.boolean().default(false) }),
    output: z.object({
      lane: z.string(),
      team_pins: z.array(pin).optional(),
      lane_pins: z.array(pin).optional(),
      open_handoffs: z.array(noteSummary),
      recent_notes: z.array(noteSummary),
      open_mail: z.array(z.string()).describe("The ids of delivered mail that has not been closed."),
      decisions: z.array(z.string()).describe("The ids of approvals whose decision has not been read."),
      omitted: z
        .object({
          team_pins: z.int().optional(),
          lane_pins: z.int().optional(),
          open_handoffs: z.int(),
          recent_notes: z.int(),
          open_mail: z.int(),
          decisions: z.int(),
        })
        .describe("How many of each were left out to keep this short."),
    }),
  }),
};
