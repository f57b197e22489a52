import { EventEmitter, once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export interface Call {
  path: string;
  headers: IncomingHttpHeaders & Record<string, string>;
  raw: string;
  body: ReturnType<typeof JSON.parse>;
  response: ServerResponse;
}

/** A webhook receiver on loopback. It answers `status`, unless `respond` is replaced. */
export async function startReceiver(host = "127.0.0.1") {
  const arrivals = new EventEmitter().setMaxListeners(0);
  const server = createServer(async (request, response) => {
    const raw = await text(request).catch(() => undefined);
    if (raw === undefined) return;
    const call = { path: request.url ?? "", headers: request.headers, raw, body: JSON.parse(raw), response } as Call;
    receiver.calls.push(call);
    receiver.respond(call);
    arrivals.emit("call");
  });
  server.on("connection", () => receiver.connections++);
  await once(server.listen(0, host), "listening");
  onTestFinished(() => server.close().closeAllConnections());

  const { port } = server.address() as AddressInfo;
  const receiver = {
    server,
    port,
    url: `http://${host}:${port}/wake`,
    calls: [] as Call[],
    connections: 0,
    status: 200,
    respond(call: Call) {
      call.response.writeHead(receiver.status).end();
    },
    /** Resolves to the nth call, counted from 1, once it has come. */
    async call(nth: number) {
      while (receiver.calls.length < nth) await once(arrivals, "call");
      return receiver.calls[nth - 1] as Call;
    },
    /** The summaries that each wake carried. */
    batches() {
      return receiver.calls.map(({ body }) => body.handoffs.map(({ summary }: { summary: string }) => summary));
    },
  };
  return receiver;
}
