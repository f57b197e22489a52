import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { verifyStandardWebhook } from "../../src/client/index.js";
import { startProgram, wakelane, wakelaneJson } from "../support/cli.js";
import { DESK, FRIEND, message, smtpSession, withoutTrace } from "../support/mail.js";
import { startSendingWorld } from "../support/relay.js";
import { temporaryFolder, test } from "../support/store.js";
import { complaint, shown } from "./commands.js";
import { PATIENTLY, serveAccount, startWithAddress, storeWithAccount } from "./running.js";

const STRANGER = "bob@friend.test";

const WITH_ATTACHMENT = message(
  { Subject: "The invoice", "Content-Type": "multipart/mixed; boundary=b" },
  [
    ...["--b", "", "Please pay by Friday."],
    ...["--b", "Content-Type: text/csv", "Content-Disposition: attachment; filename=invoice.csv"],
    ...["Content-Transfer-Encoding: base64", "", btoa("total,12"), "--b--"],
  ].join("\r\n"),
);

describe("wakelane mail", () => {
  test("a lane claims an address, and the owner sets its policy", async () => {
    const { asOwner, asAgent } = await startWithAddress();
    expect(await shown(["mail", "claim", "Sales"], asAgent)).toMatch(/address +sales@acme\.wakelane\.localhost/);
    const change = ["mail", "policy", "desk", "--inbound", "anyone", "--block", "@spam.test", "--forget", FRIEND];
    const [list, role, notOwner, changed] = await Promise.all([
      shown(["mail", "addresses"], asAgent),
      complaint(["mail", "claim", "postmaster"], asAgent),
      complaint(change, asAgent),
      wakelaneJson(change, asOwner),
    ]);
    expect(list).toMatch(/desk@\S+ +agent.*\nsales@\S+ +agent +known/);
    expect(role).toContain("belongs to the owner");
    expect(notOwner).toContain("owner");
    expect(changed).toMatchObject({ inbound: "anyone", allow: [], block: ["@spam.test"] });
  });

  test("a file is delivered, found, read, saved and closed", async () => {
    const { asAgent, smtpPort } = await startWithAddress();
    const folder = temporaryFolder();
    const [file, raw, csv] = [join(folder, "in.eml"), join(folder, "out.eml"), join(folder, "out.csv")];
    writeFileSync(file, WITH_ATTACHMENT.replaceAll("\r\n", "\n"));
    const local = { WAKELANE_SMTP_PORT: String(smtpPort) };
    expect(await shown(["mail", "deliver", file], local)).toContain(`Accepted for ${DESK}.`);
    const [{ id }] = (await wakelaneJson(["mail", "list", "--open", "--search", "friday"], asAgent)).data;

    const [read, unknown] = await Promise.all([
      shown(["mail", "read", id], asAgent),
      complaint(["mail", "deliver", file, "--to", "nobody@acme.wakelane.localhost"], local),
      shown(["mail", "save", id, raw], asAgent),
      shown(["mail", "save", id, csv, "--attachment", "0"], asAgent),
      shown(["mail", "close", id], asAgent),
    ]);
    expect(read).toMatch(/checks +proven \(SPF pass.*attachment 0 +invoice\.csv.*Please pay by Friday/s);
    expect(unknown).toContain("no such address");
    expect([withoutTrace(readFileSync(raw, "utf8")), readFileSync(csv, "utf8")]).toEqual([WITH_ATTACHMENT, "total,12"]);
    expect(await shown(["mail", "list", "--open"], asAgent)).toBe("No mail.\n");
  });

  test("held mail is sealed for its lane, and the owner releases, rejects and deletes it", async () => {
    const { owner, asOwner, asAgent, smtpPort } = await startWithAddress();
    const smtp = await smtpSession(smtpPort);
    for (const From of [STRANGER, "spam@unproven.test"]) await smtp.send(message({ From, Subject: "Secret words" }));
    const [spam = "", wanted = ""] = (await owner.listDeliveries({ status: "held" })).data.map(({ id }) => id);

    const sealed = await Promise.all([shown(["mail", "list"], asAgent), shown(["mail", "read", wanted], asAgent)]);
    for (const text of sealed) {
      expect(text).toContain("held");
      expect(text).not.toMatch(/Secret|friend\.test/);
    }
    expect(
      await Promise.all([
        shown(["mail", "release", wanted, "--allow-sender"], asOwner),
        shown(["mail", "reject", spam, "--block-sender"], asOwner),
      ]),
    ).toEqual([
      `Delivered ${wanted} to agent. ${STRANGER} is on the allow list.\n`,
      `Rejected ${spam}. It may be forged, and the real spam@unproven.test is blocked too.\n`,
    ]);
    expect(await owner.getAddress({ id: DESK })).toMatchObject({
      allow: [FRIEND, STRANGER],
      block: ["spam@unproven.test"],
    });

    expect(await complaint(["mail", "delete"], asOwner)).toContain("nothing is deleted by accident");
    expect(await shown(["mail", "delete", "--status", "rejected"], asOwner)).toBe("Deleted 1 mail.\n");
    expect((await owner.listDeliveries()).data).toMatchObject([{ id: wanted, status: "delivered" }]);
  });
});

describe("wakelane subscriptions", () => {
  test("one is added, pauses, and is resumed, rotated and deleted", async () => {
    const { account, server, receiver, asAgent: before } = await startWithAddress();
    await server.kill("SIGTERM");
    const env = { ...account.env, WAKELANE_EVENT_RETRY_SECONDS: "0" };
    const { owner, asOwner, smtpPort } = await serveAccount({ ...account, env });
    const asAgent = { ...before, WAKELANE_URL: asOwner.WAKELANE_URL };

    receiver.status = 500;
    const add = ["subscriptions", "add", "desk", receiver.url, "--event", "message.received"];
    expect(await complaint(add, asAgent)).toContain("failed its challenge");
    receiver.status = 200;
    const { id, events } = await wakelaneJson(add, asAgent);
    expect(events).toEqual(["message.received"]);

    receiver.status = 500;
    await (await smtpSession(smtpPort)).send(message());
    await expect.poll(() => owner.getSubscription({ id }), PATIENTLY).toMatchObject({ status: "paused" });
    const [list, log, { secret }] = await Promise.all([
      shown(["subscriptions", "list"], asAgent),
      shown(["subscriptions", "log", id], asAgent),
      wakelaneJson(["subscriptions", "rotate", id], asAgent),
    ]);
    expect(list).toMatch(/sub_\S+ +desk@\S+ +paused +2 +http/);
    expect(log).toMatch(/message\.received .*failed +500/);

    receiver.status = 200;
    const caughtUp = receiver.call(receiver.calls.length + 1);
    expect(await shown(["subscriptions", "resume", id], asAgent)).toContain("Resumed, with 1 event to send.");
    const { headers, raw } = await caughtUp;
    expect(verifyStandardWebhook(secret, headers, raw)).toBe(true);

    expect(await shown(["subscriptions", "delete", id], asAgent)).toBe(`Ended ${id}.\n`);
    expect((await owner.listSubscriptions()).data).toEqual([]);
  });

  test("listen answers a challenge that its secret signed, and verifies the event", async () => {
    const { asAgent, smtpPort } = await startWithAddress();
    const secret = `whsec_${randomBytes(32).toString("base64")}`;
    const listener = startProgram(["listen", "--port", "0", "--secret", secret], {});
    const [, url = ""] = await listener.printed(/Listening at (\S+)\./);

    expect(await complaint(["subscriptions", "add", "desk", url], asAgent)).toMatch(/failed its challenge.*401/);
    expect(await shown(["subscriptions", "add", "desk", url, "--secret", secret], asAgent)).toContain(secret);
    await (await smtpSession(smtpPort)).send(message());

    await listener.printed(/subscription\.challenge {2}signature verified.*message\.received {2}signature verified/s);
  });
});

describe("the operator", () => {
  test("gives an account its own domain while the server runs, and takes it away", async () => {
    const { account, owner, smtpPort } = await startWithAddress();
    const smtp = await smtpSession(smtpPort);
    const sendTo = async (to: string) => (await smtp.send(message(), { to: [to] })).slice(0, 3);
    const setDomain = (domain: string) => ["account", "set-domain", "acme", domain];

    expect(await complaint(setDomain("not a domain"), account.env)).toContain("such as example.com");
    expect(await shown(setDomain("Acme.Test"), account.env)).toContain("now end in @acme.test.");
    expect([await sendTo("desk@acme.test"), await sendTo(DESK)]).toEqual(["250", "250"]);
    expect((await owner.getAddress({ id: "desk" })).address).toBe("desk@acme.test");

    await shown(setDomain("none"), account.env);
    expect([await sendTo("desk@acme.test"), await sendTo(DESK)]).toEqual(["550", "250"]);
  });

  test("is told by doctor which records are missing, until they are published", async () => {
    const { env, dns } = await storeWithAccount();
    const doctor = () => wakelane(["doctor"], { ...env, WAKELANE_MAIL_DOMAIN: "mail.test" });
    const statusesIn = (text: string) => text.match(/^\S+(?= +\S*mail\.test +(A|MX)$)/gm);

    const before = await doctor();
    expect([before.code, statusesIn(before.stdout)]).toEqual([1, ["missing", "missing", "missing"]]);
    expect(before.stdout).toMatch(/\*\.mail\.test +MX\s+publish +10 mail\.test\..*loopback only.*Publish the records/s);

    dns.zone["mail.test"] = { A: ["127.0.0.1"] };
    // The test server knows no wildcards, so it gets the names that will be asked for.
    for (const label of ["acme", "wakelane-doctor"]) {
      dns.zone[`${label}.mail.test`] = { MX: [{ preference: 10, exchange: "mail.test" }] };
    }
    const after = await doctor();
    expect([after.code, statusesIn(after.stdout)]).toEqual([0, ["ok", "ok", "ok"]]);
    expect(after.stdout).not.toContain("Publish the records");
  });
});

test("mail is sent, corrected, answered and paused from the command line", async () => {
  const { world, agent, relay, receive } = await startSendingWorld();
  const as = (key: string) => (args: string[]) =>
    wakelaneJson(args, { WAKELANE_URL: world.server.url, WAKELANE_KEY: key });
  const [asAgent, asOwner] = [as(agent.key), as(world.owner.key)];

  const waiting = await asAgent([
    "mail",
    "send",
    "bob@other.test",
    "--subject",
    "Hi",
    "--text",
    "Draft",
    "--attach",
    "LICENSE",
  ]);
  expect((await asOwner(["approvals"])).data).toMatchObject([{ id: waiting.approval_id }]);
  await asOwner(["approvals", "approve", waiting.approval_id, "--text", "Final"]);
  expect((await relay.mail(1)).raw).toMatch(/Final.*filename=LICENSE/s);

  await asAgent(["mail", "reply", (await receive(message())).id, "--text", "Thanks"]);
  expect((await relay.mail(2)).header("Subject")).toBe("Re: A subject");
  await asOwner(["mail", "pause"]);
  await expect(asAgent(["mail", "send", "bob@other.test", "--subject", "Hi", "--text", "x"])).rejects.toThrow(
    "sending_paused",
  );
});
