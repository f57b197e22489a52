import { setImmediate } from "node:timers/promises";
import pLimit from "p-limit";
import type { Caller } from "../accounts/caller.js";
import type { DeliverySummary } from "../contract/deliveries.js";
import type { Download } from "../contract/mail-fields.js";
import type { Input, Output } from "../contract/operations.js";
import { noteRead, readItem } from "../inbox/reading.js";
import { notFound } from "../platform/errors.js";
import type { Context } from "../platform/runtime/context.js";
import { type Page, type PageRequest, toPage } from "../platform/store/paging.js";
import { counted } from "../platform/text.js";
import { pageOfDeliveries } from "./delivery-pages.js";
import {
  type DeliveryRow,
  factsOf,
  findDelivery,
  isSealedFor,
  viewDelivery,
  viewSealed,
  viewSummary,
} from "./delivery-rows.js";
import type { Attachment, AttachmentInfo } from "./mime/parsed-mail.js";
import { asAnyRecipientSees, findOwnOrPassedOn, findToRead } from "./passed-on.js";
import { rawDownload, rawSize, readRaw } from "./raw-store.js";
import { asHeldNow } from "./receiving/held-now.js";
import { matchesIn } from "./search-matches.js";

/** A file, a mail or an attachment. */
export interface Content extends AttachmentInfo {
  /** Of a stored file that names one. */
  charset?: string | undefined;
  read(): Promise<Uint8Array>;
}

export async function listDeliveries(
  context: Context,
  caller: Caller,
  input: Input<"listDeliveries">,
): Promise<Output<"listDeliveries">> {
  const deliveries: DeliveryRow[] = [];
  for (const stored of await pageOfDeliveries(context, caller, input))
    deliveries.push(caller.isOwner ? await asHeldNow(context, stored) : stored);
  await noteRead(
    context,
    caller,
    deliveries.slice(0, input.limit).map(({ item_seq }) => item_seq),
    { isInbox: input.open === true },
  );
  if (caller.isOwner && input.q !== undefined) return withMatches(context, deliveries, input, input.q);
  return toPage(deliveries, input, (delivery) =>
    (isSealedFor(caller, delivery) ? viewSealed : viewSummary)(context, delivery),
  );
}

async function withMatches(
  context: Context,
  hits: DeliveryRow[],
  request: PageRequest,
  query: string,
): Promise<Page<DeliverySummary>> {
  const page = toPage(hits, request, (hit) => hit);
  const data: DeliverySummary[] = [];
  for (const hit of page.data) {
    data.push({ ...viewSummary(context, hit), matches: await matchesIn(context, hit, query) });
    // Lets a wake through between two long mails.
    await setImmediate();
  }
  return { ...page, data };
}

export async function getDelivery(
  context: Context,
  caller: Caller,
  { id }: Input<"getDelivery">,
): Promise<Output<"getDelivery">> {
  const delivery = await findOwnOrPassedOn(context, caller, id);
  if (isSealedFor(caller, delivery)) return viewSealed(context, delivery);
  const timeline =
    delivery.item_seq === null || delivery.isPassedOn ? null : await readItem(context, caller, delivery.item_seq);
  const view = await viewDelivery(context, await asHeldNow(context, delivery));
  return { ...(delivery.isPassedOn ? asAnyRecipientSees(view) : view), timeline };
}

export async function downloadRaw(context: Context, caller: Caller, { id }: Input<"downloadRaw">): Promise<Download> {
  const delivery = await findToRead(context, caller, id);
  return rawDownload(context, delivery.raw_id, {
    ...wholeMail(delivery),
    size: await rawSize(context, delivery.raw_id),
  });
}

/** A mail as a file. */
export function wholeMail(delivery: Pick<DeliveryRow, "id" | "facts">): AttachmentInfo {
  return { filename: `${delivery.id}.eml`, content_type: "message/rfc822", size: factsOf(delivery).size };
}

export async function downloadAttachment(
  context: Context,
  caller: Caller,
  { id, n }: Input<"downloadAttachment">,
): Promise<Download> {
  const { filename, content_type, size, read } = attachmentOf(context, await findToRead(context, caller, id), n);
  return { filename, content_type, memory: size, open: read };
}

export function attachmentOf(context: Context, delivery: DeliveryRow, n: number): Content {
  return {
    ...listedAttachment(delivery, n),
    async read() {
      const { content } = await unpackAttachment(context, delivery, n);
      // A view would keep the whole message in memory.
      return content.length < content.buffer.byteLength ? new Uint8Array(content) : content;
    },
  };
}

/** Attachments are not stored twice: they are taken from the raw message when asked for. */
export async function unpackAttachment(context: Context, delivery: DeliveryRow, n: number): Promise<Attachment> {
  listedAttachment(delivery, n);
  const attachment = (await attachmentsOf(context, delivery))[n];
  if (!attachment) throw notFound(`attachment ${n}`, "Its mail has just been deleted.");
  return attachment;
}

function listedAttachment(delivery: DeliveryRow, n: number): AttachmentInfo {
  const { attachments } = factsOf(delivery);
  const listed = attachments[n];
  if (!listed)
    throw notFound(`attachment ${n}`, `This mail has ${counted(attachments.length, "attachment")}, counted from 0.`);
  return listed;
}

export async function downloadHtml(context: Context, caller: Caller, { id }: Input<"downloadHtml">): Promise<Download> {
  const delivery = await findDelivery(context, caller, id);
  return {
    filename: `${id}.html`,
    content_type: "text/html",
    inline: true,
    // Its size is known only once it has been unpacked.
    memory: 0,
    async open() {
      const html = await htmlOf(context, delivery, "page");
      if (html === null) throw notFound("HTML in this mail", "Read its text instead.");
      return Buffer.from(html);
    },
  };
}

export function attachmentsOf(context: Context, delivery: DeliveryRow): Promise<Attachment[]> {
  return unpack(context, delivery, (raw) => context.services.mailReader.run("attachments", { raw }, raw.length));
}

/** `html` is as its sender wrote it, and so not safe to show. `page` is for a sandboxed frame. */
export async function htmlOf(
  context: Context,
  delivery: DeliveryRow,
  form: "html" | "page" = "html",
): Promise<string | null> {
  if (!factsOf(delivery).has_html) return null;
  return unpack(context, delivery, (raw) => context.services.mailReader.run(form, { raw }, raw.length));
}

/** Each holds a whole message in memory, so they take turns. */
const unpacking = pLimit(2);

function unpack<T>(context: Context, { raw_id }: DeliveryRow, take: (raw: Buffer) => Promise<T>): Promise<T> {
  return unpacking(async () => take(await readRaw(context, raw_id)));
}
