import type { Context } from "../platform/runtime/context.js";
import { sql } from "../platform/store/sql.js";
import type { Store } from "../platform/store/store.js";
import { DAY } from "../platform/time.js";
import { WAKE } from "./targets/batches.js";

/** On PostgreSQL, rows this near the end of the log may still be committed out of order. */
const UNSETTLED_ROWS = 1000;

export interface DayCount {
  /** Days since 1970. */
  day: number;
  delivered: number;
  /** First attempts, however they ended. */
  calls: number;
}

interface Tally {
  throughSeq: number;
  days: DayCount[];
}

/** By account. The console asks every few seconds, and counting a long log again each time would hold up wakes. */
const tallies = new WeakMap<Store, Map<number, Tally>>();

/** The account's wakes on each day from `since` on. Each counts once, on the day of its first attempt. Tests and skipped ones do not. */
export async function dailyCounts({ db, services }: Context, accountId: number, since: number): Promise<DayCount[]> {
  const accounts = tallies.get(services.store) ?? new Map<number, Tally>();
  tallies.set(services.store, accounts);
  const between = (after: number, through: number): Promise<DayCount[]> =>
    db.all(sql`
      SELECT opening.at / 86400000 AS day, sum(CASE attempts.outcome WHEN 'delivered' THEN 1 ELSE 0 END) AS delivered,
        sum(CASE attempts.seq WHEN opening.seq THEN 1 ELSE 0 END) AS calls
      FROM attempts JOIN attempts AS opening ON opening.seq = CASE attempts.attempt WHEN 1 THEN attempts.seq
        ELSE (SELECT seq FROM attempts AS same WHERE same.job_id = attempts.job_id ORDER BY seq LIMIT 1) END
      WHERE attempts.account_id = ${accountId} AND attempts.kind = ${WAKE} AND attempts.seq > ${after} AND attempts.seq <= ${through}
        AND attempts.at >= ${since} AND attempts.outcome <> 'skipped' AND attempts.payload NOT LIKE '%"test":true%'
      GROUP BY 1`);

  const { last } = await db.one<{ last: number }>(sql`SELECT coalesce(max(seq), 0) AS last FROM attempts`);
  const throughSeq = last - UNSETTLED_ROWS;
  const known = accounts.get(accountId);
  const before = known && known.throughSeq <= throughSeq ? known : { throughSeq: 0, days: [] };
  const days = added(since, before.days, await between(before.throughSeq, throughSeq));
  accounts.set(accountId, { throughSeq, days });
  return added(since, days, await between(throughSeq, last));
}

function added(since: number, ...lists: DayCount[][]): DayCount[] {
  const sums = new Map<number, DayCount>();
  for (const { day, delivered, calls } of lists.flat()) {
    const sum = sums.get(day) ?? { day, delivered: 0, calls: 0 };
    if (day >= since / DAY) sums.set(day, { day, delivered: sum.delivered + delivered, calls: sum.calls + calls });
  }
  return [...sums.values()];
}
