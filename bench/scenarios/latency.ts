import { setTimeout as pause } from "node:timers/promises";
import { CONTENDERS, wakelaneOnSqlite } from "../contenders/index.js";
import { Connection } from "../harness/connection.js";
import { interleave, type Track } from "../harness/rounds.js";
import { percentile, rounded } from "../harness/statistics.js";
import type { Scenario } from "./scenario.js";

const WAKES = 200;
/** Long enough for the server to record the last call and fall idle. */
const PAUSE_MS = 10;
const MEDIAN_LIMIT_MS = 10;

export const latency: Scenario = {
  name: "latency",
  workload: `${WAKES} wakes a round, one at a time on an idle server; all rounds together`,

  async run(options) {
    const results = await interleave(CONTENDERS, { ...options, lanes: 1 }, wakeOneByOne);
    const msAt = (share: number, name: string) => percentile(results.get(name)?.flat() ?? [], share);

    const rows = [...results.keys()].map((name) => [
      name,
      { "p50 ms": rounded(msAt(0.5, name), 2), "p99 ms": rounded(msAt(0.99, name), 2) },
    ]);
    const { name } = wakelaneOnSqlite;
    const claim = `${name} wakes an idle lane in under ${MEDIAN_LIMIT_MS} ms at the median`;
    return { table: Object.fromEntries(rows), targets: [{ claim, met: msAt(0.5, name) < MEDIAN_LIMIT_MS }] };
  },
};

/** Each is timed from just before its POST until its call has reached the receiver. */
async function wakeOneByOne({ url, receiver, requests }: Track): Promise<number[]> {
  const connection = await Connection.open(url);
  const times: number[] = [];
  while (times.length < WAKES) {
    await pause(PAUSE_MS);
    const arrival = receiver.expect(1);
    const startedAt = performance.now();
    const [{ lastAt }] = await Promise.all([arrival, connection.send(requests[0] as Buffer)]);
    times.push(lastAt - startedAt);
  }
  connection.close();
  return times;
}
