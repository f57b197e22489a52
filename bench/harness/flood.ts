import { Connection } from "./connection.js";
import type { Track } from "./rounds.js";
import { percentile } from "./statistics.js";

export const CLIENTS = 64;

/** Timed from the first POST until the last handoff has reached the receiver. */
export async function flood({ url, receiver, requests, peakMemoryMb }: Track, handoffs: number) {
  const connections = await Promise.all(Array.from({ length: CLIENTS }, () => Connection.open(url)));
  // A lane's handoffs are far enough apart to arrive in order.
  const sentAt = requests.map(() => [] as number[]);
  const waits: number[] = [];
  let sent = 0;
  async function client(connection: Connection) {
    while (sent < handoffs) {
      const lane = sent++ % requests.length;
      sentAt[lane]?.push(performance.now());
      await connection.send(requests[lane] as Buffer);
    }
    connection.close();
  }

  const startedAt = performance.now();
  const arrivals = receiver.expect(handoffs, (lane, at) =>
    waits.push(at - (sentAt[laneNumber(lane)]?.shift() ?? Number.NaN)),
  );
  const [{ lastAt, calls }] = await Promise.all([arrivals, ...connections.map(client)]);
  const seconds = (lastAt - startedAt) / 1000;
  return {
    rate: handoffs / seconds,
    callRate: calls / seconds,
    p50: percentile(waits, 0.5),
    p99: percentile(waits, 0.99),
    memory: peakMemoryMb(),
  };
}

function laneNumber(lane: string) {
  return Number(lane.slice("lane-".length));
}
