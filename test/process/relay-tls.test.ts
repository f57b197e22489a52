import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { createClient } from "../../src/client/index.js";
import { makeSignedCertificate, openssl } from "../support/certificate.js";
import { FRIEND } from "../support/mail.js";
import { startRelay } from "../support/relay.js";
import { temporaryFolder, test } from "../support/store.js";
import { PATIENTLY, serveAccount, storeWithAccount } from "./running.js";

/** A relay on this machine need not prove its name, so this one goes by another, which leads to loopback. */
const HOST = "relay.test";
const PASSWORD = "p@ss w0rd";

test.skipIf(!openssl).for(["smtp", "smtps"])(
  "%s: mail waits while the relay cannot be trusted or refuses the login, and then goes once, under TLS",
  { timeout: 120_000 },
  async (scheme) => {
    const [good, misnamed] = [makeSignedCertificate(`DNS:${HOST}`), makeSignedCertificate("DNS:other.test")];
    const untrusted = makeSignedCertificate(`DNS:${HOST}`);
    const authorities = join(temporaryFolder(), "authorities.pem");
    writeFileSync(authorities, [good, misnamed].map(({ authority }) => readFileSync(authority, "utf8")).join(""));
    const tlsOf = ({ cert, key }: typeof good) => ({ cert: readFileSync(cert), key: readFileSync(key) });

    const logins: { password: unknown; secure: boolean }[] = [];
    let accepted = "another password";
    const relay = await startRelay({
      ...tlsOf(untrusted),
      secure: scheme === "smtps",
      disabledCommands: [],
      authOptional: false,
      // So that a password in the clear would be seen, and not turned away unread.
      allowInsecureAuth: true,
      onAuth({ password }, { secure }, done) {
        logins.push({ password, secure });
        done(password === accepted ? null : new Error(`Bad password ${password}`), { user: "me" });
      },
    });
    if (scheme === "smtp") relay.server.options.disabledCommands = ["STARTTLS"];

    const { env, dns, key } = await storeWithAccount();
    dns.zone[HOST] = { A: ["127.0.0.1"] };
    const { server, owner } = await serveAccount({
      key,
      env: {
        ...env,
        NODE_OPTIONS: `--import=${new URL("../support/own-names.mjs", import.meta.url)}`,
        NODE_EXTRA_CA_CERTS: authorities,
        WAKELANE_SMTP_RELAY: `${scheme}://me:${encodeURIComponent(PASSWORD)}@${HOST}:${relay.port}`,
      },
    });
    const lane = await owner.createLane({ name: "agent" });
    const agent = createClient({ url: server.url, key: lane.key });
    await owner.updateAddress({ id: (await agent.claimAddress({ local: "desk" })).id, allow: [FRIEND] });
    async function firstTry(subject: string) {
      const { id } = await agent.sendMessage({ to: FRIEND, subject, text: "Some words" });
      const tries = async () => (await agent.listSendAttempts({ id })).data;
      await expect.poll(tries, PATIENTLY).not.toEqual([]);
      return { id, error: (await tries()).at(-1)?.error };
    }
    async function failure(subject: string) {
      const { id, error } = await firstTry(subject);
      expect(await owner.getDelivery({ id })).toMatchObject({ status: "queued" });
      await owner.deleteDelivery({ id });
      return error;
    }

    if (scheme === "smtp") expect(await failure("No STARTTLS")).toMatch(/TLS|not recognized/);
    relay.server.options.disabledCommands = [];
    expect(await failure("Unknown authority")).toContain("bad certificate");
    relay.server.updateSecureContext(tlsOf(misnamed));
    expect(await failure("Another name")).toContain("bad certificate");
    expect(logins).toEqual([]);

    relay.server.updateSecureContext(tlsOf(good));
    const { id, error } = await firstTry("Wrong password");
    expect(error).toContain("refused the login");
    accepted = PASSWORD;
    await firstTry("Right password");
    await expect.poll(() => owner.getDelivery({ id }), PATIENTLY).toMatchObject({ status: "sent" });
    expect(relay.mails.map((mail) => mail.header("Subject")).sort()).toEqual(["Right password", "Wrong password"]);
    expect(new Set(logins.map(({ password, secure }) => `${password} ${secure}`))).toEqual(
      new Set([`${PASSWORD} true`]),
    );
    expect(`${error}${server.output.stdout}${server.output.stderr}`).not.toMatch(/w0rd/);
  },
);
