import { EventEmitter, once } from "node:events";
import { test as anyTest, expect, vi } from "vitest";
import type { DeliverySummary } from "../../src/client/index.js";
import { MINUTE, SECOND } from "../../src/platform/time.js";
import { APP_PASSWORD, findDovecot } from "../support/dovecot.js";
import { AUTHSERV, SUPPORT, startProvider, vouched } from "../support/mailbox.js";
import { inStore } from "../support/store.js";
import { initdb, ownPostgres, startCluster } from "./cluster.js";

const test = anyTest.skipIf(!initdb || !findDovecot());
const postgres = ownPostgres();

const LOOK = 5 * SECOND;
const PAST_THE_LEASE = 31 * SECOND;

const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 25_000, interval: 20 });

/** Three nodes, of which one is reading a mailbox. It has no Sent folder, so a reader has one connection. */
async function startReading() {
  const [cluster, { dovecot, servers }] = await Promise.all([
    startCluster(await postgres.newDatabase()),
    startProvider(),
  ]);
  const { env, nodes } = cluster;
  await cluster.owner(0).createLane({ name: "desk" });
  await cluster.owner(0).connectMailbox({
    address: SUPPORT,
    lane: "desk",
    password: APP_PASSWORD,
    ...servers,
    trusted_authserv: AUTHSERV,
    inbound: "anyone",
  });
  const leases = () =>
    inStore(env, "SELECT node, expires_at FROM leases") as Promise<{ node: string; expires_at: string }[]>;
  const { node: holderId } = await eventually(async () => (await leases())[0] ?? expect.unreachable());
  const held = nodes.findIndex(({ services }) => services.store.nodeId === holderId);
  const [holder, other, owner] = [cluster.node(held), cluster.node(held + 1), cluster.owner(held + 1)];

  const inLog = (pattern: RegExp) => dovecot.log().match(pattern)?.length ?? 0;
  const logins = () => inLog(/ Login: /g);
  const connections = () => logins() - inLog(/ imap\(.*Disconnected/g);
  const mails = async () => (await owner.listDeliveries({ oldest_first: true })).data as DeliverySummary[];
  const taken = (subject: string) =>
    eventually(async () => (await mails()).find((mail) => mail.subject === subject) ?? expect.unreachable());
  function receive(subject: string, headers = {}) {
    dovecot.deliver(SUPPORT, vouched({ Subject: subject, ...headers }));
    return taken(subject);
  }
  await receive("First");
  const loginsAtStart = logins();

  return {
    ...cluster,
    dovecot,
    holder,
    other,
    /** Through a node that does not hold the mailbox. */
    owner,
    leases,
    receive,
    taken,
    subjects: async () => (await mails()).map(({ subject }) => subject),
    newLogins: () => logins() - loginsAtStart,
    hasConnections: (count: number) => eventually(() => expect(connections()).toBe(count)),
    /** Moves one node's clock while it rests, and resolves when it has looked at the leases and rests again. */
    async letLook({ clock, idle }: typeof holder, ms = LOOK) {
      await idle();
      clock.advance(ms);
      await idle();
    },
    /** Has every write to the leases fail, until the function that it resolves to is called. */
    async refuseLeases() {
      await inStore(env, "ALTER TABLE leases ADD CONSTRAINT refused CHECK (false) NOT VALID");
      return () => inStore(env, "ALTER TABLE leases DROP CONSTRAINT refused");
    },
  };
}

test("one node holds a mailbox, and keeps its connection from one lease to the next", async () => {
  const { nodes, letLook, receive, newLogins, hasConnections } = await startReading();

  for (let passed = 0; passed < MINUTE; passed += LOOK) await Promise.all(nodes.map((node) => letLook(node)));

  await receive("Second");
  await hasConnections(1);
  expect(newLogins()).toBe(0);
});

test("when that node stops, another takes over without waiting for the lease, and takes what came meanwhile", async () => {
  const { holder, other, dovecot, letLook, taken, subjects, newLogins, hasConnections, env } = await startReading();
  await holder.stop();
  await hasConnections(0);
  dovecot.deliver(SUPPORT, vouched({ Subject: "Meanwhile" }));
  const itsSessions = `SELECT 1 FROM pg_stat_activity WHERE application_name LIKE 'wakelane ${holder.services.store.nodeId}%'`;
  await eventually(async () => expect(await inStore(env, itsSessions)).toEqual([]));

  await letLook(other);

  await taken("Meanwhile");
  await hasConnections(1);
  expect([await subjects(), newLogins()]).toEqual([["First", "Meanwhile"], 1]);
});

test("a frozen node loses the mailbox when its lease runs out, and hangs up when it thaws", async () => {
  const { holder, other, letLook, leases, receive, newLogins, hasConnections } = await startReading();

  await letLook(other, PAST_THE_LEASE);
  await hasConnections(2);
  await letLook(holder, PAST_THE_LEASE);

  await hasConnections(1);
  await receive("Second");
  expect(await leases()).toMatchObject([{ node: other.services.store.nodeId }]);
  expect(newLogins()).toBe(1);
});

test("of two readers of one folder, the slower does not bring back a mail that the owner has deleted", async () => {
  const { other, owner, dns, letLook, receive, subjects, hasConnections } = await startReading();
  await letLook(other, PAST_THE_LEASE);
  await hasConnections(2);
  // Both readers have fetched the mail when they ask. Only the second gets its answer at once.
  const gate = new EventEmitter();
  let askers = 0;
  dns.zone["_dmarc.slow.test"] = { TXT: ["v=DMARC1; p=none"], after: async () => askers++ === 0 && once(gate, "open") };

  const { id } = await receive("Contested", { From: "bob@slow.test" });
  await owner.deleteDelivery({ id });
  gate.emit("open");

  await hasConnections(1);
  await receive("Last");
  expect(await subjects()).toEqual(["First", "Last"]);
});

test("a change that is saved through one node reaches the node that holds the mailbox, with no time passing", async () => {
  const { owner, dovecot, taken, hasConnections } = await startReading();
  dovecot.makeFolder(SUPPORT, "Orders");

  await owner.updateMailbox({ id: SUPPORT, folder: "Orders" });
  dovecot.deliver(SUPPORT, vouched({ Subject: "An order" }), { folder: "Orders" });
  await taken("An order");
  await hasConnections(1);

  await owner.disconnectMailbox({ id: SUPPORT });
  await hasConnections(0);
});

test("a node that cannot renew its lease hangs up when that ends, and goes on once the store takes writes", async () => {
  const { holder, letLook, refuseLeases, receive, newLogins, hasConnections } = await startReading();
  const mend = await refuseLeases();

  // Each step is shorter than our patience with an IMAP command, as one may be under way.
  await letLook(holder, 15 * SECOND);
  await receive("While the lease lasts");
  await letLook(holder, 16 * SECOND);
  await hasConnections(0);

  await mend();
  await letLook(holder);
  await receive("Afterwards");
  await hasConnections(1);
  expect(newLogins()).toBe(1);
});

test("a node is not idle while it renews a lease", async () => {
  const { holder, letLook, leases, env } = await startReading();
  await inStore(env, "ALTER TABLE leases ADD CONSTRAINT slow CHECK (pg_sleep(0.3) IS NOT NULL) NOT VALID");

  await letLook(holder, 15 * SECOND);

  expect(Number((await leases())[0]?.expires_at)).toBe(holder.clock.now() + 30 * SECOND);
});

test("a clock that is set back costs no connection, and leaves no lease that would outlast a frozen node", async () => {
  const { holder, letLook, leases, receive, newLogins, hasConnections } = await startReading();

  await holder.idle();
  holder.clock.setBack(60 * MINUTE);
  await letLook(holder);

  expect(Number((await leases())[0]?.expires_at)).toBe(holder.clock.now() + 30 * SECOND);
  await receive("Second");
  await hasConnections(1);
  expect(newLogins()).toBe(0);
});
