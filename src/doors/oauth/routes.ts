import type { IncomingMessage } from "node:http";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type Provider from "oidc-provider";
import { requireOwner } from "../../accounts/caller.js";
import { consentOperations } from "../../contract/consent.js";
import { parseInput } from "../../contract/parse.js";
import { publicUrl } from "../../platform/config/settings.js";
import { lazy } from "../../platform/lazy.js";
import type { Services } from "../../platform/runtime/context.js";
import type { Rate } from "../../platform/runtime/rate-limiter.js";
import { HOUR, MINUTE } from "../../platform/time.js";
import { API_PREFIXES } from "../http/api-routes.js";
import { callerOf } from "../http/credentials.js";
import { inputReader } from "../http/request-input.js";
import { RESOURCE_METADATA, ROUTES } from "./paths.js";
import { SCOPE, urlAsCalled } from "./tokens.js";

/** Anyone can make these, and each leaves a row or a fetch behind. */
const OPENINGS: Rate = { what: "OAuth registrations and requests from one address", count: 120, perMs: MINUTE };
const REGISTRATIONS: Rate = { what: "OAuth registrations on this server", count: 1000, perMs: HOUR };
const TOKEN_REQUESTS: Rate = { what: "OAuth token requests from one address", count: 1200, perMs: MINUTE };

export function addOAuthRoutes(app: FastifyInstance, services: Services): void {
  // Loaded at first use: most servers never need it, and it takes time and memory.
  const load = lazy(async () => (await import("./provider.js")).createProvider(services));

  for (const path of [RESOURCE_METADATA, `${RESOURCE_METADATA}/mcp`]) {
    // RFC 9728.
    app.get(path, async ({ headers }) => ({
      resource: `${urlAsCalled(services, headers.host)}/mcp`,
      resource_name: "Wakelane",
      authorization_servers: [publicUrl(services.settings)],
      scopes_supported: [SCOPE],
      bearer_methods_supported: ["header"],
    }));
  }

  void app.register(async (scope) => {
    // The provider reads the bodies itself.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser("*", (_request, _body, done) => done(null));
    for (const path of ["/oauth/*", "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"]) {
      scope.all(path, async (request, reply) => {
        spendRates(services, request);
        const provider = await load();
        await provider.callback()(asIfPublic(services, request), reply.hijack().raw);
      });
    }
  });
  addConsentRoutes(app, services, load);
}

function addConsentRoutes(app: FastifyInstance, services: Services, load: () => Promise<Provider>): void {
  const { getConsent, decideConsent } = consentOperations;
  const readDecision = inputReader(decideConsent);

  async function open(request: FastifyRequest, reply: FastifyReply) {
    const owner = await callerOf(services, request);
    requireOwner(owner);
    const [provider, consent] = await Promise.all([load(), import("./consent.js")]);
    const { id } = parseInput(getConsent.input, request.params);
    reply.header("cache-control", "no-store");
    return { owner, provider, consent, interaction: await consent.openRequest(provider, reply, id) };
  }

  for (const prefix of API_PREFIXES) {
    app.get(`${prefix}/consents/:id`, async (request, reply) => {
      const { provider, consent, interaction } = await open(request, reply);
      return consent.describeRequest(provider, interaction);
    });
    app.post(`${prefix}/consents/:id`, async (request, reply) => {
      const { owner, provider, consent, interaction } = await open(request, reply);
      const decision = parseInput(decideConsent.input, readDecision(request));
      return { go_to: await consent.decideRequest(services, provider, owner, interaction, decision) };
    });
  }
}

function spendRates({ rates }: Services, { url, ip }: FastifyRequest): void {
  // The provider's router ignores letter case.
  const isAt = (route: string): boolean => url.toLowerCase().startsWith(route);
  rates.spend(isAt(ROUTES.registration) || isAt(ROUTES.authorization) ? OPENINGS : TOKEN_REQUESTS, ip);
  if (isAt(ROUTES.registration)) rates.spend(REGISTRATIONS, "all");
}

/** The provider makes its links from the request, so the request is made to say what the operator has set. */
function asIfPublic({ settings }: Services, { raw }: FastifyRequest): IncomingMessage {
  const { protocol, host, pathname } = new URL(publicUrl(settings));
  Object.assign(raw.headers, { "x-forwarded-proto": protocol.slice(0, -1), "x-forwarded-host": host });
  return Object.assign(raw, { baseUrl: pathname.replace(/\/$/, "") });
}
