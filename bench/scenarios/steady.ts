import { contendersOf } from "../contenders/index.js";
import { flood } from "../harness/flood.js";
import { interleave } from "../harness/rounds.js";
import { median, rounded } from "../harness/statistics.js";
import type { Scenario } from "./scenario.js";

const [PER_SECOND, HANDOFFS, LANES] = [1000, 5000, 1000];

/** In `throughput` each contender sets its own pace, so the latencies there are not for equal loads. */
export const steady: Scenario = {
  name: "steady",
  workload: `${PER_SECOND} handoffs a second to ${LANES} lanes, a rate that all can keep up; medians`,

  async run(options) {
    const results = await interleave(contendersOf(options), { ...options, lanes: LANES }, (track) =>
      flood(track, HANDOFFS, PER_SECOND),
    );
    const rows = [...results].map(([name, rounds]) => [
      name,
      {
        "p50 ms": rounded(median(rounds.map(({ p50 }) => p50)), 1),
        "p99 ms": rounded(median(rounds.map(({ p99 }) => p99)), 1),
      },
    ]);
    return { table: Object.fromEntries(rows), targets: [] };
  },
};
