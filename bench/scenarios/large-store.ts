import { createClient } from "../../src/client/client.js";
import type { Contender } from "../contenders/contender.js";
import { startWakelane, wakelaneOnSqlite } from "../contenders/wakelane.js";
import { Connection } from "../harness/connection.js";
import { flood } from "../harness/flood.js";
import { addHistory } from "../harness/history.js";
import type { Track } from "../harness/rounds.js";
import { interleave } from "../harness/rounds.js";
import { median, rounded } from "../harness/statistics.js";
import type { Scenario } from "./scenario.js";
import { atLeast, atMost } from "./scenario.js";

const [STORED, STORED_LANES] = [1_000_000, 100_000];
const [HANDOFFS, LANES] = [10_000, 1000];
const READS = { inbox: "/v1/handoffs", mount: "/v1/what_happened_last?mount=true", log: "/v1/wakes" };

const withHistory: Contender = {
  name: "With the history",
  start: (setup) =>
    startWakelane(setup, { WAKELANE_DATA: setup.folder }, () => addHistory(setup.folder, STORED_LANES, STORED)),
};
const empty = { ...wakelaneOnSqlite, name: "Without" };

export const largeStore: Scenario = {
  name: "large-store",
  workload: `SQLite with ${STORED} handoffs in ${STORED_LANES} lanes, and without; ${HANDOFFS} more a round, then 500 of each read; medians`,

  async run(options) {
    const results = await interleave([empty, withHistory], { ...options, lanes: LANES }, async (track) => ({
      "handoffs/s": (await flood(track, HANDOFFS)).rate,
      ...(await timeReads(track)),
    }));
    const table = Object.fromEntries(
      [...results].map(([name, rounds]) => [
        name,
        Object.fromEntries(
          Object.keys(rounds[0] ?? {}).map((figure) => [
            figure,
            rounded(median(rounds.map((round) => round[figure as never])), 2),
          ]),
        ),
      ]),
    );
    const ratio = (figure: string) => Number(table[withHistory.name]?.[figure]) / Number(table[empty.name]?.[figure]);
    return {
      table,
      targets: [
        atLeast(0.8, ratio("handoffs/s"), "the rate's ratio"),
        ...Object.keys(READS).map((read) => atMost(2, ratio(`${read} ms`), `the ${read} read's ratio`)),
      ],
    };
  },
};

/** By 50 of the lanes that the round has just woken, so both stores give answers of the same size. */
async function timeReads({ url, ownerKey = "" }: Track) {
  const owner = createClient({ url, key: ownerKey });
  const keys = await Promise.all(
    Array.from({ length: 50 }, async (_, index) => (await owner.createKey({ lane: `lane-${index * 20}` })).key),
  );
  const connection = await Connection.open(url, 200);
  const medians: Record<string, number> = {};
  for (const [read, path] of Object.entries(READS)) {
    const times = [];
    for (let count = 0; count < 500; count++) {
      const startedAt = performance.now();
      await connection.send(
        Buffer.from(
          `GET ${path} HTTP/1.1\r\nhost: bench\r\nauthorization: Bearer ${keys[count % keys.length]}\r\n\r\n`,
        ),
      );
      times.push(performance.now() - startedAt);
    }
    medians[`${read} ms`] = median(times);
  }
  connection.close();
  return medians;
}
