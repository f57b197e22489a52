import type { WakeAttempt } from "../../src/client/index.js";

/** What the senders, the receiver and the server each say happened, once all is quiet. */
export interface Ledger {
  /** Handoffs that got their 201. */
  accepted: string[];
  /** Handoffs in the inboxes. There may be more, because a kill can fall between a commit and its answer. */
  stored: string[];
  calls: { batchId: string; handoffIds: string[]; status: number }[];
  log: Pick<WakeAttempt, "batch_id" | "attempt" | "handoff_ids">[];
  usage: number;
}

/** Each broken promise, in words. A repeated call breaks none, as long as it keeps its batch id. */
export function faultsIn({ accepted, stored, calls, log, usage }: Ledger): string[] {
  const kept = new Set(stored);
  const woken = new Set(calls.filter(({ status }) => status === 200).flatMap(({ handoffIds }) => handoffIds));
  const firstAttempts = log.filter(({ attempt }) => attempt === 1);
  const logged = new Set(firstAttempts.map(({ batch_id }) => batch_id));

  const batchesOf = new Map<string, Set<string>>();
  const carry = (batchId: string, handoffIds: string[]) => {
    for (const id of handoffIds) batchesOf.set(id, (batchesOf.get(id) ?? new Set<string>()).add(batchId));
  };
  for (const { batchId, handoffIds } of calls) carry(batchId, handoffIds);
  for (const { batch_id, handoff_ids } of log) carry(batch_id, handoff_ids);

  return [
    ...accepted.filter((id) => !kept.has(id)).map((id) => `${id} got its 201 and is lost`),
    ...stored.filter((id) => !woken.has(id)).map((id) => `${id} was never woken`),
    ...[...batchesOf].filter(([, { size }]) => size > 1).map(([id, { size }]) => `${id} is in ${size} batches`),
    ...calls.filter(({ batchId }) => !logged.has(batchId)).map(({ batchId }) => `${batchId} was called and not logged`),
    ...(usage === firstAttempts.length ? [] : [`usage is ${usage}, for ${firstAttempts.length} first attempts`]),
  ];
}
