import { CONTENDERS, relay, wakelaneOnSqlite } from "../contenders/index.js";
import { Connection } from "../harness/connection.js";
import { interleave, type Track } from "../harness/rounds.js";
import { median, rounded } from "../harness/statistics.js";
import type { Scenario } from "./scenario.js";

const CLIENTS = 64;
const LANES = 1000;
const HANDOFFS = 20_000;
const LEAST_RATIO = 0.3;

export const throughput: Scenario = {
  name: "throughput",
  workload: `${CLIENTS} clients send ${HANDOFFS} handoffs a round to ${LANES} lanes; medians`,

  async run(options) {
    const results = await interleave(CONTENDERS, { ...options, lanes: LANES }, flood);
    const ratesOf = (name: string) => results.get(name)?.map((round) => round.handoffsPerSecond) ?? [];
    const ratioOf = (name: string) => median(ratesOf(name)) / median(ratesOf(relay.name));

    const rows = [...results].map(([name, rounds]) => [
      name,
      {
        "handoffs woken/s": rounded(median(ratesOf(name))),
        slowest: rounded(Math.min(...ratesOf(name))),
        fastest: rounded(Math.max(...ratesOf(name))),
        "calls/s": rounded(median(rounds.map((round) => round.callsPerSecond))),
        "ratio to relay": rounded(ratioOf(name), 2),
      },
    ]);
    const { name } = wakelaneOnSqlite;
    const claim = `${name} reaches at least ${LEAST_RATIO} of the relay's rate`;
    return { table: Object.fromEntries(rows), targets: [{ claim, met: ratioOf(name) >= LEAST_RATIO }] };
  },
};

/** Timed from the first POST until the last handoff has reached the receiver. */
async function flood({ url, receiver, requests }: Track) {
  const connections = await Promise.all(Array.from({ length: CLIENTS }, () => Connection.open(url)));
  let sent = 0;
  async function client(connection: Connection) {
    while (sent < HANDOFFS) await connection.send(requests[sent++ % requests.length] as Buffer);
    connection.close();
  }

  const startedAt = performance.now();
  const [{ lastAt, calls }] = await Promise.all([receiver.expect(HANDOFFS), ...connections.map(client)]);
  const seconds = (lastAt - startedAt) / 1000;
  return { handoffsPerSecond: HANDOFFS / seconds, callsPerSecond: calls / seconds };
}
