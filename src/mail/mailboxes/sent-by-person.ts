import { ownerLane } from "../../accounts/lanes.js";
import {
  type Context,
  readContext,
  type Services,
  transact,
  type WriteContext,
} from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";
import { lockAddress } from "../addresses/address-rows.js";
import { DELIVERY_COLUMNS, type DeliveryRow, factsOf, IS_NOT_CLOSED, isCleared } from "../delivery-rows.js";
import { earlierTexts } from "../earlier-mail.js";
import { threadOfParent } from "../mail-threads.js";
import { withoutBcc } from "../mime/header-block.js";
import type { ParsedMail } from "../mime/parsed-mail.js";
import { hasRoomToSend } from "../quota.js";
import { withRaw } from "../raw-store.js";
import { closeMail } from "../receiving/decide.js";
import { isOurMessageId } from "../sending/draft.js";
import { endFollowUps } from "../sending/follow-ups.js";
import { chargeFor, OUR_OWN, storeDelivery } from "../store-delivery.js";
import { isAnswered, recordAnswer } from "./answers.js";
import type { MailboxRow } from "./mailbox-rows.js";

/** What a mail in the Sent folder means for the lane: it may answer the lane's work, and may belong in one of its threads. */

const THREAD_LOOKED_AT = 200;

/** Closes the open mail that it answers. `head` was read from its header fields alone. */
export async function noteAnswer(services: Services, mailbox: MailboxRow, head: ParsedMail, at: number): Promise<void> {
  if (!(await isAnothersAnswer(readContext(services), mailbox, head))) return;
  await transact(services, async (context) => {
    await lockAddress(context, { id: mailbox.address_id, lane_id: mailbox.lane_id });
    await recordAnswer(context, mailbox.address_id, head, at);
    for (const delivery of await threadOf(context, mailbox, head))
      if (delivery.item_seq !== null && delivery.closed_at === null && (await isAnswered(context, delivery)))
        await closeMail(context, delivery, delivery.item_seq, await ownerLane(context, mailbox.account_id));
  });
}

/** A send of ours that the store does not know was made after the backup that it was restored from. That counts as well. */
async function isAnothersAnswer(context: Context, mailbox: MailboxRow, head: ParsedMail): Promise<boolean> {
  const { references, automated, messageId } = head;
  if (references.length === 0 || automated === "auto_reply") return false;
  if (!isOurMessageId(messageId)) return automated === null;
  // By its own id, as the id of what it answers may be that of several mails.
  const ownThread = await threadOf(context, mailbox, { references: [`${messageId}`] });
  return !ownThread.some((each) => factsOf(each).message_id === `<${messageId}>`);
}

/** A mailbox that is connected again may have open mail, which the person can have answered since it came. */
export async function oldestOpenMailAt({ db }: Context, accountId: number, email: string): Promise<number | undefined> {
  const oldest = await db.one<{ at: number | null }>(sql`
    SELECT min(created_at) AS at FROM deliveries
    WHERE address_id = (SELECT id FROM addresses WHERE account_id = ${accountId} AND local = ${email}) AND ${IS_NOT_CLOSED}`);
  return oldest.at ?? undefined;
}

/**
 * A person's other mail is private. And an answer quotes what it answers, so that must be mail which the lane may read.
 */
export async function belongsInThread(context: Context, mailbox: MailboxRow, head: ParsedMail): Promise<boolean> {
  if (!(await isAnothersAnswer(context, mailbox, head))) return false;
  const thread = await threadOf(context, mailbox, head);
  const idOf = (delivery: DeliveryRow): string => factsOf(delivery).message_id?.slice(1, -1) ?? "";
  const quoted = thread.filter((delivery) => head.references.includes(idOf(delivery)));
  return quoted.every(isCleared) && quoted.some((delivery) => idOf(delivery) === head.references.at(-1));
}

/** Stores it as sent mail of the address. `alongside` runs in the same transaction, whether or not there was room. */
export async function joinThread(
  services: Services,
  mailbox: MailboxRow,
  { bytes: copy, at }: { bytes: Uint8Array; at: number },
  alongside: (context: WriteContext) => Promise<void>,
): Promise<void> {
  const { mailReader } = services;
  const bytes = withoutBcc(copy);
  const earlier = await earlierTexts(readContext(services), mailbox.address_id, await mailReader.referencesIn(bytes));
  const party = [mailbox.account_id, mailbox.lane_id, "sent"];
  const { mail, terms, fingerprint } = await mailReader.examine(bytes, mailbox.address, {}, party, earlier);
  const lane = { id: mailbox.lane_id, account_id: mailbox.account_id, name: mailbox.lane };
  await withRaw(services, lane, bytes, (raw) =>
    transact(services, async (context) => {
      const address = await lockAddress(context, { id: mailbox.address_id, lane_id: mailbox.lane_id });
      await alongside(context);
      const message = { mail, terms, proof: OUR_OWN, size: bytes.length, raw, byPerson: true } as const;
      const isThere = await context.db.find(
        sql`SELECT 1 FROM deliveries WHERE address_id = ${address.id} AND fingerprint = ${fingerprint}`,
      );
      if (isThere || !(await hasRoomToSend(context, address.account_id, chargeFor(message)))) return;
      const placement = { direction: "outbound", status: "sent", fingerprint, at } as const;
      await endFollowUps(context, lane, await storeDelivery(context, address, message, placement));
    }),
  );
}

async function threadOf(
  context: Context,
  { address_id }: MailboxRow,
  { references }: Pick<ParsedMail, "references">,
): Promise<DeliveryRow[]> {
  const threadId = await threadOfParent(context, address_id, references);
  if (!threadId) return [];
  return context.db.all(
    sql`SELECT ${DELIVERY_COLUMNS} FROM deliveries WHERE thread_id = ${threadId} ORDER BY seq DESC LIMIT ${THREAD_LOOKED_AT}`,
  );
}
