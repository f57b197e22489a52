import { z } from "zod";
import { delivery, deliverySummary } from "./deliveries.js";
import * as field from "./fields.js";
import { mailSubject, mailText, ownAddress } from "./mail-fields.js";
import { operation } from "./operation.js";

const STATUSES = ["pending", "approved", "rejected", "failed"] as const;

const approvalSummary = z
  .object({
    id: z.string(),
    url: z.string().describe("Where the owner decides it."),
    kind: z.enum(["send", "question"]),
    status: z.enum(STATUSES),
    lane: z.string(),
    address: z.string().nullable().describe("Null for a question from a lane that has no address."),
    address_id: z.string().nullable(),
    delivery_id: z.string().nullable().describe("The mail that waits for it."),
    summary: z.string(),
    approval_reasons: z
      .array(z.string())
      .describe("Why a send needs the owner. While it waits, this follows the address's lists and policy."),
    comment: z.string().nullable().describe("What the owner wrote with their decision."),
    reason: z
      .string()
      .nullable()
      .describe(
        "Why it ended, if not by the owner's choice: expired, withdrawn, key_revoked, address_moved, address_given_up, or what failed.",
      ),
    newer_mail: z
      .array(z.string())
      .describe("While a send waits: the mail that has reached its thread since it was written, oldest first."),
    created_at: field.timestamp,
    expires_at: field.timestamp,
    decided_at: field.timestamp.nullable(),
  })
  .meta({ id: "ApprovalSummary" });

const approval = approvalSummary
  .extend({
    body: z.string(),
    message: delivery
      .extend({ html: z.string().nullable() })
      .nullable()
      .describe("For a send: exactly what goes out. Null for a lane whose address has moved."),
    conversation: z
      .array(deliverySummary.extend({ reply_text: z.string() }))
      .describe("For the owner: the latest other mail in a send's thread, oldest first."),
  })
  .meta({ id: "Approval" });

export type ApprovalSummary = z.output<typeof approvalSummary>;
export type Approval = z.output<typeof approval>;

const comment = field.optional(field.text.trim().max(field.LONGEST_COMMENT, "must be at most 10,000 characters"));

export const approvalOperations = {
  requestApproval: operation({
    route: "POST /approvals",
    summary: "Ask the owner for a yes or no on something that only a person may decide.",
    access: "any",
    status: 201,
    idempotent: true,
    input: z.strictObject({
      address: field
        .optional(ownAddress)
        .describe("Its subscribers hear of the decision. Left out, your first address, if you have one."),
      summary: field.summary,
      body: field.optional(field.body),
      about: field.about,
    }),
    output: approval,
  }),

  listApprovals: operation({
    route: "GET /approvals",
    summary: "List your approvals, newest first. The owner sees all.",
    access: "any",
    input: z.strictObject({
      status: field.choice(...STATUSES).optional(),
      oldest_first: z.boolean().optional(),
      ...field.paging,
    }),
    output: field.pageOf(approvalSummary),
  }),

  getApproval: operation({
    route: "GET /approvals/{id}",
    summary: "Read an approval in full. When its lane reads a decision, that marks it handled.",
    access: "any",
    input: z.strictObject({ id: field.id }),
    output: approval,
  }),

  approve: operation({
    route: "POST /approvals/{id}/approve",
    summary: "Say yes. A send goes out, with your correction if you give one.",
    access: "owner",
    largestRequestMib: 8,
    input: z.strictObject({
      id: field.id,
      comment,
      seen: field
        .optional(field.id)
        .describe("The last id in newer_mail, if that has any. It says that you have read them."),
      subject: field.optional(mailSubject),
      text: field
        .optional(mailText.refine((text) => text.trim() !== "", "must not be empty; leave it out to keep the agent's"))
        .describe("Replaces the text, and drops the HTML form that the agent wrote."),
      allow_recipient: z
        .boolean()
        .optional()
        .describe(
          "Later mail from this address to these recipients needs no approval. It leaves out those who are blocked.",
        ),
    }),
    output: approval,
  }),

  reject: operation({
    route: "POST /approvals/{id}/reject",
    summary: "Say no.",
    access: "owner",
    input: z.strictObject({ id: field.id, comment }),
    output: approval,
  }),

  withdrawApproval: operation({
    route: "POST /approvals/{id}/withdraw",
    summary: "Take back a draft or a question of your own that still waits for the owner.",
    access: "any",
    input: z.strictObject({ id: field.id }),
    output: approval,
  }),
};
