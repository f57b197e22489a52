import { createPrivateKey } from "node:crypto";
import Provider, { type Configuration, errors, interactionPolicy, type KoaContextWithOIDC } from "oidc-provider";
import { publicUrl } from "../../platform/config/settings.js";
import { newSecret } from "../../platform/ids.js";
import type { Services } from "../../platform/runtime/context.js";
import { readContext } from "../../platform/runtime/context.js";
import { newRsaKey, serverSecret } from "../../platform/runtime/server-secrets.js";
import { DAY, HOUR, MINUTE, SECOND } from "../../platform/time.js";
import { VERSION } from "../../platform/version.js";
import { ROUTES } from "./paths.js";
import { Records } from "./records.js";
import { LOOPBACK_NAMES, mcpUrl, ownUrls, SCOPE } from "./tokens.js";

/** The provider needs someone to be signed in. Who decides is our own sign-in's business, so all its sessions are alike. */
export const SUBJECT = "owner";

const FETCH_DEADLINE_MS = 5 * SECOND;

const GRANT_TYPES = ["authorization_code", "refresh_token"];

const LASTS = {
  Interaction: 30 * MINUTE,
  Session: 10 * MINUTE,
  AuthorizationCode: MINUTE,
  AccessToken: HOUR,
  IdToken: HOUR,
  // Each use gives a new one, so only an app that has been away this long must connect again.
  RefreshToken: 90 * DAY,
  Grant: 3650 * DAY,
};

export async function createProvider(services: Services): Promise<Provider> {
  const context = readContext(services);
  const issuer = publicUrl(services.settings);
  const signingKey = createPrivateKey(await serverSecret(context, "oauth_signing_key", newRsaKey));
  const cookieKey = await serverSecret(context, "oauth_cookie_key", async () => newSecret("cookie"));

  const provider = new Provider(issuer, {
    adapter: (model) => new Records(services, model),
    jwks: { keys: [signingKey.export({ format: "jwk" })] },
    // On the whole site, so that the consent routes get it too.
    cookies: { keys: [cookieKey], short: { path: "/", httpOnly: true, sameSite: "lax" } },
    routes: ROUTES,
    scopes: [SCOPE, "offline_access"],
    responseTypes: ["code"],
    clientDefaults: { grant_types: GRANT_TYPES },
    extraClientMetadata: {
      properties: ["wakelane"],
      validator: (_context, _name, _value, metadata) => adjustClient(metadata),
    },
    pkce: { required: () => true },
    ttl: Object.fromEntries(Object.entries(LASTS).map(([model, ms]) => [model, ms / SECOND])),
    features: featuresFor(services),
    interactions: { policy: alwaysAsk(), url: (_context, { uid }) => `${issuer}/consent/${uid}` },
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    loadExistingGrant: ({ oidc }) => oidc.provider.Grant.find(oidc.result?.consent?.grantId ?? ""),
    issueRefreshToken: (_context, client) => client.grantTypeAllowed("refresh_token"),
    rotateRefreshToken: true,
    expiresWithSession: () => false,
    revokeGrantPolicy: () => true,
    clientBasedCORS: () => false,
    fetch: (url) => fetchGuarded(services, String(url)),
    renderError,
  });
  // The routes set the forwarding headers themselves, from WAKELANE_PUBLIC_URL.
  provider.proxy = true;
  provider.use(askForOurScope);
  provider.on("server_error", (_context, error) => services.log.error({ err: error }, "an OAuth request failed"));
  return provider;
}

function featuresFor(services: Services): Configuration["features"] {
  const resource = mcpUrl(services);
  return {
    registration: { enabled: true, issueRegistrationAccessToken: false },
    clientIdMetadataDocument: { enabled: true, ack: "draft-03" },
    revocation: { enabled: true, allowedPolicy: (_context, client, token) => token.clientId === client.clientId },
    resourceIndicators: {
      enabled: true,
      defaultResource: () => resource,
      useGrantedResource: () => true,
      getResourceServerInfo(_context, asked) {
        if (!ownUrls(services).some((url) => asked.replace(/\/$/, "") === `${url}/mcp`))
          throw new errors.InvalidTarget(`The only resource here is ${resource}`);
        return { scope: SCOPE, audience: resource, accessTokenFormat: "opaque" };
      },
    },
    devInteractions: { enabled: false },
    dPoP: { enabled: false },
    pushedAuthorizationRequests: { enabled: false },
    rpInitiatedLogout: { enabled: false },
    userinfo: { enabled: false },
  };
}

/** Each connection is a grant of its own, with a lane and addresses that the owner chooses. */
function alwaysAsk(): interactionPolicy.Prompt[] {
  const { Check, Prompt } = interactionPolicy;
  const undecided = new Check("undecided", "The owner must consent", ({ oidc }) => !oidc.result?.consent);
  return [
    new Prompt({ name: "consent", requestable: true }, undecided),
    new Prompt({ name: "login", requestable: true }),
  ];
}

/** There is one scope, and an app that names none, or others, means that one. */
function askForOurScope(
  request: Parameters<Parameters<Provider["use"]>[0]>[0],
  next: () => Promise<void>,
): Promise<void> {
  if (request.path === ROUTES.authorization) {
    const scopes = new Set([
      ...String(request.query.scope ?? "")
        .split(" ")
        .filter(Boolean),
      SCOPE,
    ]);
    request.query = { ...request.query, scope: [...scopes].join(" ") };
  }
  return next();
}

/** Holds every client, however it came, to what we offer and to MCP's rules for redirects. */
function adjustClient(metadata: Record<string, unknown>): void {
  // A client that registers with a narrower scope would be refused the ones that it goes on to ask for.
  metadata.scope = undefined;
  // RFC 7591, 3.2.1: a server may replace what was asked for. VS Code, for one, also lists the device flow.
  const { grant_types: grants, response_types: responses } = metadata;
  if (Array.isArray(grants) && grants.includes("authorization_code"))
    metadata.grant_types = GRANT_TYPES.filter((type) => grants.includes(type));
  if (Array.isArray(responses) && responses.includes("code")) metadata.response_types = ["code"];
  const redirects = Array.isArray(metadata.redirect_uris)
    ? metadata.redirect_uris.map((uri) => URL.parse(String(uri)))
    : [];
  const plain = redirects.filter((uri) => uri?.protocol === "http:");
  if (plain.some((uri) => !LOOPBACK_NAMES.includes(uri?.hostname ?? ""))) {
    throw new errors.InvalidClientMetadata("redirect_uris must use https, unless they are on localhost");
  }
  // RFC 8252, 7: an app on the owner's machine takes any free port, or has a scheme of its own.
  if (redirects.some((uri) => uri?.protocol !== "https:")) metadata.application_type = "native";
}

/** A stranger chooses the URL of a client's metadata and keys, so they are fetched as a webhook is called. */
async function fetchGuarded({ sender }: Services, url: string): Promise<Response> {
  const headers = { accept: "application/json", "user-agent": `Wakelane/${VERSION}` };
  const answer = await sender.post({
    method: "GET",
    url,
    headers,
    body: "",
    deadlineMs: FETCH_DEADLINE_MS,
    readReply: true,
  });
  if (answer.error !== null) throw new Error(answer.error);
  return new Response(answer.reply, { headers: { "cache-control": answer.headers?.["cache-control"] ?? "" } });
}

/** For a request that cannot be sent back to its app. Plain text, because the app wrote part of it. */
function renderError(
  request: KoaContextWithOIDC,
  { error, error_description }: { error: string; error_description?: string | undefined },
): void {
  request.type = "text/plain";
  request.set("x-content-type-options", "nosniff");
  request.body = `Wakelane cannot connect this app: ${error_description ?? error} (${error}).\nGo back to the app, and connect again.\n`;
}
