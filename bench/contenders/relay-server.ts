import { Agent, request } from "node:http";
import { urlToHttpOptions } from "node:url";
import fastify from "fastify";
import { newId } from "../../src/base/ids.js";
import { wakeBody, wakeHeaders } from "../../src/wake/webhook.js";

const { TARGET_URL = "", TARGET_SECRET = "" } = process.env;
const destination = {
  ...urlToHttpOptions(new URL(TARGET_URL)),
  method: "POST",
  agent: new Agent({ keepAlive: true, maxSockets: 256 }),
};

const app = fastify();
app.post<{ Body: { to: string; summary: string } }>("/v1/handoffs", ({ body: { to, summary } }, reply) => {
  const id = newId("note");
  wake(to, id, summary);
  reply.code(201).send({ id, to, summary });
});
const url = await app.listen({ host: "127.0.0.1", port: 0 });
console.log(JSON.stringify({ url }));

// A process that a signal ends writes no CPU profile.
process.on("SIGTERM", () => process.exit());

function wake(lane: string, id: string, summary: string): void {
  const [batchId, at] = [newId("wb"), Date.now()];
  const item = { kind: "handoff" as const, object_id: id, sender: "sender", summary };
  const body = JSON.stringify(wakeBody(url, lane, batchId, [item], at));
  const headers = wakeHeaders([TARGET_SECRET], batchId, at, body);
  request({ ...destination, headers }, (response) => response.resume()).end(body);
}
