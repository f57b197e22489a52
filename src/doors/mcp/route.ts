import { once } from "node:events";
import { isIP } from "node:net";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { countRequest } from "../../accounts/accounts.js";
import type { Caller } from "../../accounts/caller.js";
import { authenticate, isKey, unauthorized } from "../../accounts/caller.js";
import { isMcpEvent } from "../../contract/mcp-events.js";
import { publicUrl } from "../../platform/config/settings.js";
import { codeOf, Refusal } from "../../platform/errors.js";
import type { Services } from "../../platform/runtime/context.js";
import { readContext } from "../../platform/runtime/context.js";
import { decodeUtf8 } from "../../platform/text.js";
import { bearerOf } from "../http/credentials.js";
import { watchHangUps } from "../http/hang-ups.js";
import { RESOURCE_METADATA } from "../oauth/paths.js";
import { callerOfToken, LOOPBACK_NAMES, SCOPE, urlAsCalled } from "../oauth/tokens.js";

/** Room for a mail with attachments, as on `POST /v1/messages`. */
const LARGEST_REQUEST_BYTES = 40 * 2 ** 20;

export function addMcpRoute(app: FastifyInstance, services: Services): void {
  const hangUpOf = watchHangUps(app);

  app.all("/mcp", {
    bodyLimit: LARGEST_REQUEST_BYTES,
    async onRequest(request, reply) {
      requireOwnHost(services, request);
      request.caller = await laneCallerOf(services, request).catch((error: unknown) => {
        if (codeOf(error) === "unauthorized") reply.header("www-authenticate", challengeFor(services, request));
        throw error;
      });
    },
    async handler(request, reply) {
      // Loaded at first use, which keeps a server that no MCP host calls small and quick to start.
      const { serveMcp } = await import("./server.js");
      const body = request.method === "POST" ? readMessage(request) : undefined;
      if (body === null)
        return reply
          .code(400)
          .send({ jsonrpc: "2.0", id: null, error: { code: -32700, message: "The body is not JSON in UTF-8." } });

      const signal = hangUpOf(reply);
      const response = reply.hijack().raw;
      const drained = async (): Promise<void> =>
        void (response.writableNeedDrain && (await once(response, "drain", { signal })));
      return serveMcp({ services, caller: request.caller, hangUp: () => signal, drained }, request.raw, response, body);
    },
  });
}

async function laneCallerOf(services: Services, request: FastifyRequest): Promise<Caller> {
  const bearer = bearerOf(request);
  if (!bearer) throw unauthorized("Send a lane key or an OAuth token in the header `Authorization: Bearer …`.");
  const context = readContext(services);
  const caller = await (isKey(bearer) ? authenticate : callerOfToken)(context, bearer);
  if (caller.isOwner) {
    throw new Refusal(
      403,
      "lane_key_required",
      "An owner key must not be given to a model, which reads strangers' text. Use a lane's key.",
    );
  }
  return countRequest(context, caller);
}

/** RFC 9728, 5.1, and RFC 6750, 3. */
function challengeFor(services: Services, request: FastifyRequest): string {
  const fault = bearerOf(request) ? 'error="invalid_token", ' : "";
  return `Bearer ${fault}resource_metadata="${urlAsCalled(services, request.headers.host)}${RESOURCE_METADATA}/mcp", scope="${SCOPE}"`;
}

/** Against DNS rebinding, as MCP requires. An IP address in `Host` cannot be rebound. */
function requireOwnHost({ settings }: Services, { headers: { host, origin } }: FastifyRequest): void {
  const ours = [new URL(publicUrl(settings)).hostname, ...LOOPBACK_NAMES];
  const hostname = URL.parse(`http://${host}`)?.hostname ?? "";
  const isOurHost = ours.includes(hostname) || isIP(hostname.replace(/^\[|\]$/g, "")) !== 0;
  if (isOurHost && (origin === undefined || ours.includes(URL.parse(origin)?.hostname ?? ""))) return;
  throw new Refusal(
    403,
    "cross_site_request",
    `The request's Host or Origin is not this server's. Call ${publicUrl(settings)}/mcp, or correct WAKELANE_PUBLIC_URL.`,
  );
}

/** Null if it is not JSON. */
function readMessage({ body, raw }: FastifyRequest): unknown {
  try {
    const message = JSON.parse(decodeUtf8(body as Buffer));
    // The SDK wants this header on events methods. Hosts that follow the design sketch may not know of it.
    if (String(message.method).startsWith("events/") && isMcpEvent(message.params?.name))
      raw.headers["mcp-name"] ??= message.params.name;
    return message;
  } catch {
    return null;
  }
}
