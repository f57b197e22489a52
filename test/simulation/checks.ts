import { expect } from "vitest";
import { checkHooks } from "./hooks.js";
import { checkLaterWork } from "./later-checks.js";
import type { Seen } from "./look.js";
import { checkRuns } from "./runs.js";
import type { Lane, Scene } from "./scene.js";
import { checkSchedules, heldUpSchedules } from "./schedules.js";
import { isOverBudget } from "./spending.js";
import { checkSteering, failingSources } from "./steering.js";

/** What must be true after every step. The rules are written out here again, apart from the server's code. */

type Open = Seen["open"][number];

const ALERT_OF_STALL: Record<string, string> = {
  target_failing: "wakes-failing",
  unreached: "not-woken",
  unread: "not-listening",
  refused: "calls-refused",
  runs_failing: "runs-failing",
  claims_lapse: "claims-lapse",
  unanswered: "asks-unanswered",
  left_open: "left-open",
  paused: "lane-paused",
};

export async function check(scene: Scene, seen: Seen) {
  await checkSteering(scene, seen);
  await checkLaterWork(scene, seen);
  await checkSchedules(scene, seen);
  await checkHooks(scene);
  for (const item of seen.open) {
    const lane = scene.lanes.find(({ name }) => name === item.lane) as Lane;
    const about = `${item.id} in ${item.lane} is ${item.state} (${item.reason}): "${item.why}"`;
    expect(isWatchedOver(lane, item, seen), `It has neither a deadline nor an alert. ${about}`).toBe(true);
    expect(unmetDuty(scene, item), `A wake was lost. ${about}`).toBeUndefined();
    expect(await isTrue(scene, lane, item, seen), `Why is false. ${about}`).toBe(true);
  }
  await checkAlerts(scene, seen);
  await checkRuns(scene, seen);
}

function carries(lane: Lane, item: Open) {
  return lane.target !== undefined && (lane.target !== "webhook" || item.kind === "handoff");
}

function isWatchedOver(lane: Lane, item: Open, { alerts, now }: Seen) {
  if (item.state === "due" && carries(lane, item) && item.batches === 0 && lane.pausedAfter === undefined) return false;
  if (item.deadline !== null) return item.deadline > now && item.looked_at !== null && item.looked_at <= item.deadline;
  if (item.state !== "stalled") return !lane.wasWakeable;
  const cause = item.reason === "no_allowance" ? "allowance" : `${ALERT_OF_STALL[item.reason ?? ""]}:${item.lane_id}`;
  return alerts.some((alert) => alert.cause === cause);
}

/** Work may be said to be with its agent only if the agent was started for it, since it was last owed that. */
function unmetDuty({ duties, wakes }: Scene, item: Open) {
  const duty = duties.get(item.id) ?? { from: 0, cause: "it landed" };
  duties.set(item.id, duty);
  const { from, cause, or } = duty;
  const calls = wakes
    .slice(from)
    .filter(({ lane, ids }) => lane === item.lane && ids.some((id) => id === item.id || id === or));
  // While it is held back for the decision's own wake, the agent may come across it first. That wake is still owed.
  if (item.state === "later" && item.put_off === null) duty.mayFindIt = true;
  // The answer to an ask starts the agent, which then finds the work that waited.
  if (item.reason === "answered" && !item.unread && (!or || duty.mayFindIt)) duty.foundIt = true;
  // A claim is one way to find it, and takes the reason away.
  if (item.state === "claimed" && duty.wasHeldBack) duty.foundIt = true;
  duty.wasHeldBack = item.state === "later" && item.reason === "answered";
  // A call that may have started the agent is not repeated once the agent has read this very work.
  if (!item.unread && calls.some(({ isInDoubt }) => isInDoubt)) duty.foundIt = true;
  const isWithAgent = item.state === "woken" || item.reason === "unread" || item.reason === "left_open";
  const isMet = calls.some(({ started }) => started) || (duty.foundIt && !item.unread);
  return isWithAgent && !isMet ? cause : undefined;
}

/** A stall keeps a time as the clock then showed it, though the clock is later set back. */
function withoutTimes(text: string) {
  return text.replace(/\d{4}-\S+?Z/g, "");
}

async function isTrue(scene: Scene, lane: Lane, item: Open, { now }: Seen) {
  const { owner, claims, wakes } = scene;
  const { why } = item;
  const calls = wakes.filter((wake) => wake.lane === lane.name && wake.ids.includes(item.id));
  const promised = /(?:until|again at|next is at) (\S+?Z)/.exec(why)?.[1];
  if (promised && Date.parse(promised) < now - 1000) return false;
  switch (item.says) {
    case "scheduled":
    case "snoozed":
      return scene.plans.get(item.id)?.kind === (item.says === "snoozed" ? "snooze" : "handoff");
    case "paused":
      return lane.pausedAfter !== undefined;
    case "over_budget":
      return isOverBudget(scene, lane);
    case "claimed":
      return claims.has(item.id);
    case "running":
      return lane.run !== undefined;
    case "waiting": {
      const id = /(note|apr|mth)_\w+/.exec(why)?.[0] as string;
      if (id.startsWith("apr_")) return (await owner.getApproval({ id })).status === "pending";
      return id.startsWith("mth_") || (await owner.getNote({ id })).status === "open";
    }
    case "quiet_period":
      return carries(lane, item) && (await owner.getWakeTarget({ lane: lane.name })).quiet_until !== null;
    case "target_failing": {
      const status = Number(/answered (\d{3})/.exec(why)?.[1]);
      if (/subscription|MCP host/.test(why))
        return status === lane.lastAnswer[why.includes("MCP host") ? "callbacks" : "subscription"];
      // The first call that gets through is followed by all that the target had missed.
      if (item.reason === "target_failing" && (lane.lastAnswer.target ?? 200) === 200) return false;
      const mayBeSubscriber = /takes other calls|last call for it failed/.test(why);
      const own = mayBeSubscriber ? calls : calls.filter(({ way }) => way === "target").slice(-1);
      return own.some((call) => call.status === status);
    }
    case "allowance_used_up": {
      const { wakes: used, allowance, overage } = await owner.getUsage();
      return allowance !== null && used >= allowance && !overage;
    }
    case "no_runner":
      // The cause that is stored, for the lane's state and its alert, must be the one that `why` finds now.
      if (item.state === "stalled" && !withoutTimes(why).includes(`: ${withoutTimes(`${item.detail}`)}`)) return false;
      return !carries(lane, item) && lane.run === undefined;
    case "waking":
    case "runs_capped":
      // All that was due has been called, so only a runner or a loop can still be about to take it.
      return lane.ways.includes("runner") || lane.ways.includes("loop") || item.state === "later";
    case "runs_failing":
      return item.tries > 0;
    case "never_read":
      return calls.some(({ started }) => started);
    case "read":
      return item.read_at !== null;
    default:
      return false;
  }
}

async function checkAlerts(scene: Scene, { open, alerts, notes, now }: Seen) {
  const { owner, lanes, wakes: calls } = scene;
  const causes = new Set([...(await heldUpSchedules(scene)), ...(await failingSources(scene, now))]);
  const { waiting } = await owner.getOverview();
  if (waiting.approvals > 0) causes.add("approvals");
  if (waiting.held_mail > 0) causes.add("held-mail");
  const { wakes, allowance } = await owner.getUsage();
  if (allowance !== null && wakes >= allowance) causes.add("allowance");
  for (const { reason, lane_id } of open)
    if (reason && reason in ALERT_OF_STALL) causes.add(`${ALERT_OF_STALL[reason]}:${lane_id}`);

  // An endpoint is down some time after it began to fail, and no longer once a call has got through.
  const mayBeDown = new Set<string>();
  const states = (await owner.listLaneStates()).data;
  for (const lane of lanes) {
    const id = states.findIndex(({ name }) => name === lane.name) + 1;
    const isFailing = (way: keyof Lane["lastAnswer"]) => (lane.lastAnswer[way] ?? 200) !== 200;
    if (states[id - 1]?.failing_since) causes.add(`wakes-failing:${id}`);
    if (causes.has(`wakes-failing:${id}`))
      expect(lane.target && isFailing("target"), `${lane.name} is failing`).toBe(true);
    if (calls.some((call) => call.lane === lane.name && call.way === "callbacks" && call.status !== 200))
      mayBeDown.add(`callbacks-failing:${id}`);
    const subscription = lane.subscriptionId && (await owner.getSubscription({ id: lane.subscriptionId }));
    if (subscription && isFailing("subscription")) mayBeDown.add(`subscription-paused:${subscription.id}`);
    if (subscription && subscription.status === "paused") causes.add(`subscription-paused:${subscription.id}`);
    expect(states[id - 1]?.state === "paused", `whether ${lane.name} is paused`).toBe(
      lane.keyPaused || lane.pausedAfter !== undefined,
    );
    if (isOverBudget(scene, lane)) causes.add(`over-budget:${id}`);
  }

  for (const { id, held } of (await owner.listHooks()).data) if (held > 0) mayBeDown.add(`hook-storm:${id}`);

  const opened = alerts.map(({ cause }) => cause);
  expect(opened.filter((cause) => causes.has(cause) || !mayBeDown.has(cause)).sort(), "the open alerts").toEqual(
    [...causes].sort(),
  );
  expect(
    notes.filter(({ seq }) => !alerts.some(({ item_seq }) => item_seq === seq)),
    "notes without a cause",
  ).toEqual([]);
  const untold = alerts.filter(({ tell_at, item_seq }) => (tell_at === null ? item_seq === null : tell_at <= now));
  expect(untold, "news that the owner has not had").toEqual([]);
}
