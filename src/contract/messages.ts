import { z } from "zod";
import { normalAddress } from "../platform/email.js";
import { writtenAddress } from "../platform/written-address.js";
import { deliveryStatus } from "./deliveries.js";
import * as field from "./fields.js";
import { fileIds } from "./files.js";
import { mailSubject, mailText, ownAddress } from "./mail-fields.js";
import { operation } from "./operation.js";
import { WHEN_IN_WORDS, when } from "./when.js";

export const MOST_RECIPIENTS_OF_A_SEND = 50;

/** Nothing but one bare address, so that no comma, name or line break can bring in another. */
const bareAddress = field.text
  .max(320)
  .refine(
    (text) => normalAddress(text) !== undefined,
    "must be one bare address such as ann@example.com; give several as a list",
  );

const comparableAddress = bareAddress.overwrite((text) => normalAddress(text) ?? text);
const recipient = bareAddress.overwrite((text) => writtenAddress(text) ?? text);

const recipients = z
  .preprocess(
    (given: string | string[]) => (typeof given === "string" ? [given] : given),
    field.listUpTo(MOST_RECIPIENTS_OF_A_SEND, recipient),
  )
  .describe("Bare addresses.");

/** Strict apart from line breaks, since a lenient decoder turns any plain text into garbage without a word. */
function isBase64(text: string): boolean {
  const unbroken = text.replace(/[\r\n]/g, "");
  return unbroken.length % 4 === 0 && !/[^A-Za-z0-9+/]/.test(unbroken.replace(/==?$/, ""));
}

const attachment = z.strictObject({
  filename: field.lineUpTo(255),
  content_type: field.optional(field.mediaType),
  content: z.string().refine(isBase64, "must be base64").describe("In base64."),
});

export const messageOperations = {
  sendMessage: operation({
    route: "POST /messages",
    summary: "Send a mail or, with reply_to, answer one. It may have to wait for the owner's approval.",
    access: "any",
    status: 202,
    idempotent: true,
    largestRequestMib: 40,
    input: z.strictObject({
      from: field
        .optional(ownAddress)
        .describe("One of your addresses. A reply, or a lane with one address, needs none."),
      reply_to: field
        .optional(
          field.id.refine((id) => !id.includes("@"), "must be the id of the delivery to answer, and not an address"),
        )
        .describe("The id of the delivery that this answers. It supplies from, to and subject."),
      to: field.optional(recipients),
      cc: field.optional(recipients),
      bcc: field.optional(recipients),
      subject: field.optional(mailSubject),
      text: mailText,
      html: field.optional(field.text.max(2_000_000, "must be at most 2,000,000 characters")),
      attachments: field.optional(field.listUpTo(50, attachment)),
      files: fileIds,
      about: field.about,
      deliver_at: field.optional(when).describe(`Sends it only then. ${WHEN_IN_WORDS}`),
      follow_up_at: field
        .optional(when)
        .describe("If no person has answered by then, you get a handoff. As deliver_at, from which a wait counts."),
    }),
    output: z.object({
      id: z.string(),
      status: deliveryStatus,
      thread_id: z.string(),
      approval_id: z.string().optional(),
      approval_reasons: z.array(z.string()).optional(),
      deliver_at: field.timestamp.optional(),
      follow_up_at: field.timestamp.optional(),
      follow_up_id: z.string().optional().describe("Calls the follow-up off."),
    }),
  }),

  listSendAttempts: operation({
    route: "GET /deliveries/{id}/attempts",
    summary: "Read each try at handing a mail to the relay, newest first.",
    access: "any",
    input: z.strictObject({ id: field.id, ...field.paging }),
    output: field.pageOf(
      field.attempt.omit({ http_status: true }).extend({
        recipient: z.string(),
        outcome: z
          .enum([...field.attempt.shape.outcome.options, "uncertain"])
          .describe("Uncertain: the relay may have taken it."),
        smtp_status: z.int().nullable(),
      }),
    ),
  }),

  listSuppressions: operation({
    route: "GET /suppressions",
    summary: "List the addresses that bounced for good, and so get no mail. Newest first.",
    access: "owner",
    input: z.strictObject({ address: comparableAddress.optional(), ...field.paging }),
    output: field.pageOf(z.object({ address: z.string(), reason: z.string(), created_at: field.timestamp })),
  }),

  clearSuppression: operation({
    route: "DELETE /suppressions/{address}",
    summary: "Let mail go to a suppressed address again.",
    access: "owner",
    input: z.strictObject({ address: comparableAddress }),
    output: field.deleted,
  }),
};
