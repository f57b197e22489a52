import { accountById } from "../../accounts/accounts.js";
import type { Caller } from "../../accounts/caller.js";
import type { Input, Output } from "../../contract/operations.js";
import { lengthOf } from "../../contract/when.js";
import { findAskingWork, startWaiting } from "../../inbox/asks.js";
import { timeAhead } from "../../inbox/later.js";
import { timeInWords } from "../../inbox/wording.js";
import { conflict, invalid, Refusal } from "../../platform/errors.js";
import type { Commit, Context, WriteContext } from "../../platform/runtime/context.js";
import { sql } from "../../platform/store/sql.js";
import { isoTime } from "../../platform/time.js";
import { type AddressRow, lockAddress, ownAddressAt } from "../addresses/address-rows.js";
import type { Draft } from "../mime/compose.js";
import { hasRoomToSend } from "../quota.js";
import { chargeFor, type Message, storeDelivery } from "../store-delivery.js";
import { askOwner } from "./ask-owner.js";
import { type Drafted, draftFrom, requireSendingFrom, withComposed } from "./draft.js";
import { type FollowUp, followUpIdOf, setFollowUp } from "./follow-ups.js";
import { setMailForLater } from "./later-mail.js";
import { countSend, requireRoomAt } from "./limits.js";
import { reasonsToAsk } from "./policy.js";
import { queueSend, RELAY_SEND, wayTo } from "./queue.js";
import { comparable } from "./spelling.js";
import { suppressionOf } from "./suppressions.js";

type Sent = Output<"sendMessage">;

/** What a send needs from the domains above this one. */
export interface Extras {
  files: Draft["attachments"];
  /** The hop of its follow-up, if it has one. It throws if the lane may set no more. */
  followUpHop(context: Context): Promise<number>;
}

export async function sendMessage(
  context: Context,
  caller: Caller,
  input: Input<"sendMessage">,
  { files, followUpHop }: Extras,
  commit: Commit<Sent>,
): Promise<Sent> {
  const drafted = await draftFrom(context, caller, input, files);
  return withComposed(context, drafted.address, drafted.draft, (message) =>
    commit(async (writing) => {
      const timing = await timingOf(writing, input, followUpHop);
      return accept(writing, caller, drafted, message, input.about ?? null, timing);
    }),
  );
}

interface Timing {
  /** Undefined if it goes now. */
  at: number | undefined;
  followUp: { at: number; details: FollowUp } | undefined;
}

async function timingOf(context: Context, input: Input<"sendMessage">, hopOf: Extras["followUpHop"]): Promise<Timing> {
  const leavesAt = input.deliver_at ? timeAhead(context, "deliver_at", input.deliver_at) : context.now;
  const at = leavesAt > context.now ? leavesAt : undefined;
  if (!input.follow_up_at) return { at, followUp: undefined };
  const followUpAt = timeAhead(context, "follow_up_at", input.follow_up_at, leavesAt);
  if (followUpAt <= leavesAt)
    throw invalid(`follow_up_at must be after the mail leaves, which is at ${timeInWords(leavesAt)}.`);
  const isWait = lengthOf(input.follow_up_at) !== undefined;
  const details = { gap: followUpAt - leavesAt, isWait, hop: await hopOf(context) };
  return { at, followUp: { at: followUpAt, details } };
}

async function accept(
  context: WriteContext,
  caller: Caller,
  { draft, parent, ...drafted }: Drafted,
  message: Message,
  about: string | null,
  { at, followUp }: Timing,
): Promise<Sent> {
  const recipients = [...draft.to, ...draft.cc, ...draft.bcc].map(comparable);
  await refuseIfImpossible(context, drafted.address, recipients, message);
  await countSend(context, caller);
  const address = await lockAddress(context, drafted.address);
  requireSendingFrom(address, caller);
  if (at) await requireRoomAt(context, caller, address.id, at);
  const reasons = caller.isOwner ? [] : await reasonsToAsk(context, address, recipients, parent);
  if (at && !caller.isOwner && (await isAmongOwn(context, caller, recipients))) reasons.push(WAKES_ITSELF);
  const asks = reasons.length > 0;
  // A reply that simply goes out asks nothing, unless the agent says that it does.
  const inThread =
    asks && parent ? sql`SELECT item_seq FROM deliveries WHERE thread_id = ${parent.thread_id}` : undefined;
  const work = await findAskingWork(context, caller, { about, inThread });

  const status = asks ? "awaiting_approval" : at ? "scheduled" : "queued";
  const { id, seq, thread_id } = await storeDelivery(context, address, message, {
    direction: "outbound",
    status,
    threadId: parent?.thread_id,
  });
  await context.db.run(
    sql`UPDATE deliveries SET key_id = ${caller.keyId}, deliver_at = ${at ?? null} WHERE seq = ${seq}`,
  );
  const mail = { id, thread_id, address_id: address.id };
  if (at) await setMailForLater(context, caller.lane, mail, { at, about, details: { parentId: parent?.id } });
  if (followUp) await setFollowUp(context, caller.lane, mail, { ...followUp, about });

  const sent: Sent = {
    id,
    status,
    thread_id,
    ...(at && { deliver_at: isoTime(at) }),
    ...(followUp && { follow_up_at: isoTime(followUp.at), follow_up_id: followUpIdOf(id) }),
  };
  if (asks) return { ...sent, approval_id: await askOwner(context, id, reasons, work), approval_reasons: reasons };
  if (!at) await queueSend(context, id);
  await startWaiting(context, caller.lane, work, thread_id, "other", followUp?.at ?? at);
  return sent;
}

/** Reminders are counted, so that a lane cannot keep itself running. A mail would get round that. */
const WAKES_ITSELF = "It is a later mail to the lane's own address. A reminder is a later handoff to the lane itself.";

async function isAmongOwn(context: Context, { account, lane }: Caller, recipients: string[]): Promise<boolean> {
  for (const email of recipients)
    if ((await ownAddressAt(context, account.id, email))?.lane_id === lane.id) return true;
  return false;
}

async function refuseIfImpossible(
  context: Context,
  from: AddressRow,
  recipients: string[],
  message: Message,
): Promise<void> {
  const account = await accountById(context, from.account_id);
  if (account.sending_paused) {
    throw new Refusal(
      403,
      "sending_paused",
      "This account's sending is paused. The owner can resume it. Mail still arrives meanwhile.",
    );
  }
  for (const email of recipients) {
    if (!context.services.settings.relay && (await wayTo(context, from, email)) === RELAY_SEND) {
      throw new Refusal(
        422,
        "no_relay",
        `Mail to ${email} must leave this server, and the operator has not set WAKELANE_SMTP_RELAY. Nothing was sent.`,
      );
    }
    if (await suppressionOf(context, account.id, email)) {
      throw new Refusal(
        422,
        "recipient_suppressed",
        `${email} has bounced for good, and gets no mail until the owner clears it. Nothing was sent.`,
      );
    }
  }
  if (!(await hasRoomToSend(context, account.id, chargeFor(message)))) {
    throw conflict(
      "limit_reached",
      "This account's mail has filled its quota. The owner can make room by deleting old mail.",
    );
  }
}
