import { z } from "zod";
import * as field from "./fields.js";
import { attachmentNumber, download, ownAddress } from "./mail-fields.js";
import { operation } from "./operation.js";

const STATUSES = [
  "delivered",
  "held",
  "rejected",
  "awaiting_approval",
  "scheduled",
  "queued",
  "sent",
  "bounced",
  "failed",
] as const;

export const deliveryStatus = z.enum(STATUSES);

export const MOST_LABELS = 20;

const label = field.lineUpTo(64).normalize("NFC").toLowerCase();
const labels = field.optional(field.listUpTo(MOST_LABELS, label));

const mailbox = z.object({ name: z.string(), address: z.string() });
const authResult = z.enum(["pass", "fail", "softfail", "neutral", "none", "temperror", "permerror"]);

/** All that a lane sees of held or rejected mail: nothing that its sender wrote. */
const sealedDelivery = z
  .object({
    id: z.string(),
    address_id: z.string(),
    address: z.string(),
    direction: z.enum(["inbound", "outbound"]),
    status: deliveryStatus,
    held_reason: z.string().nullable(),
  })
  .meta({ id: "SealedDelivery" });

/** What is read off a message once, and kept with it. */
const facts = z.object({
  from: mailbox,
  from_proven: z.boolean().describe("The message is known to come from that address's domain."),
  to: z.array(mailbox),
  cc: z.array(mailbox),
  bcc: z.array(mailbox).optional().describe("Of a send that has any."),
  reply_to: z.array(mailbox),
  envelope_to: z.string().nullable().describe("The address that it was sent to, with any +tag."),
  subject: z.string(),
  date: field.timestamp.nullable(),
  message_id: z.string().nullable(),
  references: z.array(z.string()),
  preview: z.string(),
  attachments: z.array(z.object({ filename: z.string(), content_type: z.string(), size: z.int() })),
  auth: z.object({ spf: authResult, dkim: authResult, dmarc: authResult }),
  bounces: z.array(
    z.object({ recipient: z.string(), status: z.string().nullable(), permanent: z.boolean(), reason: z.string() }),
  ),
  recipients: z
    .array(
      z.object({
        address: z.string(),
        status: z.enum(["queued", "sent", "bounced", "failed"]),
        reason: z.string().nullable(),
      }),
    )
    .optional()
    .describe("Of a send, once it is queued."),
  by_person: z
    .literal(true)
    .optional()
    .describe("A person sent it, from their own mail program at a connected mailbox."),
  size: z.int(),
  has_html: z.boolean(),
  truncated: z.boolean().describe("The text or a list was cut at its limit. The raw message is whole."),
  warnings: z.array(z.string()).describe("A sentence for each thing in the mail that could not be read."),
  unreadable: z.string().nullable().describe("Why it could not be parsed. The raw message is kept."),
});

export const deliverySummary = z
  .object({
    ...sealedDelivery.shape,
    ...facts.shape,
    lane: z.string(),
    thread_id: z.string(),
    approval_id: z.string().nullable(),
    labels: z.array(z.string()),
    automated: z.enum(["bounce", "auto_reply", "bulk"]).nullable(),
    created_at: field.timestamp,
    deliver_at: field.timestamp.optional().describe("Of a mail that was sent for later."),
    closed_at: field.timestamp.nullable(),
    matches: z
      .array(z.object({ field: z.enum(["subject", "text", "attachments", "from", "to", "cc"]), excerpt: z.string() }))
      .optional()
      .describe("In the owner's search: where its words are."),
  })
  .meta({ id: "DeliverySummary" });

export const delivery = deliverySummary
  .extend({
    text: z.string().describe("What a person would see."),
    reply_text: z.string().describe("The same without quoted history."),
    links: z.array(z.object({ text: z.string(), url: z.string() })),
  })
  .meta({ id: "Delivery" });

export type SealedDelivery = z.output<typeof sealedDelivery>;
export type DeliveryFacts = z.output<typeof facts>;
export type DeliverySummary = z.output<typeof deliverySummary>;
export type Delivery = z.output<typeof delivery>;
export type DeliveryStatus = Delivery["status"];

const byId = z.strictObject({ id: field.id });

export const deliveryOperations = {
  listDeliveries: operation({
    route: "GET /deliveries",
    summary: "List or search mail, newest first.",
    access: "any",
    input: z.strictObject({
      address: ownAddress.optional(),
      status: field.choice(...STATUSES).optional(),
      open: z.boolean().optional().describe("Only delivered mail that has not been closed."),
      thread_id: field.id.optional(),
      label: label.optional(),
      q: field.searchQuery.optional(),
      oldest_first: z.boolean().optional(),
      ...field.paging,
    }),
    output: field.pageOf(z.union([deliverySummary, sealedDelivery])),
  }),

  getDelivery: operation({
    route: "GET /deliveries/{id}",
    summary: "Read one mail in full.",
    access: "any",
    input: byId,
    output: z.union([delivery.extend({ timeline: field.timeline.nullable() }), sealedDelivery]),
  }),

  downloadRaw: operation({
    route: "GET /deliveries/{id}/raw",
    summary: "Download a mail as it was received.",
    access: "any",
    input: byId,
    output: download,
  }),

  downloadAttachment: operation({
    route: "GET /deliveries/{id}/attachments/{n}",
    summary: "Download one attachment. The first is number 0.",
    access: "any",
    input: z.strictObject({ id: field.id, n: attachmentNumber }),
    output: download,
  }),

  downloadHtml: operation({
    route: "GET /deliveries/{id}/html",
    summary: "A mail's HTML, served so that a browser runs none of it and loads nothing for it.",
    access: "owner",
    input: byId,
    output: download,
  }),

  closeDelivery: operation({
    route: "POST /deliveries/{id}/close",
    summary: "Mark delivered mail as handled.",
    access: "any",
    input: byId,
    output: deliverySummary,
  }),

  labelDelivery: operation({
    route: "POST /deliveries/{id}/labels",
    summary: "Add labels to a mail, or take them off. They are kept in lower case.",
    access: "any",
    input: z.strictObject({ id: field.id, add: labels, remove: labels }),
    output: deliverySummary,
  }),

  releaseDelivery: operation({
    route: "POST /deliveries/{id}/release",
    summary: "Deliver held mail to its lane.",
    access: "owner",
    input: z.strictObject({
      id: field.id,
      allow_sender: z
        .boolean()
        .optional()
        .describe(
          "Also put the sender on the allow list, which lets the lane write to them too. Refused under a wider block.",
        ),
    }),
    output: deliverySummary,
  }),

  rejectDelivery: operation({
    route: "POST /deliveries/{id}/reject",
    summary: "Keep held mail from its lane. The sender is not told.",
    access: "owner",
    input: z.strictObject({
      id: field.id,
      block_sender: z
        .boolean()
        .optional()
        .describe("Also put the sender on the block list. Refused for a known sender whom this mail does not prove."),
    }),
    output: deliverySummary,
  }),

  deleteDelivery: operation({
    route: "DELETE /deliveries/{id}",
    summary: "Delete one mail for good.",
    access: "owner",
    input: byId,
    output: field.deleted,
  }),

  deleteDeliveries: operation({
    route: "POST /deliveries/delete",
    summary: "Delete for good all mail that meets every condition. At least one must be given.",
    access: "owner",
    input: z.strictObject({
      ids: field.listUpTo(1000, field.id).optional(),
      address: ownAddress.optional(),
      status: field.choice(...STATUSES).optional(),
      before: field.instant.optional(),
    }),
    output: z.object({ deleted: z.int() }),
  }),
};
