import { createHash, randomBytes } from "node:crypto";
import { mcpHost } from "./mcp.js";
import type { World } from "./world.js";

export const REDIRECT = "http://127.0.0.1:9/callback";

type Fields = Record<string, string>;

/** An OAuth client and its owner's browser, both by hand. */
export async function oauthApp(world: World, metadata: object = {}, clientId?: string) {
  const url = () => world.server.url;
  const cookies = new Map<string, string>();
  async function browse(target: string, init: RequestInit = {}) {
    const cookie = [...cookies].map((pair) => pair.join("=")).join("; ");
    const response = await fetch(new URL(target, url()), {
      ...init,
      redirect: "manual",
      headers: { cookie, ...init.headers },
    });
    for (const line of response.headers.getSetCookie()) {
      const [, name = "", value = ""] = /^([^=]+)=([^;]*)/.exec(line) ?? [];
      cookies.set(name, value);
    }
    return response;
  }

  const client_id = clientId ?? (await register(world, metadata)).json.client_id;
  const verifier = randomBytes(32).toString("base64url");
  const post = async (path: string, fields: Fields) => {
    const response = await fetch(url() + path, { method: "POST", body: new URLSearchParams({ client_id, ...fields }) });
    return { status: response.status, ...JSON.parse((await response.text()) || "{}") };
  };

  const app = {
    client_id,
    browse,
    /** A field that is set to "" is left out. */
    authorize(changes: Fields = {}) {
      const query = {
        client_id,
        response_type: "code",
        redirect_uri: REDIRECT,
        state: "s1",
        resource: `${url()}/mcp`,
        code_challenge: createHash("sha256").update(verifier).digest("base64url"),
        code_challenge_method: "S256",
        ...changes,
      };
      return browse(`/oauth/authorize?${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`);
    },
    /** The route at which the owner reads and decides a new request. */
    async begin(changes: Fields = {}) {
      const response = await app.authorize(changes);
      const id = /\/consent\/(.+)$/.exec(response.headers.get("location") ?? "")?.[1];
      if (!id) throw new Error(`No consent: ${response.headers.get("location") ?? (await response.text())}`);
      return `/v1/consents/${id}`;
    },
    decide(route: string, decision: object, key = world.owner.key) {
      return browse(route, {
        method: "POST",
        headers: { authorization: `Bearer ${key}` },
        body: JSON.stringify(decision),
      });
    },
    /** What the app finds in the query when the browser comes back. */
    async consent(decision: object, changes: Fields = {}) {
      const { go_to } = await (await app.decide(await app.begin(changes), decision)).json();
      return Object.fromEntries(new URL((await browse(go_to)).headers.get("location") ?? "").searchParams);
    },
    exchange: (code = "", changes: Fields = {}) =>
      post("/oauth/token", {
        grant_type: "authorization_code",
        code,
        code_verifier: verifier,
        redirect_uri: REDIRECT,
        ...changes,
      }),
    refresh: (refresh_token: string) => post("/oauth/token", { grant_type: "refresh_token", refresh_token }),
    revoke: (token: string) => post("/oauth/revoke", { token }),
    async connect(lane: string, addresses: string[] = [], changes: Fields = {}) {
      const tokens = await app.exchange((await app.consent({ lane, addresses }, changes)).code);
      const host = mcpHost(world, tokens.access_token);
      return { ...tokens, host, grantId: (await host.tool("health")).key_id as string };
    },
  };
  return app;
}

export function register(world: World, metadata: object = {}) {
  const body = { client_name: "Test app", redirect_uris: [REDIRECT], token_endpoint_auth_method: "none", ...metadata };
  return world.http("POST", "/oauth/register", { key: "", body, headers: { "content-type": "application/json" } });
}
