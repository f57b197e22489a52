import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { setTimeout as pause } from "node:timers/promises";
import { createClient } from "../../src/client/client.js";
import { startWakelane } from "../contenders/wakelane.js";
import { onBothStores } from "../harness/on-both-stores.js";
import { countRequestsTo } from "../harness/query-counter.js";
import { rounded } from "../harness/statistics.js";
import type { Scenario } from "./scenario.js";
import { atMost } from "./scenario.js";

const [FEW, MANY, LANES] = [10, 5000, 1000];
/** Longer than the time between heartbeats. */
const WATCHED_SECONDS = 16;

export const streams: Scenario = {
  name: "streams",
  workload: `${MANY} idle event streams on ${LANES} lanes; queries are counted on the wire to PostgreSQL, for ${WATCHED_SECONDS} s`,

  async run(options) {
    const table = await onBothStores(options, measure);
    const growth =
      Number(table.PostgreSQL?.[`queries with ${MANY}`]) / Number(table.PostgreSQL?.[`queries with ${FEW}`]);
    const memory = Object.entries(table).map(([store, row]) =>
      atMost(400, Number(row["peak MB"]), `on ${store}, memory in MB`),
    );
    return { table, targets: [...memory, atMost(1.1, growth, "the ratio of idle queries")] };
  },
};

async function measure(storeSettings: Record<string, string>): Promise<Record<string, number>> {
  const wire = storeSettings.WAKELANE_DATABASE_URL
    ? await countRequestsTo(storeSettings.WAKELANE_DATABASE_URL)
    : undefined;
  const server = await startWakelane(
    { lanes: [], target: { url: "", secret: "" }, nodeFlags: [] },
    { ...storeSettings, ...wire?.settings },
  );
  const owner = createClient({ url: server.url, key: server.ownerKey });
  const keys: string[] = [];
  while (keys.length < LANES) keys.push((await owner.createLane({ name: `lane-${keys.length}` })).key);

  const open: Socket[] = [];
  const row: Record<string, number> = {};
  for (const count of [FEW, MANY]) {
    while (open.length < count) {
      const socket = connect(Number(new URL(server.url).port), "127.0.0.1");
      socket.write(
        `GET /v1/stream HTTP/1.1\r\nhost: bench\r\naccept: text/event-stream\r\nauthorization: Bearer ${keys[open.push(socket) % LANES]}\r\n\r\n`,
      );
      if (!String(await once(socket, "data")).startsWith("HTTP/1.1 200")) throw new Error("A stream was refused.");
      socket.resume();
    }
    const before = wire?.requests() ?? 0;
    if (wire || count === MANY) await pause(WATCHED_SECONDS * 1000);
    if (wire) row[`queries with ${count}`] = wire.requests() - before;
  }
  if (open.some((socket) => socket.destroyed)) throw new Error("A stream has ended.");
  row["peak MB"] = rounded(server.peakMemoryMb());

  for (const socket of open) socket.destroy();
  await server.stop();
  wire?.close();
  return row;
}
