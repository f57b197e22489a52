import { setTimeout as pause } from "node:timers/promises";
import { WAKELANE } from "../contenders/wakelane.js";
import { onBothStores } from "../harness/on-both-stores.js";
import { startServerProcess } from "../harness/server-process.js";
import { median, rounded } from "../harness/statistics.js";
import type { Scenario } from "./scenario.js";
import { atMost } from "./scenario.js";

export const idle: Scenario = {
  name: "idle",
  workload: "a start with default settings, until /healthz answers, and its peak memory 2 s later; medians",

  async run(options) {
    const table = await onBothStores(options, async (storeSettings) => {
      const starts = [];
      for (let round = 0; round < options.rounds; round++) {
        const startedAt = performance.now();
        const server = await startServerProcess([WAKELANE, "serve", "--json"], {
          ...storeSettings,
          WAKELANE_PORT: "0",
          WAKELANE_SMTP_PORT: "0",
        });
        if (!(await fetch(`${server.url}/healthz`)).ok) throw new Error("The server is not healthy.");
        const ms = performance.now() - startedAt;
        await pause(2000);
        starts.push({ ms, memory: server.peakMemoryMb() });
        await server.stop();
      }
      return {
        "ready ms": rounded(median(starts.map(({ ms }) => ms))),
        MB: rounded(median(starts.map(({ memory }) => memory))),
      };
    });
    const targets = Object.entries(table).flatMap(([store, row]) => [
      atMost(1500, row["ready ms"], `on ${store}, the start in ms`),
      atMost(150, row.MB, `on ${store}, memory in MB`),
    ]);
    return { table, targets };
  },
};
