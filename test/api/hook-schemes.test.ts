import { Webhook as Standard } from "standardwebhooks";
import Stripe from "stripe";
import { Webhook as Svix } from "svix";
import { expect, vi } from "vitest";
import { githubHeaders, hmacHex, startHookWorld } from "../support/hooks.js";
import { inStore } from "../support/store.js";
import { DAY, MINUTE, refusal, START, test } from "../support/world.js";

const NOW = START / 1000;
const FORM = { "content-type": "application/x-www-form-urlencoded" };

test("GitHub: the raw bytes are signed, a ping wakes nobody, and a form is unwrapped", async () => {
  const { hook, post, github, open, log, read } = await startHookWorld({ when: { title: "Grüße & 1+1" } });
  const json = '{ "title":  "Grüße & 1+1" }';
  const form = new URLSearchParams({ payload: json }).toString();

  expect((await github({ zen: "Keep it simple.", hook_id: 1 }, { event: "ping" })).status).toBe(200);
  expect((await post(JSON.stringify(JSON.parse(json)), await githubHeaders(hook.secret, json))).status).toBe(401);
  expect((await post(json)).status).toBe(401);
  expect((await post(form, { ...(await githubHeaders(hook.secret, form)), ...FORM })).status).toBe(200);

  expect((await log()).map(({ status }) => status)).toEqual(["filtered", "refused", "refused", "delivered"]);
  expect(await Promise.all((await open()).map(({ files }) => read(files?.[0])))).toEqual([json]);
});

test("Stripe: the secret comes after the URL, old calls fail, and a retry is known by its event", async () => {
  const { owner, hook, post, open, log } = await startHookWorld({ kind: "stripe", when: { event: "invoice.paid" } });
  const secret = "whsec_fromStripe";
  const send = (pending_webhooks: number, timestamp = NOW, more = "") => {
    const payload = JSON.stringify({ id: "evt_1", type: "invoice.paid", pending_webhooks });
    const header = Stripe.webhooks.generateTestHeaderString({ payload, secret, timestamp });
    return post(payload, { "stripe-signature": header.replace(",", `,${more}`) });
  };
  expect([hook.needs_secret, (await send(2)).status]).toEqual([true, 401]);
  expect((await log())[0]?.reason).toBe("The hook has not been given the sender's secret yet.");
  expect((await refusal(owner.updateHook({ id: "ci", secret: "sk_live_1" }))).message).toContain("not an API key");
  expect(await owner.updateHook({ id: "ci", secret: `\uFEFF "${secret}"\r\n` })).toMatchObject({ needs_secret: false });

  expect([(await send(2, NOW - 301)).status, (await send(2, NOW + 301)).status]).toEqual([401, 401]);
  expect((await send(2, NOW - 300, `v1=${"0".repeat(64)},`)).json).toEqual({ status: "delivered" });
  expect((await send(1)).json).toEqual({ status: "duplicate" });
  expect(await open()).toHaveLength(1);
});

test("Slack: its checks of the URL, its retries, and its forms", async () => {
  const { post, open, log, read } = await startHookWorld({ kind: "slack", secret: "8f742231b10e" });
  const send = (body: string, more = {}, at = NOW) =>
    post(body, {
      "x-slack-request-timestamp": String(at),
      "x-slack-signature": `v0=${hmacHex("8f742231b10e", `v0:${at}:${body}`)}`,
      ...more,
    });
  const check = JSON.stringify({ type: "url_verification", challenge: "3eZ" });
  const mention = JSON.stringify({ type: "event_callback", event_id: "Ev1", event: { type: "app_mention" } });

  expect((await send(check)).json).toEqual({ challenge: "3eZ" });
  expect((await post("ssl_check=1&token=x", FORM)).status).toBe(200);
  expect([(await post(check)).status, (await send(mention, {}, NOW - 301)).status]).toEqual([401, 401]);
  await send(mention);
  await send(mention, { "x-slack-retry-num": "1" }, NOW + 60);
  expect(await send("command=%2Fship&text=it+now&trigger_id=1", FORM)).toMatchObject({ status: 200, text: "" });
  await send(`payload=${encodeURIComponent('{"type":"block_actions"}')}`, FORM);

  const delivered = (await log()).filter(({ status }) => status === "delivered");
  expect(delivered.map(({ event }) => event)).toEqual(["app_mention", "/ship", "block_actions"]);
  expect(JSON.parse(await read(delivered[1]?.file_id as string))).toMatchObject({ text: "it now" });
  expect(await open()).toHaveLength(3);
});

test("Sentry: a call is known by its body, whatever its Request-ID", async () => {
  const { post, open } = await startHookWorld({ kind: "sentry", secret: "abc123", when: { event: "issue" } });
  const body = '{"action":"created"}';
  const send = (id: string, secret = "abc123") =>
    post(body, { "sentry-hook-resource": "issue", "request-id": id, "sentry-hook-signature": hmacHex(secret, body) });

  expect([(await send("1", "other")).status, (await send("1")).status, (await send("2")).status]).toEqual([
    401, 200, 200,
  ]);
  expect(await open()).toHaveLength(1);
});

test.for([
  ["webhook", Standard],
  ["svix", Svix],
] as const)("Standard Webhooks under %s- headers: the id tells calls apart", async ([prefix, Signer]) => {
  const { hook, post, open } = await startHookWorld({ kind: "standard", when: { event: "user.created" } });
  const body = '{"type":"user.created"}';
  const send = async (id: string, at = NOW, signedId = id) => {
    const signature = `v1,b2xk ${new Signer(hook.secret).sign(signedId, new Date(at * 1000), body)}`;
    const headers = { [`${prefix}-id`]: id, [`${prefix}-timestamp`]: String(at), [`${prefix}-signature`]: signature };
    return (await post(body, headers)).status;
  };

  expect([await send("a"), await send("a", NOW + 5), await send("b")]).toEqual([200, 200, 200]);
  expect([await send("c", NOW, "a"), await send("d", NOW - 301)]).toEqual([401, 401]);
  expect(await open()).toHaveLength(2);
});

test("a token's calls with equal bodies are all taken, unless an Idempotency-Key says that they are one", async () => {
  const { hook, post, open, read } = await startHookWorld({ kind: "token" });
  const authorization = `bearer ${hook.secret}`;

  expect((await post("failed", { authorization: "Bearer wrong" })).status).toBe(401);
  for (const key of ["", "", "k", "k"]) await post("failed", { authorization, "idempotency-key": key, ...FORM });
  expect((await post(Buffer.alloc(0), { authorization })).status).toBe(200);

  const texts = await Promise.all((await open()).map(({ files }) => read(files?.[0])));
  expect(texts.sort()).toEqual(["", "failed", "failed", "failed"]);
});

test("a secret is sealed and shown once, and a replaced one ends at once unless it is kept for a day", async () => {
  const { world, owner, hook, github } = await startHookWorld();
  const statusWith = async (secret?: string) => (await github({ at: world.clock.now() }, { secret })).status;

  const second = (await owner.updateHook({ id: "ci", new_secret: true, keep_old_secret: true })).secret;
  await world.pass(DAY - MINUTE);
  expect([await statusWith(hook.secret), await statusWith(second)]).toEqual([200, 200]);
  await world.pass(MINUTE);
  expect(await statusWith(hook.secret)).toBe(401);
  await owner.updateHook({ id: "ci", secret: "third secret" });
  expect([await statusWith(second), await statusWith("third secret")]).toEqual([401, 200]);

  const seen = JSON.stringify([
    await owner.listHooks(),
    await inStore(world.env, "SELECT * FROM hooks"),
    world.logLines,
  ]);
  for (const secret of [hook.secret, second, "third secret"]) expect(seen).not.toContain(secret);
});

test("a hook's rate is spent by new calls with a good signature, and by no others", async () => {
  const { world, post, github } = await startHookWorld({ when: { wanted: true } });
  const spend = vi.spyOn(world.server.services.rates, "spend");
  await github({ run: 1 });
  const spent = spend.mock.calls.filter(([{ what }]) => what === "calls to one hook");
  await post("junk");
  await github({ run: 1 });
  expect(spend.mock.calls.filter(([{ what }]) => what === "calls to one hook")).toHaveLength(1);

  for (const [rate, who] of spent) for (let n = 1; n < 3000; n++) world.server.services.rates.count(rate, who);
  expect((await github({ wanted: true })).status).toBe(429);
  await world.pass(MINUTE);
  expect((await github({ wanted: true })).json).toEqual({ status: "delivered" });
});
