import type { Caller } from "../../accounts/caller.js";
import type { HookCall } from "../../contract/hooks.js";
import type { Input, Output } from "../../contract/operations.js";
import { review } from "../../inbox/alerts.js";
import type { JobKind } from "../../jobs/job.js";
import { enqueue, laneJob } from "../../jobs/outbox.js";
import { withRaw } from "../../mail/raw-store.js";
import { conflict, notFound } from "../../platform/errors.js";
import type { WriteContext } from "../../platform/runtime/context.js";
import { countWithin } from "../../platform/store/paging.js";
import { among, assignments, insertInto, sql } from "../../platform/store/sql.js";
import { isoTime, SECOND } from "../../platform/time.js";
import { startThread } from "../threads.js";
import { writeNote } from "../write-note.js";
import { hookIsFlooded } from "./alerts.js";
import { CALL_COLUMNS, type CallRow, logCall, oldestHeld, trimLog, viewCall } from "./call-log.js";
import { changeHook, findHook, type HookRow, hookById, laneOf, lockHook } from "./hook-rows.js";
import { reasonToHold, senderName, spendTurn } from "./pace.js";
import { keepFile, schedulePruning } from "./payloads.js";

/** Calls become handoffs here: at once, after they were held, or when the owner replays one. */

/** With the list of events that makes 20 files, which an agent can pass on in one note. */
const MOST_CALLS_IN_A_HANDOFF = 19;
const MOST_BYTES_IN_A_HANDOFF = 25 * 2 ** 20;
const HELD_LOOKED_AT_EVERY = 30 * SECOND;

const NO_INSTRUCTIONS =
  "The owner has written no instructions for this hook. Read the payload, and act on it only as far as your rules say.";

/** The summary and the body hold our words and the owner's. All that the sender chose is in the files. */
export async function handOver(context: WriteContext, hook: HookRow, calls: CallRow[]): Promise<string> {
  const lane = laneOf(hook);
  const events = calls.map(({ file_id, event, at }) => ({ file_id, event, received_at: isoTime(at) }));
  const bytes = Buffer.from(JSON.stringify(events, null, 2));
  const label = { filename: "events.json", content_type: "application/json", size: bytes.length };
  // It is far smaller than a chunk, so it is written in this transaction.
  const eventsId = await withRaw(context.services, lane, bytes, (raw) => keepFile(context, hook, label, raw));
  const { id } = await writeNote(context, {
    accountId: hook.account_id,
    threadId: await startThread(context, hook.account_id, 1),
    from: null,
    source: senderName(hook),
    to: { lane, hop: 1 },
    summary:
      calls.length === 1
        ? `A call to the hook ${hook.name}`
        : `${calls.length} calls to the hook ${hook.name}, each in a file of its own`,
    body: hook.instructions || NO_INSTRUCTIONS,
    files: [...calls.flatMap(({ file_id }) => file_id ?? []), eventsId],
  });
  await changeCalls(context, calls, { outcome: "delivered", handoff_id: id, reason: null });
  await trimLog(context, hook, "delivered");
  return id;
}

function changeCalls({ db }: WriteContext, calls: CallRow[], changes: Partial<CallRow>): Promise<void> {
  return db.run(sql`UPDATE hook_calls SET ${assignments(changes)} WHERE id ${among(calls.map(({ id }) => id))}`);
}

/** From now on, a redelivery of this call is known for one. */
export async function markTaken({ db }: WriteContext, hook: HookRow, mark: string | null): Promise<void> {
  if (mark) await db.run(insertInto("hook_marks", { hook_id: hook.id, mark }, sql`ON CONFLICT DO NOTHING`));
}

export function scheduleRelease(context: WriteContext, hook: HookRow): Promise<void> {
  return enqueue(context, laneJob(heldCalls, laneOf(hook), hook.id, hook.id), context.now + HELD_LOOKED_AT_EVERY);
}

/** There is one for each hook that holds calls. */
export const heldCalls: JobKind<string> = {
  name: "hook_release",
  async prepare(context, { payload: id }) {
    const hook = await hookById(context, id);
    if (!hook) return { action: "finish" };
    review(context, hookIsFlooded, hook.account_id, id);
    const held = await oldestHeld(context, hook, MOST_CALLS_IN_A_HANDOFF);
    if (held.length === 0) return { action: "finish" };
    if (await reasonToHold(context, hook)) return { action: "postpone", until: context.now + HELD_LOOKED_AT_EVERY };

    const emptied = held.filter(({ file_id }) => !file_id);
    if (emptied.length > 0) {
      await changeCalls(context, emptied, {
        outcome: "filtered",
        reason: "Its payload was deleted while it was held.",
      });
    } else {
      const sizes = held.map(({ size }) => size);
      await handOver(context, hook, held.slice(0, Math.max(1, countWithin(sizes, MOST_BYTES_IN_A_HANDOFF))));
      await spendTurn(context, hook);
    }
    return { action: "postpone", until: context.now };
  },
};

export async function replayHookCall(
  context: WriteContext,
  caller: Caller,
  { id, call_id }: Input<"replayHookCall">,
): Promise<HookCall> {
  const hook = await lockHook(context, await findHook(context, caller, id));
  const first = await context.db.find<CallRow>(
    sql`SELECT ${CALL_COLUMNS} FROM hook_calls WHERE id = ${call_id} AND hook_id = ${hook.id}`,
  );
  if (!first) throw notFound(`call ${call_id} in the log of ${hook.name}`, "The log keeps the latest calls only.");
  const { event, mark, file_id, size } = first;
  if (!file_id) {
    const message =
      "This call has no payload to replay. None is kept of a refused call, a handshake or a redelivery, and others go with their thread, or within 30 days. A refused call can be delivered again by its sender.";
    throw conflict("no_payload", message);
  }
  // A held call only goes ahead of its turn, so that it does not come twice.
  const call =
    first.outcome === "held"
      ? first
      : await logCall(context, hook, { outcome: "delivered", event, mark, file_id, size });
  await markTaken(context, hook, mark);
  const handoff_id = await handOver(context, hook, [{ ...call, at: first.at }]);
  const reason = `The owner replayed ${first.id}.`;
  await changeCalls(context, [call], { reason });
  return viewCall({ ...call, outcome: "delivered", handoff_id, reason });
}

export async function dropHeldCalls(
  context: WriteContext,
  caller: Caller,
  { id }: Input<"dropHeldCalls">,
): Promise<Output<"dropHeldCalls">> {
  const { db } = context;
  const hook = await lockHook(context, await findHook(context, caller, id));
  const isHeld = sql`hook_id = ${hook.id} AND outcome = 'held'`;
  await db.run(
    sql`DELETE FROM hook_marks WHERE hook_id = ${hook.id} AND mark IN (SELECT mark FROM hook_calls WHERE ${isHeld})`,
  );
  const dropped = await db.change(
    sql`UPDATE hook_calls SET outcome = 'filtered', reason = 'The owner dropped it while it was held.' WHERE ${isHeld}`,
  );
  await trimLog(context, hook, "filtered");
  await changeHook(context, hook, { turned_away_at: 0 });
  await schedulePruning(context, hook, context.now);
  review(context, hookIsFlooded, hook.account_id, hook.id);
  return { dropped };
}
