import { accountById, spendRate } from "../../accounts/accounts.js";
import { review } from "../../inbox/alerts.js";
import { type StagedRaw, withRaw } from "../../mail/raw-store.js";
import { Refusal } from "../../platform/errors.js";
import {
  type Context,
  readContext,
  type Services,
  transact,
  type WriteContext,
} from "../../platform/runtime/context.js";
import type { Rate } from "../../platform/runtime/rate-limiter.js";
import { sql } from "../../platform/store/sql.js";
import { MINUTE } from "../../platform/time.js";
import { hookIsFlooded, noteBadCall, noteGoodCall } from "./alerts.js";
import { heldBy, logCall } from "./call-log.js";
import { objectionTo } from "./filter.js";
import { handOver, markTaken, scheduleRelease } from "./handing-over.js";
import { changeHook, type HookRow, laneOf, lockHook } from "./hook-rows.js";
import { reasonToHold, spendTurn } from "./pace.js";
import { keepFile } from "./payloads.js";

/** Only new calls with a good signature count, so nobody else can use these up. */
const CALLS_TO_A_HOOK: Rate = { what: "calls to one hook", count: 3000, perMs: MINUTE };
const CALLS_TO_AN_ACCOUNT: Rate = { what: "calls to an account's hooks", count: 9000, perMs: MINUTE };
/** For calls that bring no work. Past this they are still answered, but cost no write. */
const LOG_ENTRIES: Rate = { what: "entries in a hook's log", count: 30, perMs: MINUTE };
const MOST_HELD = { count: 5000, bytes: 256 * 2 ** 20 };

/** A call whose signature is good. */
export interface Call {
  event: string | null;
  mark: string | null;
  /** What `when` looks into. */
  payload: unknown;
  file: { filename: string; content_type: string; bytes: Buffer };
}

export type Receipt = "delivered" | "held" | "filtered" | "duplicate";

/** Resolves once the call is on disk. */
export async function takeCall(services: Services, hook: HookRow, call: Call): Promise<Receipt> {
  const context = readContext(services);
  const objection = objectionTo(JSON.parse(hook.conditions), call.event, call.payload);
  if (await isRepeat(context, hook, call, objection)) {
    await logBriefly(services, hook, "repeat", (writing, current) => logRepeat(writing, current, call));
    return "duplicate";
  }
  const account = await accountById(context, hook.account_id);
  spendRate(context, account, CALLS_TO_A_HOOK, hook.id);
  spendRate(context, account, CALLS_TO_AN_ACCOUNT, account.id);
  return withRaw(services, laneOf(hook), call.file.bytes, (raw) =>
    transact(services, async (writing) => store(writing, await lockHook(writing, hook), call, objection, raw)),
  );
}

async function store(
  context: WriteContext,
  hook: HookRow,
  call: Call,
  objection: string | undefined,
  raw: StagedRaw,
): Promise<Receipt> {
  // Another request may have brought it while we waited for the lock.
  if (await isRepeat(context, hook, call, objection)) {
    await logRepeat(context, hook, call);
    return "duplicate";
  }
  const { bytes, ...name } = call.file;
  const size = bytes.length;
  const wait = objection ? undefined : await reasonToWait(context, hook, size);
  const file_id = await keepFile(context, hook, { ...name, size }, raw);
  const outcome = objection ? "filtered" : wait ? "held" : "delivered";
  const reason = objection ?? wait ?? null;
  const logged = await logCall(context, hook, { outcome, reason, event: call.event, mark: call.mark, file_id, size });
  await noteGoodCall(context, hook);
  if (outcome !== "filtered") await markTaken(context, hook, call.mark);
  if (outcome === "held") await scheduleRelease(context, hook);
  if (outcome === "delivered") {
    await handOver(context, hook, [logged]);
    await spendTurn(context, hook);
  }
  return outcome;
}

/** A call that was filtered out is new again as soon as the filter lets it through. */
async function isRepeat(
  { db }: Context,
  hook: HookRow,
  { mark }: Call,
  objection: string | undefined,
): Promise<boolean> {
  if (mark === null) return false;
  if (await db.find(sql`SELECT 1 FROM hook_marks WHERE hook_id = ${hook.id} AND mark = ${mark}`)) return true;
  return (
    objection !== undefined && (await db.find(sql`SELECT 1 FROM hook_calls WHERE mark = ${mark} LIMIT 1`)) !== undefined
  );
}

/** Refuses if there is no room left to wait in. */
async function reasonToWait(context: Context, hook: HookRow, size: number): Promise<string | undefined> {
  const held = await heldBy(context, hook);
  if (held.count >= MOST_HELD.count || held.bytes + size > MOST_HELD.bytes) {
    const message = "The hook holds as many calls as it can, which is 5,000 or 256 MiB. Try again later.";
    throw new Refusal(429, "rate_limited", message, {}, 600);
  }
  return held.count > 0 ? "It waits behind earlier calls." : reasonToHold(context, hook);
}

async function logRepeat(context: WriteContext, hook: HookRow, { event }: Call): Promise<void> {
  await logCall(context, hook, { outcome: "repeat", event, reason: "It is a redelivery of an earlier call." });
  await noteGoodCall(context, hook);
}

export function logHandshake(services: Services, hook: HookRow, event: string | null): Promise<void> {
  return logBriefly(services, hook, "handshake", async (context, current) => {
    await logCall(context, current, { outcome: "repeat", event, reason: "It is the sender's check of this URL." });
    await noteGoodCall(context, current);
  });
}

/** Nothing of the call is kept, as anyone may have made it. */
export function logUnverified(services: Services, hook: HookRow, reason: string): Promise<void> {
  return logBriefly(services, hook, "unverified", async (context, current) => {
    await logCall(context, current, { outcome: "unverified", reason });
    await noteBadCall(context, current);
  });
}

/** For a call that was over a limit. Its sender may never try again, so the owner is told. */
export function logTurnedAway(services: Services, hook: HookRow, reason: string): Promise<void> {
  return logBriefly(services, hook, "turned_away", async (context, current) => {
    await logCall(context, current, { outcome: "turned_away", reason });
    await changeHook(context, current, { turned_away_at: context.now });
    review(context, hookIsFlooded, hook.account_id, hook.id, { isNews: true });
  });
}

async function logBriefly(
  services: Services,
  hook: HookRow,
  sort: string,
  write: (context: WriteContext, hook: HookRow) => Promise<void>,
): Promise<void> {
  const who = `${hook.id}:${sort}`;
  if (services.rates.isSpent(LOG_ENTRIES, who)) return;
  services.rates.count(LOG_ENTRIES, who);
  await transact(services, async (context) => write(context, await lockHook(context, hook)));
}
