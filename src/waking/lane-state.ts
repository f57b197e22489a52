import { OWNER_LANE } from "../accounts/caller.js";
import type { LaneState } from "../contract/overview.js";
import type { Item, Stall } from "../inbox/item.js";
import { BLOCKED, GIVEN_UP } from "../inbox/item.js";
import { countOpenItems } from "../inbox/items.js";
import { stalledItemsPage } from "../inbox/open-items.js";
import { STALLS } from "../inbox/stalls.js";
import { asClause, timeInWords } from "../inbox/wording.js";
import { attemptsOfQueue } from "../jobs/attempt-log.js";
import type { Context } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { among, sql } from "../platform/store/sql.js";
import { isoTimeOrNull } from "../platform/time.js";
import { viewWakeReport } from "./delivery-log.js";
import { prospectOf } from "./prospect.js";
import type { RunnerRow } from "./runs/runner-rows.js";
import { isConnected } from "./runs/runner-rows.js";
import type { Batch } from "./targets/batches.js";
import { wakeQueue } from "./targets/batches.js";
import { quietUntil } from "./targets/target-rows.js";
import type { Ways } from "./ways.js";
import { waysOf } from "./ways.js";

/** One word for how a lane is doing, and the sentence behind it. The worst that is true comes first. */

type Verdict = Pick<LaneState, "state" | "detail">;

export async function stateOfLane(context: Context, lane: LaneRef): Promise<LaneState> {
  const ways = await waysOf(context, lane);
  const { target, targetOutage, runner } = ways;
  const stalled = await oldestOfEachStall(context, lane);
  const [lastWake] = await attemptsOfQueue<Batch>(context, wakeQueue(lane.id), { limit: 1 });
  return {
    name: lane.name,
    ...(stuck(ways, stalled) ?? (await retrying(context, ways)) ?? atRest(context, ways)),
    paused: ways.isPaused,
    stalled: stalled.length > 0,
    open_handoffs: await countOpenItems(context, lane, "handoff"),
    open_mail: await countOpenItems(context, lane, "mail"),
    wake_kind: target?.kind ?? null,
    quiet_until: isoTimeOrNull(target ? quietUntil(context, target) : null),
    failing_since: isoTimeOrNull(targetOutage?.down_at ?? null),
    runner: runner ? (runner.run_id ? "running" : isConnected(context, runner) ? "connected" : "gone") : null,
    runner_seen_at: isoTimeOrNull(runner?.seen_at ?? null),
    not_listening_since: isoTimeOrNull(stalled.find(({ reason }) => reason === "unread")?.woken_at ?? null),
    last_wake: lastWake ? viewWakeReport(lastWake) : null,
  };
}

async function oldestOfEachStall({ db }: Context, lane: LaneRef): Promise<Item[]> {
  const oldest = [...BLOCKED, ...GIVEN_UP].map((stall) =>
    db.find<Item>(sql`SELECT * ${stalledItemsPage(lane, stall, { limit: 0 })}`),
  );
  return (await Promise.all(oldest)).filter((item) => item !== undefined);
}

const WORDS: Partial<Record<Stall, LaneState["state"]>> = { no_allowance: "withheld", unread: "not_listening" };

function stuck(ways: Ways, [item]: Item[]): Verdict | undefined {
  const { lane, isPaused, workingKeys, targetOutage, subscribers, overBudget } = ways;
  if (isPaused)
    return { state: "paused", detail: "You have paused it. Work still lands, and waits until you resume it." };
  // The owner can be signed in without a key.
  if (workingKeys === 0 && lane.name !== OWNER_LANE)
    return { state: "paused", detail: "Each of its keys is paused or revoked, so it cannot read its work." };
  if (targetOutage?.down_at) return { state: "failing", detail: targetOutage.last_error };
  const down = subscribers.find(({ outage }) => outage?.down_at);
  if (down) return { state: "failing", detail: `Its ${down.noun} is failing: ${asClause(down.outage?.last_error)}.` };
  if (overBudget) return { state: "over_budget", detail: `${overBudget.why}.` };
  if (!item) return undefined;
  const stall = item.reason as Stall;
  return { state: WORDS[stall] ?? "stalled", detail: `${item.object_id}: ${STALLS[stall].why(lane.name, item)}.` };
}

/** Only work counts, so neither a test call nor a failure whose work is gone says anything here. */
async function retrying(context: Context, ways: Ways): Promise<Verdict | undefined> {
  const { db } = context;
  const { lane, subscribers } = ways;
  const dueInBatch = sql`SELECT seq FROM items WHERE batch_id = jobs.id AND state = 'due' LIMIT 1`;
  const item = await db.find<Item>(sql`
    SELECT * FROM items WHERE seq = coalesce(
      (SELECT seq FROM items WHERE lane_id = ${lane.id} AND state = 'later' AND reason = 'run_failed' LIMIT 1),
      (SELECT (${dueInBatch}) FROM jobs
       WHERE queue = ${wakeQueue(lane.id)} AND attempts > 0 AND lease_id IS NULL AND (${dueInBatch}) IS NOT NULL LIMIT 1))`);
  if (item && (item.state === "due" || isConnected(context, ways.runner))) {
    const { why } =
      item.state === "due" ? await prospectOf(context, ways, item) : { why: `A run failed: ${asClause(item.detail)}` };
    return { state: "retrying", detail: `${why}.` };
  }
  const jobs = sql`SELECT queue FROM jobs WHERE queue ${among(subscribers.flatMap(({ id, outage }) => (outage ? [id] : [])))} LIMIT 1`;
  const queue = (await db.find<{ queue: string }>(jobs))?.queue;
  const failing = subscribers.find(({ id }) => id === queue);
  return (
    failing && { state: "retrying", detail: `Its ${failing.noun} is failing: ${asClause(failing.outage?.last_error)}.` }
  );
}

function atRest(context: Context, { isWatched, target, runner, subscribers }: Ways): Verdict {
  if (isConnected(context, runner)) {
    if (runner.run_id) return { state: "active", detail: "Its runner is at work." };
    if ((runner.capped_until ?? 0) <= context.now) return { state: "active", detail: "Its runner is connected." };
    const until = timeInWords(runner.capped_until);
    return { state: "quiet", detail: `Its runner has had its runs for this hour, so new work gathers until ${until}.` };
  }
  const quietEnd = target && quietUntil(context, target);
  if (quietEnd) return { state: "quiet", detail: `New work gathers until ${timeInWords(quietEnd)}.` };
  if (target?.kind === "webhook")
    return { state: "active", detail: "A handoff wakes it at once. Its webhook does not carry mail or decisions." };
  if (target) return { state: "active", detail: "New work wakes it at once." };
  const subscriber = subscribers.find(({ keyPaused }) => !keyPaused);
  if (subscriber) return { state: "active", detail: `Its ${subscriber.noun} wakes it.` };
  if (runner)
    return { state: "no_runner", detail: `Its runner was last seen at ${timeInWords((runner as RunnerRow).seen_at)}.` };
  const detail = isWatched
    ? "Nothing wakes it any more, so you are told of work that it does not read."
    : "Nothing wakes it, so it reads its inbox when it likes.";
  return { state: "pull_only", detail };
}
