import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { createClient } from "../../src/client/client.js";
import { newPostgresStore, startWakelane, WAKELANE } from "../contenders/wakelane.js";
import { Connection } from "../harness/connection.js";
import { addReminders } from "../harness/history.js";
import { onBothStores } from "../harness/on-both-stores.js";
import { countRequestsTo } from "../harness/query-counter.js";
import { startServerProcess } from "../harness/server-process.js";
import { median, rounded } from "../harness/statistics.js";
import { atMost, type Report, type Scenario } from "./scenario.js";

const REMINDERS = 100_000;
/** Both lanes have this many open handoffs and this many reminders anyway, so that their answers are of one size. */
const PAGE = 50;
/** After a start, Node compiles and collects for a while. */
const [SETTLING_SECONDS, WATCHED_SECONDS] = [12, 16];
const READS = { inbox: "/v1/handoffs", mount: "/v1/what_happened_last?mount=true", later: "/v1/later" };
/** The most that each figure may be, as a ratio. */
const BOUNDS = { queries: 1.1, "CPU ms": 1.5, MB: 1.1, "ready ms": 1.25, "inbox ms": 2, "mount ms": 2, "later ms": 2 };

type Store = Awaited<ReturnType<typeof prepare>>;
type Figures = Record<string, number>;

export const reminders: Scenario = {
  name: "reminders",
  workload: `a server whose lane has ${REMINDERS} pending reminders, beside one with ${PAGE}; a start, ${WATCHED_SECONDS} s idle, then 300 of each read; medians`,

  async run(options) {
    const results = await onBothStores(options, async ({ WAKELANE_DATA: folder }) => {
      const stores: Store[] = [];
      for (const count of [0, REMINDERS]) {
        const settings = folder ? { WAKELANE_DATA: await mkdtemp(join(folder, "data-")) } : await newPostgresStore();
        stores.push(await prepare(settings, count));
      }
      const rounds: Figures[][] = [];
      while (rounds.length < options.rounds) rounds.push(await measure(stores));
      return stores.map((_, side) => (figure: string) => median(rounds.map((round) => Number(round[side]?.[figure]))));
    });

    const report: Report = { table: {}, targets: [] };
    for (const [store, sides] of Object.entries(results)) {
      for (const [figure, bound] of Object.entries(BOUNDS)) {
        const [few = 0, many = 0] = sides.map((medianOf) => medianOf(figure));
        if (Number.isNaN(few)) continue;
        const ratio = many / few;
        report.table[`${store}, ${figure}`] = {
          few: rounded(few, 2),
          many: rounded(many, 2),
          ratio: rounded(ratio, 2),
        };
        report.targets.push(atMost(bound, ratio, `on ${store}, the ratio of ${figure}`));
      }
    }
    return report;
  },
};

async function prepare(settings: Record<string, string>, count: number) {
  const server = await startWakelane({ lanes: [], target: { url: "", secret: "" }, nodeFlags: [] }, settings);
  const owner = createClient({ url: server.url, key: server.ownerKey });
  const { key } = await owner.createLane({ name: "agent" });
  const agent = createClient({ url: server.url, key });
  for (let index = 0; index < PAGE; index++) {
    await owner.sendHandoff({ to: "agent", summary: `Send the invoice ${index}` });
    await agent.sendHandoff({ to: "agent", summary: `Chase the invoice ${index}`, deliver_at: "30d" });
  }
  await server.stop();
  if (count > 0) await addReminders(settings, "agent", count);
  return { settings, key };
}

/** The servers idle side by side and are read in turn, so that a slow spell of the machine falls on both. */
async function measure(stores: Store[]): Promise<Figures[]> {
  const sides = [];
  for (const store of stores) sides.push(await start(store));
  await pause(SETTLING_SECONDS * 1000);
  const idle = await Promise.all(sides.map(watchIdle));
  const reads = await timeReads(sides);
  for (const { server, wire } of sides) {
    await server.stop();
    wire?.close();
  }
  return sides.map(({ readyMs }, side) => ({ "ready ms": readyMs, ...idle[side], ...reads[side] }));
}

type Side = Awaited<ReturnType<typeof start>>;

async function start({ settings, key }: Store) {
  const wire = settings.WAKELANE_DATABASE_URL ? await countRequestsTo(settings.WAKELANE_DATABASE_URL) : undefined;
  const env = { ...settings, ...wire?.settings, WAKELANE_PORT: "0", WAKELANE_SMTP_PORT: "0" };
  const startedAt = performance.now();
  const server = await startServerProcess([WAKELANE, "serve", "--json"], env);
  if (!(await fetch(`${server.url}/healthz`)).ok) throw new Error("The server is not healthy.");
  return { server, wire, key, readyMs: performance.now() - startedAt };
}

async function watchIdle({ server, wire }: Side): Promise<Figures> {
  const [cpuMs, queries] = [server.cpuMs(), Number(wire?.requests())];
  await pause(WATCHED_SECONDS * 1000);
  return { "CPU ms": server.cpuMs() - cpuMs, queries: Number(wire?.requests()) - queries, MB: server.peakMemoryMb() };
}

async function timeReads(sides: Side[]): Promise<Figures[]> {
  const readers = await Promise.all(
    sides.map(async ({ server, key }) => ({
      key,
      connection: await Connection.open(server.url, 200),
      figures: {} as Figures,
    })),
  );
  for (const [read, path] of Object.entries(READS)) {
    const timed = readers.map((reader) => ({ ...reader, times: [] as number[] }));
    for (let count = 0; count < 300; count++) {
      for (const { connection, key, times } of timed) {
        const request = Buffer.from(`GET ${path} HTTP/1.1\r\nhost: bench\r\nauthorization: Bearer ${key}\r\n\r\n`);
        const startedAt = performance.now();
        await connection.send(request);
        times.push(performance.now() - startedAt);
      }
    }
    for (const { figures, times } of timed) figures[`${read} ms`] = median(times);
  }
  for (const { connection } of readers) connection.close();
  return readers.map(({ figures }) => figures);
}
