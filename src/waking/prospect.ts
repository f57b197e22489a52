import type { Explanation } from "../contract/work.js";
import type { Item, Stall } from "../inbox/item.js";
import { LACKS, STALLS } from "../inbox/stalls.js";
import { asClause, timeInWords } from "../inbox/wording.js";
import { lastAttemptOf } from "../jobs/attempt-log.js";
import { isSetAside } from "../jobs/faults.js";
import type { StoredJob } from "../jobs/outbox.js";
import { findJob } from "../jobs/outbox.js";
import type { Context } from "../platform/runtime/context.js";
import { HOUR } from "../platform/time.js";
import { eventJobId } from "./events/event-jobs.js";
import type { RunnerRow } from "./runs/runner-rows.js";
import { isConnected } from "./runs/runner-rows.js";
import { objectionToWaking } from "./targets/allowance.js";
import type { Ways } from "./ways.js";
import { targetCarries } from "./ways.js";

/**
 * The one place that says whether an item which is owed a wake is going to get one. Its deadline acts on this answer, a
 * change to the lane's endpoints asks for it again, and `why` prints it.
 */

export interface Prospect {
  state: Explanation["state"];
  why: string;
  /** What will carry it. With nothing, it must stall. */
  by?: "target" | "runner" | "subscriber";
  /** When that will next try, if not at once. */
  at?: number;
  stall?: Stall;
  detail?: string | null;
}

export async function prospectOf(context: Context, ways: Ways, item: Item): Promise<Prospect> {
  if (ways.isPaused) return stalledBy("paused", null, ways, item);
  const byTarget = targetCarries(ways, item) ? await throughTarget(context, ways, item) : undefined;
  const byRunner = isConnected(context, ways.runner) ? throughRunner(context, ways, ways.runner) : undefined;
  // A budget holds back runs, and no calls.
  if (ways.overBudget && byTarget?.by) return byTarget;
  return (
    byRunner ??
    byTarget ??
    (await throughSubscribers(context, ways, item)) ??
    stalledBy("unreached", whatLaneLacks(ways, item), ways, item)
  );
}

function throughRunner({ now }: Context, { overBudget }: Ways, runner: RunnerRow): Prospect {
  // It names no time to look again, since the budget may be raised, or the runner go, long before the day ends.
  if (overBudget) return { by: "runner", state: "over_budget", why: overBudget.why };
  const at = runner.capped_until ?? 0;
  if (at <= now) return { by: "runner", state: "waking", why: "The runner's next run will have it" };
  return {
    by: "runner",
    at,
    state: "runs_capped",
    why: `The runner has had its runs for this hour, until ${timeInWords(at)}`,
  };
}

function stalledBy(stall: Stall, detail: string | null, { lane }: Ways, item: Item): Prospect {
  const { state, why } = STALLS[stall];
  return { stall, detail, state: state(item), why: why(lane.name, { ...item, detail }) };
}

async function throughTarget(context: Context, ways: Ways, item: Item): Promise<Prospect> {
  const { lane, target, targetOutage } = ways;
  if (item.reason === "target_failing" && targetOutage?.down_at)
    return stalledBy("target_failing", item.detail, ways, item);
  const objection = item.reason === "no_allowance" && (await objectionToWaking(context, lane));
  if (objection) return stalledBy("no_allowance", objection, ways, item);

  const job = item.batch_id === null ? undefined : await findJob(context, item.batch_id);
  if (job && isSetAside(job)) return brokenJob("target", job);
  if (job?.line) return inLine(ways);
  if (!job || job.lease_id || job.due_at <= context.now)
    return { by: "target", state: "waking", why: `${lane.name} is being woken for it now` };
  const next = { by: "target", at: job.due_at } as const;
  const when = timeInWords(job.due_at);
  const error = (await lastAttemptOf(context, lane.account_id, job.id))?.error;
  if (error)
    return {
      ...next,
      state: "target_failing",
      why: `The wake target is failing, and is tried again at ${when}: ${asClause(error)}`,
    };
  if ((target?.slow_until ?? 0) >= job.due_at)
    return { ...next, state: "target_failing", why: `The host has asked for a pause until ${when}` };
  return { ...next, state: "quiet_period", why: `${lane.name} is in its quiet period until ${when}` };
}

function inLine({ lane, targetOutage }: Ways): Prospect {
  const why = `It waits its turn behind other calls to ${lane.name}`;
  if (!targetOutage) return { by: "target", state: "waking", why };
  return {
    by: "target",
    state: "target_failing",
    why: `${why}, whose target is failing: ${asClause(targetOutage.last_error)}`,
  };
}

/** Only a subscriber that has yet to take the event of this generation counts. Of several, the healthiest speaks. */
async function throughSubscribers(context: Context, ways: Ways, item: Item): Promise<Prospect | undefined> {
  const prospects: Prospect[] = [];
  for (const { id, noun, keyPaused, outage, covers } of ways.subscribers) {
    const job = covers(item) && !keyPaused ? await findJob(context, eventJobId(id, item.generation)) : undefined;
    if (!job) continue;
    const name = ways.lane.name;
    if (isSetAside(job)) prospects.push(brokenJob("subscriber", job));
    else if (outage) {
      const how = outage.paused_at === null ? "is failing" : "is paused";
      const why = `The ${noun} that wakes ${name} ${how}: ${asClause(outage.last_error)}`;
      prospects.push({ by: "subscriber", at: context.now + HOUR, state: "target_failing", why });
    } else if (job.failures > 0 && !job.lease_id) {
      const detail = (await lastAttemptOf(context, job.account_id, job.id))?.error ?? null;
      const isSpent = job.failures > context.services.settings.eventRetryWaits.length;
      const why = `The last call for it failed, and will be made again: ${asClause(detail)}`;
      prospects.push(
        isSpent ? stalledBy("refused", detail, ways, item) : { by: "subscriber", state: "target_failing", why },
      );
    } else return { by: "subscriber", state: "waking", why: `${name} is being woken for it now` };
  }
  return prospects.find(({ by }) => by) ?? prospects[0];
}

function brokenJob(by: "target" | "subscriber", { due_at }: StoredJob): Prospect {
  const why = `The server keeps failing to make its call, and tries again at ${timeInWords(due_at)}; its log has the cause`;
  return { by, at: due_at, state: "target_failing", why };
}

/** It is stored with the stall, so it holds only facts whose change leads to `reconsider`. */
function whatLaneLacks({ target, runner, subscribers }: Ways, item: Item): string {
  const covering = subscribers.filter(({ covers }) => covers(item));
  const lacks: string[] = [];
  if (runner) lacks.push(`${LACKS.runner.words} ${timeInWords(runner.seen_at)}`);
  if (covering.some(({ keyPaused }) => keyPaused)) lacks.push(LACKS.subscriberKey.words);
  else if (covering[0]) lacks.push(`its ${covering[0].noun} ${LACKS.event.words}`);
  else if (target) lacks.push(LACKS.fullTarget.words);
  return lacks.join(", and ") || LACKS.anyWay.words;
}
