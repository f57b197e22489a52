import { expect } from "vitest";
import { DESK, startMailWorld } from "../support/mail.js";
import { DAY, MINUTE, refusal, startWorld, test, times, type World } from "../support/world.js";

const CONSOLE = { "x-wakelane-console": "1" };

async function signIn(world: World, body: object) {
  const { status, headers } = await world.http("POST", "/v1/sign-in", { key: "", body, headers: CONSOLE });
  const setCookie = headers.get("set-cookie") ?? "";
  const cookie = setCookie.split(";")[0] as string;
  const ask = async (method = "GET", path = "/v1/account", more = {}) =>
    (await world.http(method, path, { key: "", body: method === "GET" ? undefined : {}, headers: { cookie, ...more } }))
      .status;
  return { status, setCookie, cookie, ask };
}

const newToken = async (world: World) => ({ token: (await world.operator.signInLink("acme")).url.split("#")[1] });

test("a link signs in once, within 30 minutes, with an HttpOnly cookie that lasts 30 days", async () => {
  const world = await startWorld({ env: { WAKELANE_PUBLIC_URL: "https://wakelane.example.com" } });
  const [link, late] = [await newToken(world), await newToken(world)];
  const tries = await times(4, () => signIn(world, link));
  expect(tries.map(({ status }) => status).sort()).toEqual([200, 401, 401, 401]);
  const { setCookie, cookie, ask } = tries.find(({ status }) => status === 200) as (typeof tries)[0];
  expect(setCookie).toMatch(/^__Host-wakelane=.*HttpOnly; Secure; SameSite=Strict/);
  expect((await world.http("GET", "/v1/account", { key: cookie.split("=")[1] })).status).toBe(401);
  expect((await world.owner.listKeys()).data).toHaveLength(1);

  await world.pass(30 * MINUTE);
  expect([(await signIn(world, late)).status, await ask()]).toEqual([401, 200]);
  await world.pass(30 * DAY);
  expect(await ask()).toBe(401);
});

test("with the cookie, a change needs our header and our origin; signing out ends it on the server", async () => {
  const world = await startWorld();
  const { ask } = await signIn(world, await newToken(world));
  const change = (headers: object) => ask("PATCH", "/v1/account", headers);
  expect([
    await change({}),
    await change({ ...CONSOLE, "sec-fetch-site": "same-site" }),
    await change(CONSOLE),
  ]).toEqual([403, 403, 200]);
  expect((await world.http("POST", "/v1/sign-in", { key: "", body: await newToken(world) })).status).toBe(403);
  await ask("POST", "/v1/sign-out", CONSOLE);
  expect(await ask()).toBe(401);
});

test("an owner key signs in until it is revoked, and a lane key never", async () => {
  const world = await startWorld();
  const { key_id, owner_key } = await world.operator.newOwnerKey("acme");
  const { ask } = await signIn(world, { key: ` ${owner_key}\n` });
  expect([await ask(), (await signIn(world, { key: (await world.lane("a")).key })).status]).toEqual([200, 403]);
  await world.owner.revokeKey({ id: key_id });
  expect(await ask()).toBe(401);
});

test("what a sign-in subscribes belongs to the key that began it, and ends with that key", async () => {
  const { world, owner } = await startMailWorld();
  const key = (await world.operator.newOwnerKey("acme")).owner_key;
  const id = (await world.clientFor(key).whoami()).key_id;
  const { cookie } = await signIn(world, { key });
  const body = { address: DESK, url: world.receiver.url };
  const made = await world.http("POST", "/v1/subscriptions", { key: "", body, headers: { cookie, ...CONSOLE } });

  expect((await owner.revokeKey({ id })).ended_subscriptions).toEqual([made.json.id]);
});

test("the owner who signs in anew and subscribes the same again has one subscription", async () => {
  const { world, owner } = await startMailWorld();
  const body = { address: DESK, url: world.receiver.url };

  for (const _ of [1, 2]) {
    const { cookie } = await signIn(world, await newToken(world));
    await world.http("POST", "/v1/subscriptions", { key: "", body, headers: { cookie, ...CONSOLE } });
  }

  expect((await owner.listSubscriptions()).data).toHaveLength(1);
});

test("a password signs in, ends other sign-ins when set, and cannot be guessed at length; a link still works then", async () => {
  const world = await startWorld();
  const earlier = await signIn(world, await newToken(world));
  const password = "correct horse battery";
  expect((await signIn(world, { account: "acme", password: "" })).status).toBe(401);
  expect(await refusal(world.owner.setPassword({ password: "short" }))).toMatchObject({ status: 400 });
  await world.owner.setPassword({ password });
  expect([await earlier.ask(), (await signIn(world, { account: " Acme", password })).status]).toEqual([401, 200]);

  const guesses = await times(25, (index) => signIn(world, { account: "acme", password: `guess ${index}` }));
  expect(guesses.filter(({ status }) => status === 401)).toHaveLength(9);
  expect([
    (await signIn(world, { account: "acme", password })).status,
    (await signIn(world, await newToken(world))).status,
  ]).toEqual([429, 200]);
  await world.pass(15 * MINUTE);
  expect((await signIn(world, { account: "acme", password })).status).toBe(200);
});

test("the console is served under a policy that allows nothing from another host and no inline script", async () => {
  const { headers } = await (await startWorld()).http("GET", "/approvals/apr_1", { key: "" });
  expect(headers.get("content-security-policy")).toMatch(
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'$/,
  );
  expect(headers.get("content-security-policy")).not.toMatch(/unsafe|https?:|\*/);
});
