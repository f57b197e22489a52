import { randomBytes } from "node:crypto";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { onTestFinished } from "vitest";
import { startMailWorld } from "./mail.js";
import type { World } from "./world.js";

type Fields = Record<string, unknown>;
type Json = ReturnType<typeof JSON.parse>;

/** The official client, on the protocol of 2026-07-28. */
export async function connectMcp(world: World, key: string) {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", world.server.url), { requestInit }));
  onTestFinished(() => client.close());
  // From here on it checks each result against its tool's output schema.
  await client.listTools();
  return client;
}

/** A host that speaks JSON-RPC by hand, as one of 2025 does. */
export function mcpHost(world: World, key: string) {
  const send = (method: string, params: Fields = {}, signal?: AbortSignal) =>
    fetch(`${world.server.url}/mcp`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${key}`,
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 7, method, params }),
      signal,
    });

  /** Resolves to `{result}` or `{error}`, also for a refusal at the door. */
  async function ask(method: string, params?: Fields): Promise<Json> {
    const text = await (await send(method, params)).text();
    return JSON.parse(/^data: (.+)$/m.exec(text)?.[1] ?? text);
  }

  async function rpc(method: string, params?: Fields): Promise<Json> {
    const { result, error } = await ask(method, params);
    if (error) throw Object.assign(new Error(error.message), { code: error.code, details: { data: error.data } });
    return result;
  }

  return {
    key,
    ask,
    rpc,
    /** Rejects as the typed client does. */
    async tool(name: string, input: Fields = {}): Promise<Json> {
      const { isError, content, structuredContent } = await rpc("tools/call", { name, arguments: input });
      if (isError) throw Object.assign(new Error(), JSON.parse(content[0].text).error);
      return structuredContent;
    },
    subscribe(name: string, { url = world.receiver.url, secret = SECRET, ...more }: Fields = {}) {
      return rpc("events/subscribe", { name, arguments: {}, delivery: { mode: "webhook", url, secret }, ...more });
    },
    /** `next` resolves to each message of the stream in turn, and to undefined at its end. */
    async stream(params: Fields) {
      const hangUp = new AbortController();
      onTestFinished(() => hangUp.abort());
      const { body } = await send("events/stream", params, hangUp.signal);
      const lines = createInterface(Readable.fromWeb(body as never))
        .on("error", () => {})
        [Symbol.asyncIterator]();
      return async function next(): Promise<Json> {
        const { value, done } = await lines.next();
        return done ? undefined : value.startsWith("data: {") ? JSON.parse(value.slice(6)) : next();
      };
    },
  };
}

export const newWebhookSecret = (bytes = 32) => `whsec_${randomBytes(bytes).toString("base64")}`;
export const SECRET = newWebhookSecret();

/** The mail world, whose receiver also answers MCP's verification, with a host on the lane `agent`. */
export async function startMcpWorld(...options: Parameters<typeof startMailWorld>) {
  const mail = await startMailWorld(...options);
  const { receiver } = mail.world;
  receiver.respond = ({ body, response }) =>
    void (body.type === "verification"
      ? response.end(JSON.stringify({ challenge: body.challenge }))
      : response.writeHead(receiver.status).end());
  return {
    ...mail,
    host: mcpHost(mail.world, mail.agent.key),
    /** The calls that carried an event. */
    occurrences: () => receiver.calls.filter(({ body }) => body.eventId),
  };
}
