import { setTimeout as pause } from "node:timers/promises";
import type { Contender } from "../contenders/contender.js";
import { contendersOf } from "../contenders/index.js";
import { bullmq, pgBoss } from "../contenders/peers.js";
import { wakelaneOnPostgres, wakelaneOnSqlite } from "../contenders/wakelane.js";
import { Connection } from "../harness/connection.js";
import { interleave, type Track } from "../harness/rounds.js";
import { median, percentile, rounded } from "../harness/statistics.js";
import type { Scenario } from "./scenario.js";
import { atMost } from "./scenario.js";

const WAKES = 200;
/** Ends a round early for a contender that polls. */
const LONGEST_ROUND_MS = 8000;
/** Long enough for the server to record the last call and fall idle. */
const PAUSE_MS = 10;

export const latency: Scenario = {
  name: "latency",
  workload: `${WAKES} wakes a round, one at a time on an idle server; all rounds together`,

  async run(options) {
    const results = await interleave(contendersOf(options), { ...options, lanes: 1 }, wakeOneByOne);
    const msAt = (share: number, name: string) => percentile(results.get(name)?.flat() ?? [], share);

    const rows = [...results.keys()].map((name) => [
      name,
      { "p50 ms": rounded(msAt(0.5, name), 2), "p99 ms": rounded(msAt(0.99, name), 2) },
    ]);
    const ratio = (ours: Contender, theirs: Contender) => msAt(0.5, ours.name) / msAt(0.5, theirs.name);
    return {
      table: Object.fromEntries(rows),
      targets: [
        atMost(10, msAt(0.5, wakelaneOnSqlite.name), "SQLite's median in ms"),
        atMost(1, ratio(wakelaneOnSqlite, bullmq), "SQLite's median to BullMQ's"),
        atMost(0.1, ratio(wakelaneOnPostgres, pgBoss), "PostgreSQL's median to pg-boss's"),
      ],
    };
  },
};

/** Each is timed from just before its POST until its call has reached the receiver. */
async function wakeOneByOne({ url, receiver, requests }: Track): Promise<number[]> {
  const connection = await Connection.open(url);
  const times: number[] = [];
  for (const endsAt = performance.now() + LONGEST_ROUND_MS; times.length < WAKES && performance.now() < endsAt; ) {
    // Up to twice its usual wait more, or a contender that polls would always be asked just after it has looked.
    await pause(PAUSE_MS + 2 * Math.random() * median(times.length > 0 ? times : [0]));
    const arrival = receiver.expect(1);
    const startedAt = performance.now();
    const [{ lastAt }] = await Promise.all([arrival, connection.send(requests[0] as Buffer)]);
    times.push(lastAt - startedAt);
  }
  connection.close();
  return times;
}
