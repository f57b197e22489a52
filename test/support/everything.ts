import { newId } from "../../src/platform/ids.js";
import { DESK, message } from "./mail.js";
import { startMcpWorld } from "./mcp.js";
import { oauthApp } from "./oauth.js";
import { freePort } from "./programs.js";
import { runnerOf } from "./runs.js";
import { inStore } from "./store.js";
import type { World } from "./world.js";

/** An account `acme` that has something in every table. */
export async function startFullAccount() {
  const mcp = await startMcpWorld(
    { inbound: "expected", outbound: "anyone" },
    { env: { WAKELANE_OPERATOR_TOKEN: "operator-token" } },
  );
  const { world, owner, agent, receive } = mcp;
  world.receiver.respond = ({ body, response }) =>
    void response.end(JSON.stringify({ challenge: body.challenge ?? body.data?.challenge }));
  const { secret } = await owner.setWakeTarget({ lane: "agent", url: world.receiver.url, quiet_seconds: 0 });
  await agent.createSubscription({ address: DESK, url: world.receiver.url });
  const app = await (await oauthApp(world)).connect("agent", [DESK]);
  await app.host.subscribe("message.received");
  await owner.createPin({ text: "Private rule" });
  const schedule = await owner.createSchedule({
    to: "agent",
    summary: "Private job",
    cron: "@yearly",
    timezone: "UTC",
  });
  const file = await owner.uploadFile({ filename: "Private.bin", content: Buffer.alloc(600_000, "Private\0") });
  const handoff = await owner.sendHandoff(
    { to: "agent", summary: "Private c++ 日本語 work", body: "A \\x00 body\n😀", files: [file.id] },
    { idempotencyKey: "k" },
  );
  const raw = message({ Subject: "Private order" }, `Bolts\r\n${"a long line of filler\r\n".repeat(30_000)}`);
  const mail = await receive(raw);
  await agent.labelDelivery({ id: mail.id, add: ["private"] });
  await agent.expectMail({ id: DESK, domain: "private.test" });
  await owner.deleteDelivery({ id: (await receive(message({ Subject: "Withdrawn" }))).id });
  const approval = await agent.requestApproval({ address: DESK, summary: "Private question", body: "Its body" });
  await agent.sendMessage({
    to: (await owner.claimAddress({ local: "me" })).address,
    subject: "Private reply",
    text: "Hi",
  });
  await agent.sendHandoff({ to: "agent", summary: "Private reminder", deliver_at: "30d" });
  const runId = (await runnerOf(agent).start())?.id as string;
  await agent.addRunOutput({ id: runId, offset: 0, text: "Private output", spent: { cost_usd: 0.25 } });
  await owner.setBudget({ lane: "agent", usd: 100, tokens: 10 ** 9 });
  await world.operator.signInLink("acme");
  await world.settle();
  await inStore(
    world.env,
    "INSERT INTO suppressions (account_id, email, reason, created_at) VALUES (1, 'private@gone.test', 'gone', 0)",
  );
  const hook = await plantHook(world, "owner");
  const mailboxId = await plantMailbox(world, "owner");
  await plantBot(world);
  return {
    ...mcp,
    hook,
    runId,
    mailboxId,
    schedule,
    secret: secret as string,
    app,
    file,
    handoff,
    mail,
    raw,
    approval,
  };
}

/** A hook that has delivered one call. */
export async function plantHook(world: World, lane: string) {
  const { id, secret } = await world.owner.createHook({ name: "planted", lane, kind: "token" });
  await world.http("POST", `/hooks/${id}`, { key: secret, body: { ok: false }, headers: { "idempotency-key": "1" } });
  return { id, call_id: (await world.owner.listHookCalls({ id })).data[0]?.id as string };
}

/** The rows of a mailbox that waits for a login, for tests that have no mail provider. Resolves to its id. */
export async function plantMailbox(world: World, lane: string) {
  const id = newId("mbx");
  const login = world.server.services.vault.seal(JSON.stringify({ password: "Private password" }));
  const closed = `127.0.0.1:${await freePort()}`;
  for (const statement of [
    `INSERT INTO addresses (id, account_id, lane_id, local, created_at)
     SELECT 'addr_${id}', 1, id, 'private-${id}@shop.test', 0 FROM lanes WHERE account_id = 1 AND name = '${lane}'`,
    `INSERT INTO mailboxes (id, account_id, address_id, imap, smtp, username, login, folder, status, checked_at, created_at)
     VALUES ('${id}', 1, 'addr_${id}', 'imap://${closed}', 'smtp://${closed}', 'private', '${login}', 'INBOX', 'needs_login', 0, 0)`,
    `INSERT INTO mailbox_positions VALUES ('${id}', 'inbox', '1 INBOX', 2, 0, 0)`,
    `INSERT INTO mailbox_marks VALUES ('${id}', 'inbox', 'mark', '1 0', 1)`,
    `INSERT INTO mailbox_leftovers VALUES ('${id}', 2, 'dns_failed', 0, 1, 0)`,
    `INSERT INTO answers VALUES ('addr_${id}', 'mark', 0)`,
  ])
    await inStore(world.env, statement);
  return id;
}

/** The rows of a Telegram bot that waits for a token, and so is not polled. */
async function plantBot({ env }: World) {
  for (const statement of [
    `INSERT INTO telegram_bots (account_id, lane_id, edition, api_url, username, key_id, code_expires_at)
     SELECT 1, id, 1, 'http://127.0.0.1', 'private_bot', 'key_gone', 0 FROM lanes WHERE account_id = 1 AND name = 'owner'`,
    "INSERT INTO telegram_cards (id, account_id, kind, object_id, created_at) VALUES ('card_1', 1, 'remark', '', 0)",
  ])
    await inStore(env, statement);
}

/** The number of rows in each table, behind the product's back. */
export async function rowCounts(env: Record<string, string | undefined>) {
  const list = env.WAKELANE_DATABASE_URL
    ? "SELECT tablename AS name FROM pg_tables WHERE schemaname = 'public'"
    : "SELECT name FROM pragma_table_list WHERE type IN ('table', 'virtual') AND name NOT LIKE 'sqlite_%'";
  const counts: Record<string, number> = {};
  for (const { name } of await inStore(env, list))
    counts[name] = Number((await inStore(env, `SELECT count(*) AS count FROM ${name}`))[0].count);
  return counts;
}
