import type { Caller } from "../../accounts/caller.js";
import type { Input, Output } from "../../contract/operations.js";
import { conflict, invalid } from "../../platform/errors.js";
import type { Commit, Context } from "../../platform/runtime/context.js";
import { transact } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import type { Rate } from "../../platform/runtime/rate-limiter.js";
import { assignments, sql } from "../../platform/store/sql.js";
import { MINUTE } from "../../platform/time.js";
import { reviewBudget } from "./budgets.js";
import { extended } from "./output-tail.js";
import type { RunWithOutput } from "./run-rows.js";
import { findRun, isRunOf, outputTopic } from "./run-rows.js";
import { addToDay, growthOf } from "./spending.js";

/** What a runner tells us along the way: what its command has printed, and what it has spent. */

const PIECES: Rate = { what: "pieces of output", count: 600, perMs: MINUTE };
/** The last words of a run often say why it failed, and they may arrive after its end. */
const TAKEN_AFTER_END = 10 * MINUTE;

export async function addRunOutput(
  context: Context,
  { lane }: Caller,
  { id, offset, text, spent }: Input<"addRunOutput">,
  commit: Commit<Output<"addRunOutput">>,
): Promise<Output<"addRunOutput">> {
  if (!Number.isSafeInteger(offset + Buffer.byteLength(text))) throw invalid("offset is too large.");
  context.services.rates.spend(PIECES, lane.id);
  await recordSpent(context, lane, id, spent);
  return commit(async ({ db, now }) => {
    await db.lock("lane", lane.id);
    const run = await db.find<Pick<RunWithOutput, "ended_at" | "printed" | "output">>(
      sql`SELECT ended_at, printed, output FROM runs WHERE ${isRunOf(lane, id)}`,
    );
    if (!run || (run.ended_at ?? now) < now - TAKEN_AFTER_END)
      throw conflict("run_over", "This lane has no such run, or it ended over 10 minutes ago.");
    const tail = extended(run, offset, text);
    if (!tail) return { printed: run.printed };
    // The disk's last room is for leases and the ends of runs.
    db.requireRoom();
    await db.run(sql`UPDATE runs SET ${assignments(tail)} WHERE ${isRunOf(lane, id)}`);
    db.signal(outputTopic(lane.id));
    return { printed: tail.printed };
  });
}

/** It has a transaction of its own, because the money is spent even if the rest of the request is refused. */
export async function recordSpent(
  { services }: Context,
  lane: LaneRef,
  id: string,
  reported: Input<"finishRun">["spent"],
): Promise<void> {
  if (!reported) return;
  await transact(services, async (context) => {
    await context.db.lock("lane", lane.id);
    const run = await findRun(context, lane, id);
    const growth = run && growthOf(run, reported);
    if (!growth) return;
    await context.db.run(sql`UPDATE runs SET ${assignments(growth.total)} WHERE seq = ${run.seq}`);
    await addToDay(context, lane, growth.added);
    await reviewBudget(context, lane);
  });
}
