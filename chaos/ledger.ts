import type { StreamEvent, WakeAttempt } from "../src/client/index.js";
import type { NoteSummary } from "../src/contract/handoffs.js";
import type { HookCall } from "../src/contract/hooks.js";
import { MINUTE } from "../src/platform/time.js";

/** What clients and receivers saw, and what the API showed once all was quiet. Nothing here is read from the store. */
export interface Ledger {
  /** Each got its 201. A client that got no answer asked again, with the same Idempotency-Key. */
  handoffs: { id: string; lane: string; summary: string }[];
  /** Those of the handoffs that were sent for later. All times are by the one clock that every process here reads. */
  later: { id: string; until: number }[];
  /** Those that were snoozed. A request that got no answer may have been carried out too, so each try is counted. */
  snoozes: { id: string; until: number; tries: number }[];
  /** The event of each call to a hook that got its 200. Many were delivered again, to any node. */
  hookCalls: string[];
  /** When the schedule, which runs every minute, was to run first. */
  firstTickAt: number;
  /** Each got its 250, in the same way, or was put in a connected mailbox. */
  mails: { lane: string; subject: string }[];
  /** The subjects of what the mailboxes had before they were connected. */
  oldMails: string[];
  /** The subjects of what was put in the mailbox whose owner deletes each delivery. */
  tidiedMails: string[];
  /** The deliveries that this owner saw, each noted before it was deleted. */
  sightings: { id: string; subject: string }[];
  /** Of each claim that was asked for and not refused.  One that runs out is a reason for a second batch. */
  claims: string[];
  wakes: { batchId: string; handoffIds: string[]; answered2xx: boolean; at: number }[];
  /** The mails whose `message.received` a subscriber answered with 2xx. */
  told: string[];
  /** By lane: what its reader got through all the faults. */
  streams: Record<string, StreamEvent[]>;
  /** By what they are about: when the readers got those events. */
  heardAt: Record<string, number[]>;
  afterwards: {
    handoffs: NoteSummary[];
    hookCalls: HookCall[];
    mails: { id: string; subject: string }[];
    streams: Record<string, StreamEvent[]>;
    log: WakeAttempt[];
    usage: number;
  };
}

/** Every promise that was broken, each as a sentence. */
export function violations(ledger: Ledger): string[] {
  return [
    ...ofAllWork(ledger),
    ...ofLaterWork(ledger),
    ...ofHooks(ledger),
    ...ofSchedule(ledger),
    ...ofMailboxes(ledger),
  ];
}

function ofAllWork({ handoffs, mails, claims, snoozes, wakes, told, streams, afterwards }: Ledger): string[] {
  const found: string[] = [];
  const stored = countBy([
    ...afterwards.handoffs.map(({ summary }) => summary),
    ...afterwards.mails.map(({ subject }) => subject),
  ]);
  const readable = new Set(afterwards.handoffs.map(({ id }) => id));
  const woken = new Set(wakes.filter(({ answered2xx }) => answered2xx).flatMap(({ handoffIds }) => handoffIds));
  const gaveUp = countBy(givenUp(afterwards.log));
  const batches = countBy(
    [...new Set(wakes.flatMap(({ batchId, handoffIds }) => handoffIds.map((id) => `${id} ${batchId}`)))].map(
      (pair) => pair.split(" ")[0] as string,
    ),
  );
  const comebacks = countBy([...claims, ...snoozes.flatMap(({ id, tries }) => Array<string>(tries).fill(id))]);
  // A mail whose sender could not be checked is held first, and arrives with the sender's next try.
  const heard = countBy(
    Object.entries(streams).flatMap(([lane, events]) =>
      events.filter(({ type }) => type !== "message.held").map(({ data }) => `${lane} ${data.object_id}`),
    ),
  );

  // What a hook or a schedule has sent is owed the same. Those share their summaries, so others count them.
  const fromSources = afterwards.handoffs
    .filter(({ from }) => /^(hook|schedule):/.test(from))
    .map(({ id, to }) => ({ id, lane: to, summary: id }));
  const owed = [...handoffs, ...fromSources];

  let unseen = 0;
  for (const { id, lane, summary } of owed) {
    const allowed = 1 + (comebacks.get(id) ?? 0);
    if (!readable.has(id)) found.push(`${id} was accepted, but cannot be read.`);
    if ((stored.get(summary) ?? 0) > 1) found.push(`${id} was stored twice.`);
    if (!woken.has(id) && !gaveUp.has(id)) found.push(`${id} was neither woken nor logged as failed.`);
    // Work whose batch used up its retries follows the next call that gets through.
    if ((batches.get(id) ?? 0) > allowed + (gaveUp.get(id) ?? 0))
      found.push(`${id} entered another batch with no reason.`);
    if (!woken.has(id) && !batches.has(id)) unseen++;
    const times = heard.get(`${lane} ${id}`) ?? 0;
    if (times < 1 || times > allowed) found.push(`${id} is in its stream ${times} times.`);
  }

  // A frozen node can time out on a call that it never sent, so a few are given up without reaching the receiver.
  if (unseen > owed.length / 50) found.push(`${unseen} handoffs never reached the receiver at all.`);

  const mailIds = new Map(afterwards.mails.map(({ id, subject }) => [subject, id]));
  const toldOf = new Set(told);
  for (const { lane, subject } of mails) {
    const id = mailIds.get(subject) ?? "";
    const times = heard.get(`${lane} ${id}`) ?? 0;
    if (stored.get(subject) !== 1)
      found.push(`The accepted mail "${subject}" was stored ${stored.get(subject) ?? 0} times.`);
    else if (!toldOf.has(id)) found.push(`${id} never reached its subscriber.`);
    else if (times !== 1) found.push(`${id} is in its stream ${times} times.`);
  }

  for (const [lane, events] of Object.entries(afterwards.streams)) {
    if (JSON.stringify(streams[lane]) !== JSON.stringify(events))
      found.push(`The stream of ${lane} had a gap, a repeat or another order.`);
  }

  const called = afterwards.log.filter(
    ({ attempt, outcome }) => attempt === 1 && (outcome === "delivered" || outcome === "failed"),
  );
  if (called.length !== afterwards.usage)
    found.push(`Usage is ${afterwards.usage}, but the log has ${called.length} first attempts.`);
  const logged = new Set(called.map(({ batch_id }) => batch_id));
  for (const batchId of new Set(wakes.map(({ batchId }) => batchId)))
    if (!logged.has(batchId)) found.push(`${batchId} was called, but not logged.`);
  return found;
}

/** A slow machine can only make a thing be seen later, so none of these depends on its speed. */
function ofLaterWork({ later, snoozes, wakes, heardAt, afterwards }: Ledger): string[] {
  const found: string[] = [];
  const gaveUp = new Set(givenUp(afterwards.log));
  const wakesFor = (id: string) => wakes.filter(({ handoffIds }) => handoffIds.includes(id));
  for (const { id, until } of later) {
    if (wakesFor(id).some(({ at }) => at < until)) found.push(`${id} woke its lane before its time.`);
    if (heardAt[id]?.some((at) => at < until)) found.push(`${id} was in its stream before its time.`);
  }
  for (const { id, until } of snoozes) {
    // The first event is of its landing, and a call for that may still be on its way during the snooze.
    const [, ...returns] = heardAt[id] ?? [];
    if (returns.length === 0) found.push(`${id} never came back from its snooze.`);
    if (returns.some((at) => at < until)) found.push(`${id} came back from its snooze early.`);
    const isWoken = wakesFor(id).some(({ at, answered2xx }) => answered2xx && at >= until);
    if (!isWoken && !gaveUp.has(id)) found.push(`${id} woke nobody after its snooze.`);
  }
  return found;
}

function ofHooks({ hookCalls, afterwards }: Ledger): string[] {
  // A hook holds calls back once it has made many handoffs.
  const taken = afterwards.hookCalls.filter(({ status }) => status === "delivered" || status === "held");
  const times = countBy(taken.map(({ event }) => `${event}`));
  const logged = new Set(taken.flatMap(({ status, handoff_id }) => (status === "held" ? [] : [handoff_id])));
  const sent = new Set<string | null>(
    afterwards.handoffs.filter(({ from }) => from.startsWith("hook:")).map(({ id }) => id),
  );
  return [
    ...hookCalls
      .filter((event) => times.get(event) !== 1)
      .map((event) => `The call "${event}" was taken ${times.get(event) ?? 0} times.`),
    ...[...logged].filter((id) => !sent.has(id)).map((id) => `${id} is in a hook's log, but is no handoff.`),
    ...[...sent].filter((id) => !logged.has(id)).map((id) => `${id} is from a hook, but for no call.`),
  ];
}

function ofSchedule({ firstTickAt, afterwards }: Ledger): string[] {
  const found: string[] = [];
  const times = afterwards.handoffs
    .filter(({ from }) => from.startsWith("schedule:"))
    .map(({ created_at }) => Date.parse(created_at));
  if (times.length === 0) found.push("The schedule never ran.");
  if (times.some((at) => at < firstTickAt)) found.push("The schedule ran before its time.");
  if (new Set(times.map((at) => Math.floor(at / MINUTE))).size < times.length)
    found.push("The schedule ran twice in one minute.");
  return found;
}

/** The handoffs of each batch that used up its retries. */
function givenUp(log: WakeAttempt[]) {
  return log
    .filter(({ outcome, next_attempt_at }) => outcome === "failed" && !next_attempt_at)
    .flatMap(({ handoff_ids }) => handoff_ids);
}

function ofMailboxes({ oldMails, tidiedMails, sightings, afterwards }: Ledger): string[] {
  const found: string[] = [];
  // One delivery can be seen many times before it is gone, but always under one id.
  const subjects = new Map([...sightings, ...afterwards.mails].map(({ id, subject }) => [id, subject]));
  const taken = countBy([...subjects.values()]);
  for (const subject of oldMails)
    if (taken.has(subject)) found.push(`The mail "${subject}" is from before its mailbox was connected.`);
  for (const subject of tidiedMails) {
    const times = taken.get(subject) ?? 0;
    if (times === 0) found.push(`The mail "${subject}" was never taken from its mailbox.`);
    if (times > 1) found.push(`The mail "${subject}" came back after it was deleted.`);
  }
  return found;
}

function countBy(keys: string[]) {
  const counts = new Map<string, number>();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}
