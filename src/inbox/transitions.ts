import { DAY, isoTime, MINUTE } from "../platform/time.js";
import type { Ask, Comeback, Item, Stall } from "./item.js";
import { isGivenUp } from "./item.js";

/**
 * Every change to an item, as a pure function. Each state but `stalled` and `closed` comes with a deadline, and each stall
 * comes with an alert, so no work can wait without someone's knowing.
 */

/** Longer than a host takes to start an agent, and than a wake's retries. */
export const PATIENCE = 15 * MINUTE;
/** How long an agent may keep work that it has read, without a claim or an ask. */
export const KEPT_OPEN_FOR = 2 * DAY;
/** How often an item is woken for again before it is given up. */
export const MOST_TRIES = 3;
/** How often a lane may snooze one item. It is as many as a thread has hops. */
export const MOST_SNOOZES = 20;

/** What can happen to an item. Each carries the facts that its rule needs from outside the item. */
export interface Happenings {
  /** A batch takes it on. */
  batched: { batchId: string };
  /** Its batch ends with no call for it. */
  dropped: object;
  /** Its batch got through. */
  called: object;
  /** A subscriber took an event about it. */
  acknowledged: { generation: number };
  blocked: { stall: Stall; detail?: string | null };
  /** It stays stalled, and what stands in its way has new words. */
  still_blocked: { detail: string | null };
  /** What stalled it is gone, or a person has given it another try. */
  unblocked: { announce?: boolean };
  /** The target that failed it has taken another call. */
  target_recovered: object;
  shown: object;
  /** Its lane has looked at its inbox, and so is listening. */
  lane_looked: object;
  claimed: { claimId: string; keyId: string; until: number };
  /** `wasAnswered` if an answer has landed that we cannot tie to it. */
  claim_ended: {
    how: "given_back" | "lapsed" | "key_revoked" | "lane_paused";
    guess?: Ask | undefined;
    wasAnswered?: boolean;
  };
  run_started: { runId: string };
  /** `keepsClaim` is for work that another key has claimed. `failure.waits` has the wait before each further run. */
  run_ended: { keepsClaim: boolean; guess?: Ask | undefined; failure?: { error: string; waits: number[] } | undefined };
  asked: { ask: Ask };
  /** `answer` says whether the answer's own wake reaches the lane, and whether that can carry this item too. */
  answered: { answer: "none" | "unheard" | "wakes_alone" | "wakes_with_it" };
  snoozed: { until: number; byOwner: boolean };
  /** Its lane has asked to snooze it once too often. */
  snooze_refused: object;
  /** Its snooze is called off. */
  unsnoozed: object;
  /** For any state but that of a claim, whose deadline is `claim_ended`. */
  timed_out: { outlook: Outlook };
  /** A notice has new words. With `again`, they are news. */
  reworded: { summary: string; link: string | null; gist: string; again: boolean };
  clock_set_back: object;
  /** What it stands for has been deleted. */
  erased: object;
  closed: object;
}

/** What the lane's endpoints say of an item whose deadline has come. */
export type Outlook =
  /** The lane is the owner's, or has never had a way to be woken. It reads when it likes. */
  | { is: "unwatched" }
  /** A call or a run is on its way, and this is when to look again. */
  | { is: "in_hand"; until: number }
  /** The lane has read it, or has looked at its inbox since it was woken. */
  | { is: "heard" }
  | { is: "stuck"; stall: Stall; detail?: string | null };

export type Happening = { [Type in keyof Happenings]: { type: Type } & Happenings[Type] }[keyof Happenings];

/** With `announce`, subscribers and the stream hear of the item again, and its generation rises. */
export type Change = Partial<Item> & { announce?: boolean };

export function transition(item: Item, happening: Happening, now: number): Change {
  if (item.state === "closed" && !OF_THE_RECORD.has(happening.type)) return {};
  if (item.put_off !== null && !REACHES[item.put_off].has(happening.type)) return {};
  return (RULES[happening.type] as (item: Item, facts: Happening, now: number) => Change)(item, happening, now);
}

/** These still add to the timeline of an item that is closed. */
const OF_THE_RECORD = new Set<keyof Happenings>(["dropped", "called", "acknowledged", "shown", "erased"]);

/** All that can happen to an item while it is in no inbox. Nothing else may bring it out before its time. */
const REACHES = {
  scheduled: new Set<keyof Happenings>(["timed_out", "closed", "erased"]),
  snoozed: new Set<keyof Happenings>(["timed_out", "closed", "snoozed", "unsnoozed", "reworded", ...OF_THE_RECORD]),
};

const RULES: { [Type in keyof Happenings]: (item: Item, facts: Happenings[Type], now: number) => Change } = {
  batched: (item, { batchId }, now) =>
    item.state === "stalled" ? { ...due(now), batch_id: batchId } : { batch_id: batchId },

  dropped: () => ({ batch_id: null }),

  called: (item, _, now) => ({
    batch_id: null,
    resent: 0,
    woken_at: now,
    first_woken_at: item.first_woken_at ?? now,
    ...(item.state === "due" && woken(now)),
  }),

  acknowledged(item, { generation }, now) {
    const record = { first_woken_at: item.first_woken_at ?? now };
    // A target that is about to be called for it may have another agent behind it.
    if (generation !== item.generation || item.batch_id !== null) return record;
    if (item.state === "claimed") return { ...record, woken_at: now };
    if (item.state === "due") return Object.assign(record, woken(now));
    const wasOwed = item.state === "stalled" && (item.reason === "unreached" || item.reason === "refused");
    return wasOwed ? { ...record, ...woken(now), ...NO_REASON } : record;
  },

  blocked: (item, { stall, detail }) => (item.state === "due" ? stalled(stall, detail) : { batch_id: null }),

  still_blocked: (_item, { detail }) => ({ detail }),

  unblocked: (item, { announce = false }, now) => ({
    ...due(now),
    ...(item.state === "due" && { reason: item.reason, detail: item.detail }),
    ...(item.reason === "keeps_snoozing" && { snoozes: 0 }),
    unread: item.woken_at === null ? item.unread : 1,
    announce,
  }),

  // Counted, or work that the receiver chokes on would follow every call that gets through.
  target_recovered: (item, _, now) =>
    item.resent < MOST_TRIES ? { ...due(now), resent: item.resent + 1 } : stalled("refused", item.detail),

  shown(item, _, now) {
    const record = { unread: 0, read_at: item.read_at ?? now } as const;
    if (item.state === "later" && item.reason === "answered") return { ...record, ...woken(now) };
    // Nothing can wake the lane for it, but the lane has found it by itself.
    if (item.state === "stalled" && item.reason === "unreached") return { ...due(now), ...record };
    return record;
  },

  lane_looked: (item, _, now) => ({ ...withAgent(item, now), ...NO_REASON }),

  claimed: (item, { claimId, keyId, until }, now) => ({
    state: "claimed",
    deadline: until,
    claim_id: claimId,
    claim_key_id: keyId,
    claimed_at: item.claim_id === claimId ? item.claimed_at : now,
    // To claim work is not yet to do it, so the owner's alert about work that was given up stays.
    ...(item.claim_id !== claimId && !isGivenUp(item) && NO_REASON),
  }),

  claim_ended(item, { how, guess, wasAnswered }, now) {
    if (item.run_id !== null) return { ...NO_CLAIM, deadline: now + PATIENCE };
    const rest =
      awaitingAnswer(item, guess) ?? ((how === "given_back" || item.tries >= MOST_TRIES) && stillGivenUp(item));
    if (rest) return rest;
    if (how === "lapsed") return tryAgain(item, "claim_lapsed", "claims_lapse", isoTime(item.deadline ?? now), now);
    if (how === "key_revoked" || how === "lane_paused") return { ...due(now, how), announce: true };
    // Its ask ended during the claim. A run that the answer woke may have found this claimed, and passed it over.
    if (item.reason === "answered") return { ...due(now, "answered"), announce: true };
    if (item.reason === "ask_closed") return tryAgain(item, "ask_closed", "unanswered", item.detail, now);
    if (wasAnswered) return tryAgain(item, "answered", "claims_lapse", null, now);
    if (item.woken_at === null) return { state: "due", deadline: now + PATIENCE, ...NO_CLAIM };
    return withAgent(item, now);
  },

  run_started: (item, { runId }, now) => ({
    ...woken(now),
    ...(item.state === "stalled" && NO_REASON),
    state: "claimed",
    run_id: runId,
    first_woken_at: item.first_woken_at ?? now,
  }),

  run_ended(item, { keepsClaim, guess, failure }, now) {
    if (keepsClaim) return { run_id: null };
    const rest = awaitingAnswer(item, guess) ?? stillGivenUp(item);
    if (rest || !failure) return rest ?? due(now);
    const wait = failure.waits[item.tries];
    if (wait === undefined) return stalled("runs_failing", failure.error);
    const retry = { ...due(now, "run_failed", failure.error), tries: item.tries + 1 };
    return wait === 0 ? retry : { ...retry, state: "later", deadline: now + wait };
  },

  asked: (item, { ask }) => (item.state === "claimed" ? { waits_for: ask.id, wait_until: ask.until } : waiting(ask)),

  answered(item, { answer }, now) {
    if (item.state === "claimed" && answer !== "none")
      return { ...NO_WAIT, reason: "answered", detail: null, tries: 0 };
    if (item.state === "claimed")
      return { ...NO_WAIT, ...(!isGivenUp(item) && { reason: "ask_closed", detail: item.waits_for }) };
    // No answer counts as a try, or an agent that asks again each time would be woken for ever.
    if (answer === "none") return tryAgain(item, "ask_closed", "unanswered", item.waits_for, now);
    const next = { ...due(now, "answered"), tries: 0 };
    // The agent that the answer wakes will find this work. A second call is made only if it does not.
    return answer === "wakes_alone" ? { ...next, state: "later" } : { ...next, announce: answer === "unheard" };
  },

  snoozed: (item, { until, byOwner }) => ({
    state: "later",
    put_off: "snoozed",
    deadline: until,
    // To give a snooze another end wakes nobody, so it is not counted again.
    snoozes: byOwner ? 0 : item.snoozes + (item.put_off ? 0 : 1),
    ...NO_REASON,
    ...IN_NO_HANDS,
  }),

  snooze_refused: () => stalled("keeps_snoozing"),

  unsnoozed: (_item, _, now) => intoInbox("snooze_over", now),

  timed_out(item, { outlook }, now) {
    if (item.put_off === "snoozed") return intoInbox("snooze_over", now);
    if (item.put_off === "scheduled") return { ...intoInbox("time_came", now), landed_at: now };
    if (item.state === "later") return { state: "due", deadline: now + PATIENCE, announce: item.reason === "answered" };
    if (item.state === "waiting") return tryAgain(item, "wait_over", "unanswered", item.waits_for, now);
    if (outlook.is === "unwatched") return { deadline: null };
    if (outlook.is === "in_hand") return { deadline: outlook.until };
    if (item.state === "woken" && outlook.is === "heard") {
      const until = (item.woken_at ?? now) + KEPT_OPEN_FOR;
      return until > now ? { deadline: until } : stalled("left_open");
    }
    if (outlook.is === "heard") return { deadline: now + PATIENCE };
    // A lane that finds its work by itself gets as long for it as one that was woken.
    const until = (item.read_at ?? now) + KEPT_OPEN_FOR;
    if (outlook.stall === "unreached" && !item.unread && until > now) return { deadline: until };
    return stalled(outlook.stall, outlook.detail);
  },

  reworded: (item, { summary, link, gist, again }, now) => ({
    summary,
    link,
    gist,
    ...(again && item.put_off === null && { ...due(now), announce: true }),
  }),

  // Its wait starts again, and is as long as it was to be.
  clock_set_back(item, _, now) {
    const moved = (time: number | null): number | null => time && time - Math.max(item.since - now, 0);
    const past = (time: number | null): number | null => time && Math.min(time, now);
    return {
      deadline: moved(item.deadline),
      wait_until: moved(item.wait_until),
      // Later deadlines are counted from these.
      woken_at: past(item.woken_at),
      read_at: past(item.read_at),
    };
  },

  erased: () => ({ summary: "" }),

  // It stays in its batch, whose log then says what was skipped.
  closed: (item, _, now) => ({
    ...(item.put_off === "snoozed" && { put_off: null }),
    ...(item.put_off === "scheduled" && { landed_at: now }),
    state: "closed",
    closed_at: now,
    deadline: null,
    ...NO_CLAIM,
    ...NO_WAIT,
    ...NO_REASON,
  }),
};

const NO_CLAIM = { claim_id: null, claim_key_id: null } as const;
const NO_WAIT = { waits_for: null, wait_until: null } as const;
const NO_REASON = { reason: null, detail: null } as const;
const IN_NO_HANDS = { ...NO_CLAIM, ...NO_WAIT, run_id: null, batch_id: null } as const;

export function due(now: number, reason: Comeback | null = null, detail: string | null = null): Change {
  return { state: "due", reason, detail, deadline: now + PATIENCE, unread: 1, woken_at: null, ...IN_NO_HANDS };
}

function intoInbox(reason: Comeback, now: number): Change {
  return { ...due(now, reason), put_off: null, announce: true };
}

function woken(now: number): Change {
  return { state: "woken", woken_at: now, deadline: now + PATIENCE };
}

/** Counted from the wake, so that to claim work and give it back does not put the deadline off for ever. */
function withAgent({ woken_at }: Item, now: number): Change {
  return { state: "woken", deadline: Math.max((woken_at ?? now) + KEPT_OPEN_FOR, now + PATIENCE), ...NO_CLAIM };
}

function waiting({ id, until }: Ask): Change {
  return { state: "waiting", ...NO_REASON, ...IN_NO_HANDS, waits_for: id, wait_until: until, deadline: until };
}

function stalled(reason: Stall, detail: string | null = null): Change {
  return { state: "stalled", reason, detail, deadline: null, ...IN_NO_HANDS };
}

function tryAgain(item: Item, reason: Comeback, otherwise: Stall, detail: string | null, now: number): Change {
  if (item.tries >= MOST_TRIES) return stalled(otherwise, detail);
  return { ...due(now, reason, detail), tries: item.tries + 1, announce: true };
}

function awaitingAnswer({ waits_for, wait_until }: Item, guess: Ask | undefined): Change | undefined {
  const ask = waits_for === null ? guess : { id: waits_for, until: wait_until ?? 0 };
  return ask && waiting(ask);
}

function stillGivenUp(item: Item): Change | undefined {
  return isGivenUp(item) ? stalled(item.reason as Stall, item.detail) : undefined;
}
