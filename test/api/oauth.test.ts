import { once } from "node:events";
import { get } from "node:http";
import { json } from "node:stream/consumers";
import { expect } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/platform/time.js";
import { DESK, FRIEND, message } from "../support/mail.js";
import { mcpHost, startMcpWorld } from "../support/mcp.js";
import { oauthApp, REDIRECT, register } from "../support/oauth.js";
import { inStore, test } from "../support/store.js";
import type { World } from "../support/world.js";
import { refusal, startWorld, times } from "../support/world.js";

const SALES = "sales@acme.wakelane.localhost";
const grantsOf = async (world: World) => (await world.owner.listKeys()).data.filter(({ kind }) => kind === "grant");
const noticesOf = async (world: World) => (await world.owner.listHandoffs()).data;

test("discovery names this server's public address, whatever the request says", async () => {
  const base = "https://agents.example.test/wakelane";
  const world = await startWorld({ env: { WAKELANE_PUBLIC_URL: base } });
  const get = async (path: string) =>
    (await world.http("GET", `/.well-known/${path}`, { key: "", headers: { "x-forwarded-host": "other.test" } })).json;

  expect(await get("oauth-protected-resource/mcp")).toMatchObject({
    resource: `${base}/mcp`,
    authorization_servers: [base],
    scopes_supported: ["mcp"],
  });
  expect(await get("oauth-authorization-server")).toMatchObject({
    issuer: base,
    authorization_endpoint: `${base}/oauth/authorize`,
    token_endpoint: `${base}/oauth/token`,
    registration_endpoint: `${base}/oauth/register`,
    revocation_endpoint: `${base}/oauth/revoke`,
    code_challenge_methods_supported: ["S256"],
    client_id_metadata_document_supported: true,
    authorization_response_iss_parameter_supported: true,
  });
});

test.for([
  {},
  { scope: "mcp" },
  { scope: "openid offline_access mcp", prompt: "consent" },
  { scope: "other", resource: "" },
] as Record<string, string>[])(
  "an app that asks with %j gets tokens that outlast a restart, and none is stored or logged",
  async (asked) => {
    const { world } = await startMcpWorld();
    const app = await oauthApp(world, { scope: "mcp" });
    const { access_token, refresh_token, host, grantId } = await app.connect("agent", [DESK], asked);
    await world.restart({ WAKELANE_PORT: new URL(world.server.url).port });

    expect(await host.tool("health")).toMatchObject({ lane: "agent", is_owner: false });
    expect(await grantsOf(world)).toMatchObject([
      { id: grantId, label: "Test app (127.0.0.1:9)", addresses: [DESK], status: "active" },
    ]);
    const stored = (await inStore(world.env, "SELECT * FROM oauth_records")) as { payload: string }[];
    const kept = JSON.stringify([
      stored,
      stored.map(({ payload }) => world.server.services.vault.open(payload)),
      world.logLines,
    ]);
    for (const token of [access_token, refresh_token]) expect(kept).not.toContain(token);
  },
);

test("a request needs PKCE, its registered redirect and our resource, and a code works once with its verifier", async () => {
  const { world } = await startMcpWorld();
  const app = await oauthApp(world);
  const errorFor = async (changes: Record<string, string>) =>
    new URL((await app.authorize(changes)).headers.get("location") ?? "").searchParams.get("error");

  expect(await errorFor({ code_challenge: "", code_challenge_method: "" })).toBe("invalid_request");
  expect(await errorFor({ code_challenge_method: "plain" })).toBe("invalid_request");
  expect(await errorFor({ resource: "https://other.test/mcp" })).toBe("invalid_target");
  const elsewhere = await app.authorize({ redirect_uri: "https://other.test/<b>" });
  expect([elsewhere.status, elsewhere.headers.get("content-type")]).toEqual([400, "text/plain; charset=utf-8"]);
  expect((await register(world, { redirect_uris: ["http://other.test/cb"] })).json.error_description).toContain(
    "https",
  );

  const { code, state, iss } = await app.consent({ lane: "agent" });
  expect([state, iss]).toEqual(["s1", world.server.url]);
  expect(await app.exchange(code, { code_verifier: "x".repeat(43) })).toMatchObject({ error: "invalid_grant" });
  const exchanges = await times(4, () => app.exchange(code));
  expect(exchanges.filter(({ status }) => status === 200).length).toBeLessThanOrEqual(1);
  expect(await app.exchange(code)).toMatchObject({ error: "invalid_grant" });
});

test("only the owner consents, in the browser that began the request, and never to the owner's lane", async () => {
  const { world, owner, agent } = await startMcpWorld();
  const elsewhere = await (await world.lane("other")).claimAddress({ local: "theirs" });
  const app = await oauthApp(world);
  const route = await app.begin();

  expect((await app.browse(route)).status).toBe(401);
  expect((await app.decide(route, { lane: "agent" }, agent.key)).status).toBe(403);
  expect((await world.http("POST", route, { key: owner.key, body: { lane: "agent" } })).status).toBe(404);
  expect((await app.decide(route, { lane: "owner" })).status).toBe(400);
  expect((await app.decide(route, { lane: "agent", addresses: [elsewhere.address] })).status).toBe(400);
  expect(await app.consent({ lane: null })).toMatchObject({ error: "access_denied" });
  expect(await grantsOf(world)).toEqual([]);

  const first = await app.connect("agent");
  expect((await app.connect("other")).grantId, "each connection asks again").not.toBe(first.grantId);
});

test("a grant reaches the addresses that were chosen or that it claims, until the owner takes one away", async () => {
  const { world, owner, agent, receive, occurrences } = await startMcpWorld();
  await agent.claimAddress({ local: "sales" });
  await owner.updateAddress({ id: SALES, allow: [FRIEND] });
  const { host, grantId } = await (await oauthApp(world)).connect("agent", [DESK]);
  const own = await host.tool("claim_address", { local: "own" });
  await owner.updateAddress({ id: own.id, allow: [FRIEND] });
  await host.subscribe("message.received");
  const mailAll = async () => {
    const ids = [];
    for (const to of [DESK, SALES, own.address]) ids.push((await receive(message(), { to: [to] })).id);
    await world.settle();
    return ids;
  };
  const heard = () =>
    occurrences()
      .map(({ body }) => body.data.delivery_id)
      .sort();

  const [desk, sales, claimed] = await mailAll();
  expect(heard()).toEqual([desk, claimed].sort());
  expect((await host.tool("what_happened_last")).open_mail).toEqual([desk, claimed]);
  expect((await host.tool("list_mail", { q: "hello" })).data).toMatchObject([{ id: claimed }, { id: desk }]);
  expect(JSON.stringify(await host.tool("wait_for_mail"))).not.toContain(sales);
  expect(await refusal(host.tool("select_addresses", { addresses: [SALES] }))).toMatchObject({ code: "not_found" });

  await owner.updateKey({ id: grantId, addresses: [own.address] });
  world.receiver.calls.length = 0;
  const later = await mailAll();
  expect(heard()).toEqual([later[2]]);
  expect(await refusal(host.tool("read_mail", { id: desk }))).toMatchObject({ code: "not_found" });
  expect(await refusal(owner.updateKey({ id: agent.keyId, addresses: [] }))).toMatchObject({ code: "invalid_request" });
});

test("an access token lasts an hour and is for this server's /mcp alone, and a refresh gives a new pair", async () => {
  const { world } = await startMcpWorld();
  const app = await oauthApp(world);
  const { host, access_token, refresh_token } = await app.connect("agent");

  expect((await world.http("GET", "/v1/whoami", { key: access_token })).status).toBe(401);
  expect(await refusal(mcpHost(world, refresh_token).tool("health"))).toMatchObject({ code: "unauthorized" });
  await world.pass(HOUR);
  expect(await refusal(host.tool("health"))).toMatchObject({ code: "unauthorized" });

  const fresh = await app.refresh(refresh_token);
  expect(fresh.refresh_token).not.toBe(refresh_token);
  expect(await mcpHost(world, fresh.access_token).tool("health")).toMatchObject({ lane: "agent" });
  await world.restart({ WAKELANE_PUBLIC_URL: "https://moved.test" });
  expect(await refusal(mcpHost(world, fresh.access_token).tool("health"))).toMatchObject({
    message: expect.stringContaining("not for https://moved.test/mcp"),
  });
});

test.for(["a refresh token is used again", "the app disconnects", "the owner revokes it"])(
  "when %s, the grant ends with its callbacks, and no other",
  async (cause) => {
    const { world, owner, occurrences } = await startMcpWorld();
    const app = await oauthApp(world);
    const [ending, other] = [await app.connect("agent"), await app.connect("agent")];
    await ending.host.subscribe("handoff.received");
    const { id } = await other.host.subscribe("handoff.received");
    const fresh = await app.refresh(ending.refresh_token);
    await world.pass(5 * MINUTE + SECOND);

    if (cause.startsWith("a refresh"))
      expect(await app.refresh(ending.refresh_token)).toMatchObject({ error: "invalid_grant" });
    else if (cause.startsWith("the app")) await app.revoke(fresh.refresh_token);
    else await owner.revokeKey({ id: ending.grantId });
    await owner.sendHandoff({ to: "agent", summary: "s" });
    await world.settle();

    expect(occurrences().map(({ headers }) => headers["x-mcp-subscription-id"])).toEqual([id]);
    expect(await grantsOf(world)).toMatchObject([{ status: "revoked" }, { status: "active" }]);
    expect(await refusal(mcpHost(world, fresh.access_token).tool("health"))).toMatchObject({ code: "unauthorized" });
    expect(await app.refresh(fresh.refresh_token)).toMatchObject({ error: "invalid_grant" });
    expect(await noticesOf(world)).toHaveLength(cause.startsWith("a refresh") ? 1 : 0);
  },
);

test("a paused grant is refused until it is resumed", async () => {
  const { world, owner } = await startMcpWorld();
  const { host, grantId } = await (await oauthApp(world)).connect("agent");

  await owner.updateKey({ id: grantId, paused: true });
  expect(await refusal(host.tool("health"))).toMatchObject({ code: "key_paused" });
  await owner.updateKey({ id: grantId, paused: false });
  expect(await host.tool("health")).toMatchObject({ lane: "agent" });
});

test("a registration that nobody consents to is gone after a day, and registering has a rate", async () => {
  const { world } = await startMcpWorld();
  const [unused, used] = [await oauthApp(world), await oauthApp(world)];
  await used.connect("agent");
  await world.pass(DAY);

  expect(await inStore(world.env, "SELECT 1 FROM oauth_records WHERE model = 'Client'")).toHaveLength(1);
  expect([(await unused.authorize()).status, (await used.authorize()).status]).toEqual([400, 303]);
  expect((await times(119, () => register(world))).filter(({ status }) => status === 429)).toHaveLength(1);
});

test("a client's metadata document is fetched only through the target guard", async () => {
  const { world } = await startMcpWorld({}, { env: { WAKELANE_ALLOW_TARGETS: "" } });
  const app = await oauthApp(world, {}, `https://127.0.0.1:${world.receiver.port}/client.json`);

  expect(await (await app.authorize()).text()).toContain("metadata document fetch failed");
  expect(world.receiver.connections).toBe(0);
});

test.for([0, 200, 76 * SECOND, 5 * MINUTE])(
  "two refreshes with one token, %i ms apart, each get tokens that go on working, and the lane is still woken",
  async (apart) => {
    const { world, owner, occurrences } = await startMcpWorld();
    const app = await oauthApp(world);
    const { host, refresh_token } = await app.connect("agent");
    await host.subscribe("handoff.received");

    const first = app.refresh(refresh_token);
    if (apart > 0) await first.then(() => world.pass(apart));
    for (let pair of await Promise.all([first, app.refresh(refresh_token)])) {
      for (let hour = 0; hour < 2; hour++) {
        await world.pass(HOUR);
        pair = await app.refresh(pair.refresh_token);
        expect(await mcpHost(world, pair.access_token).tool("health")).toMatchObject({ lane: "agent" });
      }
    }
    expect(await noticesOf(world)).toEqual([]);
    await owner.sendHandoff({ to: "agent", summary: "s" });
    await world.settle();
    expect(occurrences()).toHaveLength(1);
  },
);

test("a reuse does not prolong the grace, and one after it ends every pair and tells the owner once", async () => {
  const { world, owner } = await startMcpWorld();
  const app = await oauthApp(world);
  const { refresh_token, grantId } = await app.connect("agent");
  const first = await app.refresh(refresh_token);
  await world.pass(4 * MINUTE);
  const second = await app.refresh(refresh_token);
  expect(second.status).toBe(200);
  await world.pass(2 * MINUTE);

  expect(await times(3, () => app.refresh(refresh_token))).toMatchObject(Array(3).fill({ error: "invalid_grant" }));
  for (const pair of [first, second]) {
    expect(await refusal(mcpHost(world, pair.access_token).tool("health"))).toMatchObject({ code: "unauthorized" });
    expect(await app.refresh(pair.refresh_token)).toMatchObject({ error: "invalid_grant" });
  }
  const notices = await noticesOf(world);
  expect(notices).toMatchObject([{ summary: expect.stringContaining("disconnected from the lane agent") }]);
  expect((await owner.getNote({ id: notices[0]?.id as string })).body).toMatch(
    new RegExp(`${grantId}.*used again.*connect again`, "s"),
  );
});

test("a grant whose token is left to expire ends, and the owner hears of it if the app had ever used it", async () => {
  const { world } = await startMcpWorld();
  const app = await oauthApp(world);
  await app.connect("agent");
  await app.consent({ lane: "agent" });

  await world.pass(89 * DAY);
  expect([(await grantsOf(world))[0]?.status, await noticesOf(world)]).toEqual(["active", []]);
  await world.pass(DAY);
  expect((await grantsOf(world))[0]?.status).toBe("revoked");
  expect(await noticesOf(world)).toMatchObject([{ summary: expect.stringContaining("disconnected") }]);
});

test("an app that also lists flows which we lack is registered for those that we have", async () => {
  const { world } = await startMcpWorld();
  const device = "urn:ietf:params:oauth:grant-type:device_code";
  const metadata = {
    grant_types: ["authorization_code", "refresh_token", device],
    response_types: ["code", "token"],
    redirect_uris: ["https://editor.test/redirect", "http://127.0.0.1/", REDIRECT],
    application_type: "native",
  };

  expect((await register(world, metadata)).json).toMatchObject({
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
  });
  const app = await oauthApp(world, metadata);
  expect(await app.refresh((await app.connect("agent")).refresh_token)).toMatchObject({ status: 200 });
  expect((await register(world, { grant_types: [device] })).json.error_description).toContain("authorization_code");
});

test("an app that is pointed at localhost is told that name, and connects under it", async () => {
  const world = await startWorld();
  await world.lane("agent");
  const { port } = new URL(world.server.url);
  async function ask(path: string, host: string) {
    const [response] = await once(get({ host: "127.0.0.1", port, path, headers: { host }, agent: false }), "response");
    return { challenge: response.headers["www-authenticate"], ...((await json(response)) as object) };
  }
  const resource = `http://localhost:${port}/mcp`;
  const METADATA = "/.well-known/oauth-protected-resource/mcp";

  expect((await ask("/mcp", `localhost:${port}`)).challenge).toContain(`"http://localhost:${port}${METADATA}"`);
  expect(await ask(METADATA, `localhost:${port}`)).toMatchObject({ resource });
  expect(await ask(METADATA, `evil.test:${port}`)).toMatchObject({ resource: `${world.server.url}/mcp` });

  const app = await oauthApp(world);
  const tokens = await app.exchange((await app.consent({ lane: "agent" }, { resource })).code, { resource });
  const { access_token } = await app.refresh(tokens.refresh_token);
  for (const token of [tokens.access_token, access_token])
    expect(await mcpHost(world, token).tool("health")).toMatchObject({ lane: "agent" });
});
