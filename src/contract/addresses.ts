import { z } from "zod";
import * as field from "./fields.js";
import { ownAddress, ownAddresses } from "./mail-fields.js";
import { operation } from "./operation.js";

export const LONGEST_LIST = 5000;

const INBOUND = ["known", "expected", "anyone"] as const;
const OUTBOUND = ["known", "replies", "ask", "anyone"] as const;

const address = z
  .object({
    id: z.string(),
    address: z.string(),
    name: z.string().nullable().describe("Shown with the address in From."),
    lane: z.string(),
    inbound: z.enum(INBOUND),
    outbound: z.enum(OUTBOUND),
    allow: z.array(z.string()),
    block: z.array(z.string()),
    approved: z.array(z.string()).describe("Recipients that the owner approved with allow_recipient."),
    selected: z.boolean().describe("This key's MCP events can cover it."),
    created_at: field.timestamp,
  })
  .meta({ id: "Address" });

export type Address = z.output<typeof address>;

const local = field.text
  .trim()
  .normalize("NFKC")
  .toLowerCase()
  .regex(
    /^(?=.{1,64}$)[\p{L}\p{N}][\p{L}\p{N}\p{M}_-]*(\.[\p{L}\p{N}\p{M}_-]+)*$/u,
    "must be the part before the @: 1 to 64 letters, digits, '.', '_' and '-'",
  );

const list = field
  .listUpTo(LONGEST_LIST, field.lineUpTo(320))
  .optional()
  .describe("Addresses, @domains and @*.domains, which take in subdomains. It replaces the list.");

const entries = field.listUpTo(LONGEST_LIST, field.lineUpTo(320)).optional();
const ownersLists = { allow: entries, block: entries, approved: entries };

const displayName = field.text
  .trim()
  .max(100, "must be at most 100 characters")
  .refine((name) => !/[\p{Cc}\p{Zl}\p{Zp}]|=\?/u.test(name), "must be one line of plain text");

export const addressOperations = {
  claimAddress: operation({
    route: "POST /addresses",
    summary: "Claim a mail address for your lane. The owner may name any lane.",
    access: "any",
    status: 201,
    idempotent: true,
    input: z.strictObject({ local, lane: field.optional(field.laneName) }),
    output: address,
  }),

  listAddresses: operation({
    route: "GET /addresses",
    summary: "List your addresses, oldest first. The owner sees all.",
    access: "any",
    input: z.strictObject({ lane: field.laneName.optional(), ...field.paging }),
    output: field.pageOf(address),
  }),

  getAddress: operation({
    route: "GET /addresses/{id}",
    summary: "Read one address and its policies.",
    access: "any",
    input: z.strictObject({ id: field.lineUpTo(320) }),
    output: address.extend({
      written_to: z.array(z.string()).optional().describe("For the owner: whom it has written to, newest first."),
      still_blocked: z
        .array(z.string())
        .optional()
        .describe("For the owner: the entries of the other lists that the block list wins over."),
    }),
  }),

  selectAddresses: operation({
    route: "PUT /selection",
    summary: "Choose the addresses that this key's MCP events cover. Claiming an address selects it too.",
    access: "any",
    input: z.strictObject({ addresses: ownAddresses.min(1, "must not be empty; to stop events, unsubscribe") }),
    output: z.object({ addresses: z.array(z.string()) }),
  }),

  expectMail: operation({
    route: "POST /addresses/{id}/expect",
    summary: "Let proven mail from one domain through for a while, at an address whose inbound policy is expected.",
    access: "any",
    input: z.strictObject({
      id: ownAddress,
      domain: field.lineUpTo(320).describe("Of the sender's address, such as example.com. Its subdomains count too."),
      seconds: field.wholeNumber(1, 3600).default(900),
    }),
    output: z.object({
      domain: z.string(),
      until: field.timestamp,
      cursor: z.string().describe("Read the stream from here, and the mail cannot be missed."),
    }),
  }),

  updateAddress: operation({
    route: "PATCH /addresses/{id}",
    summary: "Name an address, move it to another lane, or say whom it hears from and writes to.",
    access: "owner",
    input: z.strictObject({
      id: field.lineUpTo(320),
      name: field.optional(displayName).describe("Null or empty takes it away."),
      lane: field.laneName.optional().describe("Its mail moves with it, and its subscriptions end."),
      inbound: field.choice(...INBOUND).optional(),
      outbound: field.choice(...OUTBOUND).optional(),
      allow: list,
      block: list,
      approved: list,
      add: z
        .strictObject(ownersLists)
        .optional()
        .describe(
          "Entries to put on each list, leaving the rest. One that is allowed or blocked leaves the other list.",
        ),
      remove: z
        .strictObject({ ...ownersLists, written_to: entries })
        .optional()
        .describe("Entries to take off each list."),
    }),
    output: address,
  }),

  giveUpAddress: operation({
    route: "DELETE /addresses/{id}",
    summary: "Take no more mail at an address, and send none from it. Its mail is kept.",
    access: "owner",
    input: z.strictObject({ id: field.lineUpTo(320) }),
    output: field.deleted,
  }),
};
