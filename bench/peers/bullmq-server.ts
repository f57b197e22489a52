import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";
import { serveHandoffs, wake } from "../contenders/glue.js";

// Pipelining lets commands share a write, and so one of Redis's flushes.
const connect = () =>
  new Redis(Number(process.env.REDIS_PORT), "127.0.0.1", {
    maxRetriesPerRequest: null,
    enableAutoPipelining: true,
  });

const queue = new Queue("wakes", { connection: connect(), defaultJobOptions: { attempts: 4, removeOnComplete: true } });
// Quicker than 32 or 512 at once.
const worker = new Worker("wakes", async ({ data }) => void (await wake(data)), {
  connection: connect(),
  concurrency: 128,
});
await worker.waitUntilReady();
await serveHandoffs((handoff) => queue.add("wake", handoff));
