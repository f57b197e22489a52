import { Readable } from "node:stream";
import { accountById } from "../../accounts/accounts.js";
import { domainOf } from "../../base/email.js";
import { Refusal } from "../../base/errors.js";
import { MINUTE } from "../../base/time.js";
import { type Context, readContext, type Services, type WriteContext } from "../../core/context.js";
import type { Job, JobKind, Step } from "../../dispatch/job.js";
import { raiseNotice } from "../../inbox/notices.js";
import { type RelayResult, submit } from "../../net/relay.js";
import { sql } from "../../store/sql.js";
import type { Flag } from "../../store/store.js";
import { type DeliveryRow, deliveryById, factsOf } from "../delivery-rows.js";
import { admit } from "../intake.js";
import { rawChunks, readRaw } from "../raw-store.js";
import { findRecipient, returnPathOf } from "../recipients.js";
import { OUR_OWN } from "../store-delivery.js";
import {
  type Failure,
  isAboutTheAddress,
  markFailed,
  markSent,
  recipientBySeq,
  type SendRecipient,
} from "./outcomes.js";
import { LOCAL_SEND, RELAY_SEND, type SendJob } from "./queue.js";
import { suppressionOf } from "./suppressions.js";

/** A resume hurries paused mail. This only bounds the wait if the two cross. */
const PAUSE_CHECKED_EVERY = 5 * MINUTE;

type Transport = (services: Services, delivery: DeliveryRow, recipient: SendRecipient) => Promise<RelayResult>;

export const relaySend: JobKind<SendJob> = sendJob(RELAY_SEND, 10, toRelay);
export const localSend: JobKind<SendJob> = sendJob(LOCAL_SEND, 4, toIntake);

function sendJob(name: string, atOnce: number, transport: Transport): JobKind<SendJob> {
  return {
    name,
    prepare: (context, job) => prepare(context, job, transport),
    calls: {
      atOnce,
      record: (context, job, result) => record(context, job, result, name === RELAY_SEND),
    },
  };
}

async function prepare(context: WriteContext, job: Job<SendJob>, transport: Transport): Promise<Step<SendJob>> {
  const [delivery, recipient] = [
    await deliveryById(context, job.queue),
    await recipientBySeq(context, job.payload.recipient),
  ];
  if (!delivery || recipient?.status !== "queued") return { action: "finish" };
  const key = await context.db.one<{ paused: Flag; revoked_at: number | null }>(
    sql`SELECT paused, revoked_at FROM keys WHERE id = ${delivery.key_id}`,
  );

  const obstacle =
    key.revoked_at !== null
      ? "The key that sent it was revoked before it went out."
      : await suppressedSince(context, recipient);
  if (obstacle) {
    await markFailed(context, recipient, { status: "failed", code: null, reason: obstacle });
    return { action: "decline", outcome: "skipped", reason: obstacle, payload: job.payload };
  }
  if (key.paused || (await accountById(context, job.account_id)).sending_paused)
    return { action: "postpone", until: context.now + PAUSE_CHECKED_EVERY };
  return { action: "call", payload: job.payload, call: () => transport(context.services, delivery, recipient) };
}

async function suppressedSince(context: Context, { account_id, email }: SendRecipient): Promise<string | undefined> {
  return (
    (await suppressionOf(context, account_id, email)) &&
    "The address bounced for good while this mail waited, and is suppressed."
  );
}

async function record(
  context: WriteContext,
  job: Job<SendJob>,
  result: RelayResult,
  isRelayed: boolean,
): Promise<number | null> {
  const recipient = await recipientBySeq(context, job.payload.recipient);
  if (!recipient) return null;
  const { error, reply = "", refused } = result;
  if (error === null) {
    await markSent(context, recipient, rewrittenId(reply));
    return null;
  }
  const wait = refused ? undefined : context.services.settings.sendRetryWaits[job.failures - 1];
  if (wait !== undefined) return context.now + wait;

  const code = /^\d{3}[ -]([45]\.\d{1,3}\.\d{1,3})\b/.exec(reply)?.[1] ?? (refused ? "5.0.0" : null);
  // An address on this server that nobody has claimed yet may be claimed tomorrow.
  const dead = isRelayed && refused === "recipient" && isAboutTheAddress(code, reply);
  const failure: Failure = {
    status: refused ? "bounced" : "failed",
    code,
    reason: refused ? error : `Given up after ${job.attempts} attempts. ${error}`,
    dead,
  };
  await markFailed(context, recipient, failure);
  if (!refused) {
    const body =
      "`wakelane mail list --status failed` shows which, and `wakelane mail log ID` why. Each sender has been told, and can send again.";
    await raiseNotice(context, job.account_id, {
      cause: "sends-failing",
      summary: "Mail could not be sent, and its retries have run out",
      body,
    });
  }
  return null;
}

/**
 * Some relays replace the Message-ID and name the new one in their 250: whole, or as Amazon SES does, only
 * its left side. That is kept with a bare `@`. If it is merely a queue id, nothing will ever refer to it.
 */
function rewrittenId(reply: string): string | null {
  const words = reply.slice(0, 1000).split(/[\s<>=()[\],;]+/);
  const leftSide = words.findLast((word) => /^[\w.+-]{10,200}$/.test(word) && /\d/.test(word));
  return /<([^\s<>@]+@[^\s<>]+)>/.exec(reply.slice(0, 1000))?.[1] ?? (leftSide ? `${leftSide}@` : null);
}

async function toRelay(
  services: Services,
  delivery: DeliveryRow,
  { token, email }: SendRecipient,
): Promise<RelayResult> {
  const { relay, mailDomain } = services.settings;
  if (!relay) return { status: null, error: "WAKELANE_SMTP_RELAY is not set." };
  const from = returnPathOf(token, domainOf(factsOf(delivery).from.address));
  const message = Readable.from(rawChunks(readContext(services), delivery.raw_id), { objectMode: false });
  const result = await submit(relay, services.clock, { from, to: email, name: mailDomain, message });
  // Lanes read these words, and the return path is a secret.
  return { ...result, error: result.error?.replaceAll(token, "…") ?? null };
}

/** Mail within this server is proven by having come from it, and is screened like any other. */
async function toIntake(services: Services, delivery: DeliveryRow, { email }: SendRecipient): Promise<RelayResult> {
  try {
    const recipient = await findRecipient(services, email);
    const bytes = await readRaw(readContext(services), delivery.raw_id);
    const { mail, terms, fingerprint } = await services.mailReader.examine(bytes, factsOf(delivery).from.address);
    // Whatever its words look like, an agent wrote it: it is no report, and no person's mail.
    const agents = { ...mail, automated: "bulk", report: null } as const;
    await admit(
      services,
      bytes,
      { mail: agents, terms, fingerprint, proof: OUR_OWN, senderAccountId: delivery.account_id },
      [recipient],
    );
    return { status: 250, error: null };
  } catch (error) {
    if (!(error instanceof Refusal)) services.log.error({ err: error }, "could not deliver mail within the server");
    if (error instanceof Refusal && error.code === "unknown_recipient")
      return { status: 550, reply: "550 5.1.1", error: error.message, refused: "recipient" };
    return { status: 451, error: error instanceof Refusal ? error.message : "The server could not store the mail." };
  }
}
