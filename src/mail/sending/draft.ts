import { randomUUID } from "node:crypto";
import type { Caller } from "../../accounts/caller.js";
import { LARGEST_MAIL_BYTES } from "../../contract/mail-fields.js";
import { MOST_RECIPIENTS_OF_A_SEND } from "../../contract/messages.js";
import type { Input } from "../../contract/operations.js";
import { FURTHEST_AHEAD, momentOf } from "../../contract/when.js";
import { domainOf, normalAddress } from "../../platform/email.js";
import { invalid, notFound, type Refusal } from "../../platform/errors.js";
import type { Context } from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";
import { shorten } from "../../platform/text.js";
import {
  ADDRESSES,
  type AddressRow,
  addressById,
  findAddress,
  fullAddress,
  inReach,
  isMailbox,
  laneOf,
} from "../addresses/address-rows.js";
import { type DeliveryRow, factsOf, findReadableDelivery } from "../delivery-rows.js";
import type { Draft } from "../mime/compose.js";
import { withRaw } from "../raw-store.js";
import { type Message, OUR_OWN } from "../store-delivery.js";
import { DKIM_SELECTOR, dkimPrivateKey } from "./dkim-key.js";
import { idsSeenBy } from "./relay-ids.js";
import { asReceived, distinct } from "./spelling.js";

const MOST_REFERENCES = 20;
const OUR_MARK = ".wakelane";

/** `bcc` goes in no header. */
export type UnsignedDraft = Omit<Draft, "dkim"> & { bcc: string[] };

export interface Drafted {
  address: AddressRow;
  draft: UnsignedDraft;
  /** The delivery that it answers. */
  parent: DeliveryRow | undefined;
}

export async function draftFrom(
  context: Context,
  caller: Caller,
  input: Input<"sendMessage">,
  files: Draft["attachments"],
): Promise<Drafted> {
  const parent = input.reply_to ? await findReadableDelivery(context, caller, input.reply_to) : undefined;
  const address = await sendingAddress(context, caller, input.from, parent);
  const from = fullAddress(context, address);

  const to = distinct(input.to ?? (parent ? await addressesToAnswer(context, parent) : []));
  const cc = distinct([...to, ...(input.cc ?? [])]).slice(to.length);
  const bcc = distinct([...to, ...cc, ...(input.bcc ?? [])]).slice(to.length + cc.length);

  const subject = input.subject ?? (parent && subjectOfAnswer(parent));
  if (to.length === 0)
    throw invalid(
      parent ? "to is required: that mail names no address to answer." : "to is required, unless reply_to is given.",
    );
  if (to.length + cc.length + bcc.length > MOST_RECIPIENTS_OF_A_SEND)
    throw invalid(`to, cc and bcc must have at most ${MOST_RECIPIENTS_OF_A_SEND} addresses between them.`);
  if (subject === undefined) throw invalid("subject is required, unless reply_to is given.");

  const draft = {
    from,
    fromName: address.name ?? "",
    to,
    cc,
    bcc,
    subject,
    text: input.text,
    html: input.html || null,
    attachments: [
      ...(input.attachments ?? []).map(({ content, ...rest }) => ({
        ...rest,
        content: Buffer.from(content, "base64"),
      })),
      ...files,
    ],
    messageId: `<${randomUUID()}${isMailbox(address) ? OUR_MARK : ""}@${domainOf(from)}>`,
    references: parent ? await referencesOfAnswer(context, parent, [...to, ...cc]) : [],
    date: input.deliver_at
      ? Math.min(momentOf(input.deliver_at, context.now), context.now + FURTHEST_AHEAD)
      : context.now,
  };
  return { address, draft, parent };
}

/** Whether we wrote it, and no mail program. Those use UUIDs too. */
export function isOurMessageId(id: string | null): boolean {
  return id?.includes(`${OUR_MARK}@`) === true;
}

async function sendingAddress(
  context: Context,
  caller: Caller,
  given: string | null | undefined,
  parent: DeliveryRow | undefined,
): Promise<AddressRow> {
  const address = given
    ? await findAddress(context, caller, given)
    : parent
      ? await addressById(context, parent.address_id)
      : await onlyAddress(context, caller);
  if (parent && parent.address_id !== address.id)
    throw invalid("from must be left out: a reply goes out from the address that its mail came to.");
  requireSendingFrom(address, caller);
  return address;
}

export function requireSendingFrom(address: AddressRow, { lane }: Caller): void {
  const missing = (advice: string): Refusal => notFound(`such address of the lane "${lane.name}"`, advice);
  if (address.lane_id !== lane.id) throw missing(`It belongs to "${address.lane}", so send with a key of that lane.`);
  if (address.given_up_at !== null) throw missing("The owner has given it up. Write a new mail from another.");
}

async function onlyAddress({ db }: Context, caller: Caller): Promise<AddressRow> {
  const [first, second] = await db.all<AddressRow>(
    sql`${ADDRESSES} WHERE addresses.lane_id = ${caller.lane.id} AND ${inReach(caller, "addresses")} LIMIT 2`,
  );
  if (!first || second)
    throw invalid(
      `from is required: this lane has ${first ? "several addresses" : "no address yet, so claim one first"}.`,
    );
  return first;
}

/** RFC 5322, 3.6.3. To answer a mail of our own is to follow it up. */
async function addressesToAnswer(context: Context, parent: DeliveryRow): Promise<string[]> {
  const { from, to, reply_to } = factsOf(parent);
  if (parent.direction === "outbound") return to.map(({ address }) => address);
  const [header, mailboxes] = reply_to.length > 0 ? (["reply-to", reply_to] as const) : (["from", [from]] as const);
  const emails = mailboxes.flatMap(({ address }) => normalAddress(address) ?? []);
  return asReceived(context, parent, header, emails);
}

/** RFC 5322, 3.6.5. */
function subjectOfAnswer(parent: DeliveryRow): string {
  const { subject } = factsOf(parent);
  return shorten(/^re\s*:/i.test(subject) ? subject : `Re: ${subject}`.trim(), 900);
}

/** RFC 5322, 3.6.4. The recipients of a mail of our own know it by the id that the relay gave it. */
async function referencesOfAnswer(context: Context, parent: DeliveryRow, recipients: string[]): Promise<string[]> {
  const { references, message_id } = factsOf(parent);
  if (!message_id) return [];
  const rewritten = parent.direction === "outbound" ? await idsSeenBy(context, parent.id, recipients) : [];
  const chain = [...references, ...new Set([message_id, ...rewritten])];
  return [...chain.slice(0, 1), ...chain.slice(1).slice(1 - MOST_REFERENCES)];
}

/** Composes and signs a draft, and lets `use` store it. */
export async function withComposed<T>(
  context: Context,
  address: AddressRow,
  draft: UnsignedDraft,
  use: (message: Message) => Promise<T>,
): Promise<T> {
  const { mailReader } = context.services;
  const dkim = isMailbox(address)
    ? undefined
    : {
        domainName: domainOf(draft.from),
        keySelector: DKIM_SELECTOR,
        privateKey: await dkimPrivateKey(context),
      };
  const size = draft.attachments.reduce(
    (sum, { content }) => sum + content.length,
    draft.text.length + (draft.html?.length ?? 0),
  );
  const bytes = await mailReader.run("compose", { ...draft, dkim }, size);
  if (bytes.length > LARGEST_MAIL_BYTES) {
    throw invalid(
      `attachments make the mail ${(bytes.length / 2 ** 20).toFixed(1)} MiB once encoded, and the limit is 25 MiB.`,
    );
  }
  const { mail, terms } = await mailReader.examine(bytes, draft.from);
  // Reading tidies a stranger's mail. Ours is shown as it was written, since that is what the owner approves.
  const mailboxes = (addresses: string[]) => addresses.map((email) => ({ name: "", address: email }));
  const { subject, text } = draft;
  const written = {
    ...mail,
    to: mailboxes(draft.to),
    cc: mailboxes(draft.cc),
    subject,
    text,
    replyText: text,
    warnings: [],
    automated: null,
    report: null,
  };
  return withRaw(context.services, laneOf(address), bytes, (raw) =>
    use({ mail: written, bcc: mailboxes(draft.bcc), terms, proof: OUR_OWN, size: bytes.length, raw }),
  );
}
