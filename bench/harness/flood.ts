import { setTimeout as pause } from "node:timers/promises";
import { Connection } from "./connection.js";
import type { Track } from "./rounds.js";
import { percentile } from "./statistics.js";

export const CLIENTS = 64;

/** As fast as they are taken, unless `perSecond` is given. Timed from the first POST until the last has reached the receiver. */
export async function flood({ url, receiver, requests, peakMemoryMb }: Track, handoffs: number, perSecond?: number) {
  const connections = await Promise.all(Array.from({ length: CLIENTS }, () => Connection.open(url)));
  // A lane's handoffs are far enough apart to arrive in order.
  const sentAt = requests.map(() => [] as number[]);
  const waits: number[] = [];
  let sent = 0;
  async function client(connection: Connection) {
    while (sent < handoffs) {
      const dueAt = perSecond ? startedAt + (sent * 1000) / perSecond : performance.now();
      const lane = sent++ % requests.length;
      if (dueAt > performance.now()) await pause(dueAt - performance.now());
      // A contender that falls behind the pace is charged for the delay.
      sentAt[lane]?.push(Math.min(dueAt + 1, performance.now()));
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
