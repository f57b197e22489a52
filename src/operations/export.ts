import { getAccount } from "../accounts/accounts.js";
import type { Caller } from "../accounts/caller.js";
import { confirm } from "../accounts/caller.js";
import { listLanes } from "../accounts/lanes.js";
import type { ApprovalRow } from "../approvals/approval-rows.js";
import { APPROVALS, viewApproval } from "../approvals/approval-rows.js";
import type { Note } from "../contract/handoffs.js";
import type { Download } from "../contract/mail-fields.js";
import { pageOfFiles, viewFile } from "../files/file-rows.js";
import { listHooks } from "../handoffs/hooks/managing.js";
import type { NoteRow } from "../handoffs/note-rows.js";
import { NOTE_IN_FULL, viewNote } from "../handoffs/note-rows.js";
import { listPins } from "../handoffs/pins.js";
import { listSchedules } from "../handoffs/schedules/schedules.js";
import { listAddresses } from "../mail/addresses/addresses.js";
import type { DeliveryRow } from "../mail/delivery-rows.js";
import { DELIVERY_COLUMNS, viewDelivery } from "../mail/delivery-rows.js";
import { listMailboxes } from "../mail/mailboxes/connecting.js";
import { rawChunks } from "../mail/raw-store.js";
import { listSuppressions } from "../mail/sending/suppressions.js";
import { codeOf } from "../platform/errors.js";
import type { Context } from "../platform/runtime/context.js";
import { Pacer } from "../platform/runtime/pacer.js";
import type { Page, PageRequest } from "../platform/store/paging.js";
import { countWithin, oldestFirst, toAwaitedPage, toPage } from "../platform/store/paging.js";
import { type Sql, sql } from "../platform/store/sql.js";
import { DAY, isoTime } from "../platform/time.js";
import { VERSION } from "../platform/version.js";
import { LOG_KEPT_FOR, listWakes } from "../waking/delivery-log.js";
import { listSubscriptions } from "../waking/events/subscriptions.js";
import { getRun, getSpending, listRuns } from "../waking/runs/read-runs.js";
import { getWakeTarget } from "../waking/targets/targets.js";
import { listKeys } from "./keys.js";
import { listLater } from "./later.js";
import { getTelegram } from "./telegram/setup.js";

/** All that an account holds, apart from secrets, as lines of JSON in the API's own shapes. */

const PAGE = 100;
/** A page of entries with a body ends early at this much text. */
const LARGEST_PAGE_BYTES = 256 * 1024;
/** A step ends with the piece that takes it past either of these. */
const STEP = { bytes: 256 * 1024, ms: 2 };
/** Of the server's time, for all exports together. */
const SHARE = 1 / 4;
/** A page and a step's lines, or a mail's text and one chunk of its bytes. */
const MEMORY = 8 * 2 ** 20;

/** `raw` becomes the last field of `data`, in base64. */
type Line = { type: string; data: object; raw?: AsyncIterable<Buffer> };
type List<Entry> = (context: Context, caller: Caller, page: PageRequest) => Promise<Page<Entry>>;

export function paceExports(): Pacer {
  return new Pacer(SHARE);
}

export async function exportAccount(context: Context, caller: Caller): Promise<Download> {
  async function* bytes(): AsyncGenerator<Uint8Array> {
    let lines = 0;
    for await (const { raw, ...line } of linesOf(context, caller)) {
      const json = JSON.stringify(line);
      if (raw) {
        yield Buffer.from(`${json.slice(0, -"}}".length)},"raw":"`);
        yield* inBase64(raw);
      }
      yield Buffer.from(raw ? '"}}\n' : `${json}\n`);
      lines++;
    }
    // A file without this line was cut short.
    yield Buffer.from(`${JSON.stringify({ type: "end", data: { lines } })}\n`);
  }
  return {
    filename: `wakelane-${caller.account.slug}.jsonl`,
    content_type: "application/jsonl",
    memory: MEMORY,
    open: async () => ({ pieces: inSteps(context, caller, bytes()) }),
  };
}

/** SQLite answers without a pause, so an export to a quick client would otherwise keep the event loop from wakes. */
async function* inSteps(
  { services }: Context,
  { account }: Caller,
  pieces: AsyncIterator<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  let isOver = false;
  async function gather(): Promise<Buffer> {
    const gathered: Uint8Array[] = [];
    const endsAt = performance.now() + STEP.ms;
    for (let size = 0; !isOver && size < STEP.bytes && performance.now() < endsAt; ) {
      const { done, value } = await pieces.next();
      if (done) isOver = true;
      else {
        gathered.push(value);
        size += value.length;
      }
    }
    return Buffer.concat(gathered);
  }
  // The client takes its bytes outside the step, so a slow one holds up no other export.
  while (!isOver) yield await services.exportPacer.step(account.id, gather);
}

/** Base64 takes three bytes at a time (RFC 4648, 4), so what is left of a chunk goes with the next. */
async function* inBase64(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const bytes = Buffer.concat([rest, chunk]);
    const end = bytes.length - (bytes.length % 3);
    yield Buffer.from(bytes.toString("base64", 0, end));
    rest = bytes.subarray(end);
  }
  yield Buffer.from(rest.toString("base64"));
}

async function* linesOf(context: Context, caller: Caller): AsyncGenerator<Line> {
  async function* all<Entry>(list: List<Entry>): AsyncGenerator<Entry> {
    for (let page: Page<Entry> | undefined; page?.next_cursor !== null; yield* page.data) {
      await confirm(context, caller);
      page = await list(context, caller, { limit: PAGE, cursor: page?.next_cursor ?? undefined });
    }
  }

  yield {
    type: "account",
    data: { ...(await getAccount(context, caller)), exported_at: isoTime(context.now), version: VERSION },
  };
  for await (const lane of all(listLanes)) {
    const wake = await getWakeTarget(context, caller, { lane: lane.name }).catch(unlessNotFound);
    yield { type: "lane", data: { ...lane, wake } };
    const { days, budgets } = await getSpending(context, caller, { lane: lane.name, days: LOG_KEPT_FOR / DAY + 1 });
    for (const data of budgets) yield { type: "budget", data };
    for (const data of days) yield { type: "spending", data };
  }
  const { status, bot, person, api_url } = await getTelegram(context, caller);
  if (bot) yield { type: "telegram", data: { status, bot, person, api_url } };
  const lists: Record<string, List<object>> = {
    key: listKeys,
    pin: listPins,
    schedule: listSchedules,
    hook: listHooks,
    address: listAddresses,
    mailbox: listMailboxes,
    subscription: listSubscriptions,
    suppression: listSuppressions,
    note: notesInFull,
    later: listLater,
    approval: approvalsInFull,
    wake: listWakes,
  };
  for (const [type, list] of Object.entries(lists)) {
    for await (const data of all(list)) yield { type, data };
  }

  for await (const { id } of all(listRuns)) {
    const run = await getRun(context, caller, { id, after: 0, wait: 0 }).catch(unlessNotFound);
    if (run) yield { type: "run", data: run };
  }
  for await (const file of all(pageOfFiles))
    yield { type: "file", data: viewFile(file), raw: rawChunks(context, file.raw_id) };
  for await (const delivery of all(deliveryRows)) {
    const mail = await viewDelivery(context, delivery).catch(unlessNotFound);
    if (mail) yield { type: "mail", data: mail, raw: rawChunks(context, delivery.raw_id) };
  }
}

async function shortened({ db }: Context, { account }: Caller, table: Sql, page: PageRequest): Promise<PageRequest> {
  const rows = await db.all<{ size: number }>(
    sql`SELECT octet_length(body) AS size FROM ${table} WHERE account_id = ${account.id} ${oldestFirst(sql`seq`, page)}`,
  );
  const sizes = rows.map(({ size }) => size);
  return { ...page, limit: Math.min(page.limit, countWithin(sizes, LARGEST_PAGE_BYTES) || 1) };
}

async function notesInFull(context: Context, caller: Caller, asked: PageRequest): Promise<Page<Note>> {
  const page = await shortened(context, caller, sql`notes`, asked);
  const notes = await context.db.all<NoteRow>(
    sql`SELECT ${NOTE_IN_FULL} FROM notes WHERE account_id = ${caller.account.id} ${oldestFirst(sql`seq`, page)}`,
  );
  return toAwaitedPage(notes, page, (note) => viewNote(context, note));
}

async function approvalsInFull(context: Context, caller: Caller, asked: PageRequest): Promise<Page<object>> {
  const page = await shortened(context, caller, sql`approvals`, asked);
  const approvals = await context.db.all<ApprovalRow>(
    sql`${APPROVALS} WHERE approvals.account_id = ${caller.account.id} ${oldestFirst(sql`approvals.seq`, page)}`,
  );
  return toAwaitedPage(approvals, page, async (approval) => ({
    ...(await viewApproval(context, caller, approval)),
    body: approval.body,
  }));
}

async function deliveryRows({ db }: Context, { account }: Caller, page: PageRequest): Promise<Page<DeliveryRow>> {
  const deliveries = await db.all<DeliveryRow>(
    sql`SELECT ${DELIVERY_COLUMNS} FROM deliveries WHERE account_id = ${account.id} ${oldestFirst(sql`seq`, page)}`,
  );
  return toPage(deliveries, page, (delivery) => delivery);
}

function unlessNotFound(error: unknown): null {
  if (codeOf(error) !== "not_found") throw error;
  return null;
}

declare module "../platform/runtime/context.js" {
  interface Services {
    exportPacer: Pacer;
  }
}
