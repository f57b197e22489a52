import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { serve, startProgram, wakelaneJson } from "../support/cli.js";
import { DESK, FRIEND, message, smtpSession } from "../support/mail.js";
import { freePort } from "../support/programs.js";
import { startReceiver } from "../support/receiver.js";
import { inStore, newStore, onPostgres, temporaryFolder, test } from "../support/store.js";
import { PATIENTLY, serveAccount, startWithAddress, startWithLane, storeWithAccount } from "./running.js";

const anotherKey = () => randomBytes(32).toString("base64");

/** Starts a server that must refuse to run, and resolves to the one line in which it says why. */
async function refusedStart(env: Record<string, string | undefined>) {
  const program = startProgram(["serve"], { WAKELANE_PORT: "0", WAKELANE_SMTP_PORT: "0", ...env });
  await program.printed(/\n/);
  // A server that started after all would never end.
  expect(program.output.stdout).toBe("");
  const { code, stdout, stderr } = await program.ended;
  expect({ code, stdout, stderr }).toEqual({ code: 1, stdout: "", stderr: expect.stringMatching(/^wakelane: .+\n$/) });
  return stderr;
}

async function accountSlugs(env: Record<string, string>) {
  const { data } = await wakelaneJson(["account", "list"], env);
  return data.map(({ slug }: { slug: string }) => slug);
}

/** On SQLite the file's bytes, and on PostgreSQL every column and row. */
async function contentsOf(env: Record<string, string>) {
  if (!onPostgres) return readFileSync(join(env.WAKELANE_DATA as string, "wakelane.db"), "base64");
  return inStore(env, "SELECT schema_to_xml_and_xmlschema('public', true, false, '')");
}

describe("a start is stopped, with one clear line, by", () => {
  // Settings are read before any store is opened, so once is enough.
  describe.skipIf(onPostgres)("a bad setting", () => {
    test.for([
      ["WAKELANE_PORT", "eighty"],
      ["WAKELANE_SMTP_PORT", "twenty-five"],
      ["WAKELANE_PUBLIC_URL", "wakelane.localhost"],
      ["WAKELANE_ALLOW_TARGETS", "127.0.0.1/33"],
      ["WAKELANE_WAKE_RETRY_SECONDS", "soon"],
      ["WAKELANE_MASTER_KEY", "too-short-a-secret"],
      ["WAKELANE_DATABASE_URL", "mysql://wakelane:hunter2@127.0.0.1/wakelane"],
    ] as const)("%s", async ([name, value]) => {
      const WAKELANE_DATA = join(temporaryFolder(), "data");
      const line = await refusedStart({ WAKELANE_DATA, [name]: value });
      expect(line).toContain(`${name} must be`);
      expect(line).not.toContain(value);
      expect(existsSync(WAKELANE_DATA)).toBe(false);
    });
  });

  test("a taken port, which leaves the first account to the start that works", async () => {
    const [env, { port }] = await Promise.all([newStore(), startReceiver()]);
    expect(await refusedStart({ ...env, WAKELANE_PORT: String(port) })).toMatch(
      new RegExp(`Port ${port} .* in use.*WAKELANE_PORT`),
    );
    expect(await accountSlugs(env)).toEqual([]);
  });

  test("a taken SMTP port", async () => {
    const [env, { port }] = await Promise.all([newStore(), startReceiver()]);
    expect(await refusedStart({ ...env, WAKELANE_SMTP_PORT: String(port) })).toMatch(
      new RegExp(`Port ${port} .* in use.*WAKELANE_SMTP_PORT`),
    );
    expect(await accountSlugs(env)).toEqual([]);
  });

  test.for([
    ["that is not PEM", "junk.pem", "junk.pem", /must name a certificate and its key/],
    ["that is missing", "absent.pem", "junk.pem", /must name a certificate and its key.*absent\.pem/],
    ["without its key", "junk.pem", undefined, /must be set together/],
  ] as const)("a certificate %s", async ([, cert, key, cause]) => {
    const folder = temporaryFolder();
    writeFileSync(join(folder, "junk.pem"), "Not a certificate");
    const line = await refusedStart({
      ...(await newStore()),
      WAKELANE_SMTP_TLS_CERT: join(folder, cert),
      WAKELANE_SMTP_TLS_KEY: key && join(folder, key),
    });
    expect(line).toContain("WAKELANE_SMTP_TLS_CERT");
    expect(line).toMatch(cause);
  });

  test("a wrong master key", async () => {
    const { env } = await storeWithAccount();
    const before = await contentsOf(env);
    const key = anotherKey();
    const line = await refusedStart({ ...env, WAKELANE_MASTER_KEY: key });
    expect(line).toContain("WAKELANE_MASTER_KEY is not the one that this store was made with");
    expect(line).not.toContain(key);
    expect(await contentsOf(env)).toEqual(before);
  });

  test("a store from a newer version, which stays untouched", async () => {
    const { env } = await storeWithAccount();
    const original = await contentsOf(env);
    await inStore(env, "INSERT INTO migrations (number, version) VALUES (999, '99.0.0')");
    const before = await contentsOf(env);
    expect(before, "the comparison notices a single row").not.toEqual(original);

    expect(await refusedStart(env)).toMatch(/newer Wakelane \(99\.0\.0, format 999\).*Upgrade/);
    expect(await contentsOf(env)).toEqual(before);
  });

  describe.skipIf(onPostgres)("on SQLite", () => {
    test("a data folder that another server has locked", async () => {
      const env = await newStore();
      const first = await serve(env);
      expect(await refusedStart(env)).toContain(`${env.WAKELANE_DATA} is locked by another Wakelane server`);
      expect((await fetch(`${first.url}/healthz`)).status).toBe(200);
    });

    test("a data folder that cannot be written", async () => {
      // Permissions do not stop root, but nobody can make a folder below a file.
      const file = join(temporaryFolder(), "file");
      writeFileSync(file, "");
      const WAKELANE_DATA = join(file, "data");
      expect(await refusedStart({ WAKELANE_DATA })).toContain(`${WAKELANE_DATA} cannot be written`);
    });

    test("a missing master key, and no new one takes its place", async () => {
      const { env } = await storeWithAccount();
      const keyFile = join(env.WAKELANE_DATA as string, "master.key");
      rmSync(keyFile);
      expect(await refusedStart(env)).toMatch(/master key is missing.*master\.key.*WAKELANE_MASTER_KEY/);
      expect(existsSync(keyFile)).toBe(false);
    });
  });

  describe.runIf(onPostgres)("on PostgreSQL", () => {
    test("no master key", async () => {
      const env = { ...(await newStore()), WAKELANE_MASTER_KEY: undefined };
      expect(await refusedStart(env)).toMatch(/WAKELANE_MASTER_KEY is required.*openssl rand/);
    });

    test.for<[string, () => Promise<Partial<URL>>, string]>([
      ["a server that cannot be reached", async () => ({ port: String(await freePort()) }), "ECONNREFUSED"],
      ["a database that does not exist", async () => ({ pathname: "/absent" }), '"absent" does not exist'],
    ])("%s, whose password is never printed", async ([, mistake, cause]) => {
      const env = await newStore();
      const url = Object.assign(new URL(env.WAKELANE_DATABASE_URL as string), { password: "hunter2" }, await mistake());
      const line = await refusedStart({ ...env, WAKELANE_DATABASE_URL: url.href });
      expect(line).toContain("WAKELANE_DATABASE_URL cannot be opened");
      expect(line).toContain(cause);
      expect(line).not.toContain("hunter2");
    });
  });
});

test("the first start makes the first account, once, and keeps its key out of a log", async () => {
  const env = await newStore();
  const first = await (await serve(env)).kill("SIGTERM");
  const second = await (await serve(env)).kill("SIGTERM");
  expect(first.stdout).toContain('Made the account "main"');
  expect(first.stdout).toContain("wakelane account new-owner-key main");
  expect(second.stdout).not.toContain("Made the account");
  expect(await accountSlugs(env)).toEqual(["main"]);

  const { owner_key } = await wakelaneJson(["account", "new-owner-key", "main"], env);
  const keyPrefix = owner_key.slice(0, owner_key.indexOf("_") + 1);
  expect(first.stdout + first.stderr).not.toContain(keyPrefix);
});

describe.skipIf(onPostgres)("on SQLite", () => {
  test("only its owner can read the store and the master key", async () => {
    const WAKELANE_DATA = join(temporaryFolder(), "data");
    await serve({ WAKELANE_DATA });
    for (const name of [".", "wakelane.db", "wakelane.db-wal", "master.key"]) {
      expect(statSync(join(WAKELANE_DATA, name)).mode & 0o077, name).toBe(0);
    }
  });
});

test("SIGTERM finishes and records the call in flight, and a restart does not repeat it", async () => {
  const { account, server, owner, receiver } = await startWithLane();
  const answer = receiver.respond;
  receiver.respond = () => {};
  const { id } = await owner.sendHandoff({ to: "assistant", summary: "In flight" });
  const held = await receiver.call(1);

  const ended = server.kill("SIGTERM");
  // The port closes first, which shows that the stop has begun while the call is still open.
  const isListening = () => fetch(`${server.url}/healthz`).then(Boolean, () => false);
  await expect.poll(isListening, PATIENTLY).toBe(false);
  answer(held);
  expect(await ended).toMatchObject({ code: 0, stderr: "" });

  receiver.respond = answer;
  const restarted = await serveAccount(account);
  expect((await restarted.owner.listWakes()).data).toMatchObject([
    { attempt: 1, outcome: "delivered", handoff_ids: [id] },
  ]);
  // A repeat would have been due before this one.
  await restarted.owner.sendHandoff({ to: "assistant", summary: "After the restart" });
  await receiver.call(2);
  expect(receiver.batches()).toEqual([["In flight"], ["After the restart"]]);
});

test("SIGTERM lets a mail in DATA finish, and its event is sent after the restart", async () => {
  const { account, server, owner, receiver, smtpPort } = await startWithAddress();
  await owner.createSubscription({ address: DESK, url: receiver.url });
  const [sending, idle] = await Promise.all([smtpSession(smtpPort), smtpSession(smtpPort)]);
  await sending.say(`MAIL FROM:<${FRIEND}>`);
  await sending.say(`RCPT TO:<${DESK}>`);
  expect(await sending.say("DATA")).toMatch(/^354/);
  sending.socket.write(message({}, "Before the signal"));

  const ended = server.kill("SIGTERM");
  // The idle connection is sent away first, which shows that the stop has begun.
  expect(await idle.reply()).toMatch(/^421/);
  expect(await sending.say("After the signal\r\n.")).toMatch(/^250/);
  sending.socket.end("QUIT\r\n");
  expect(await ended).toMatchObject({ code: 0, stderr: "" });

  const restarted = await serveAccount(account);
  const { type, data } = (await receiver.call(2)).body;
  expect(type).toBe("message.received");
  expect(await restarted.owner.getDelivery({ id: data.object_id })).toMatchObject({
    text: expect.stringMatching(/Before the signal\s+After the signal/),
  });
});

describe.runIf(onPostgres)("on an empty PostgreSQL", () => {
  test("two nodes that start at once both serve, and one makes the account", async () => {
    const env = await newStore();
    const nodes = await Promise.all([serve(env), serve(env)]);
    for (const { url } of nodes) expect((await fetch(`${url}/healthz`)).status).toBe(200);
    expect(nodes.filter(({ output }) => output.stdout.includes("Made the account"))).toHaveLength(1);
    expect(await accountSlugs(env)).toEqual(["main"]);
  });
});
