import PgBoss from "pg-boss";
import type { Handoff } from "../contenders/glue.js";
import { serveHandoffs, wake } from "../contenders/glue.js";

const boss = new PgBoss({ connectionString: process.env.DATABASE_URL, max: 16 });
boss.on("error", console.error);
await boss.start();
await boss.createQueue("wakes");
// Half a second is its shortest interval. With a batch this large, the worker never falls behind the senders.
await boss.work<Handoff>(
  "wakes",
  { batchSize: 5000, pollingIntervalSeconds: 0.5 },
  async (jobs) => void (await Promise.all(jobs.map(({ data }) => wake(data)))),
);
await serveHandoffs((handoff) => boss.send("wakes", handoff, { retryLimit: 3 }));
