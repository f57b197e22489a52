import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, onTestFinished } from "vitest";
import { createClient } from "../../src/client/client.js";
import { readSettings } from "../../src/platform/config/settings.js";
import { randomHex } from "../../src/platform/ids.js";
import { Operator } from "../../src/server/operator.js";
import { startServer } from "../../src/server/server.js";
import { startDns } from "../support/dns.js";
import { ManualClock } from "../support/manual-clock.js";
import { startPostgres } from "../support/postgres.js";
import { findInitdb } from "../support/programs.js";
import { startReceiver } from "../support/receiver.js";
import { inStore, temporaryFolder } from "../support/store.js";
import { START, times } from "../support/world.js";

export const initdb = findInitdb();

/** A PostgreSQL server for one test file, which may stop and start it. */
export function ownPostgres() {
  const started = initdb ? startPostgres(initdb) : undefined;
  afterAll(async () => (await started)?.stop());
  return {
    server: () => started as NonNullable<typeof started>,
    async newDatabase() {
      const { url } = await (started as NonNullable<typeof started>);
      const name = `test_${randomHex(16)}`;
      await inStore({ WAKELANE_DATABASE_URL: `${url}/postgres` }, `CREATE DATABASE ${name}`);
      return `${url}/${name}`;
    },
  };
}

/** Three nodes that start at the same moment on an empty database. Each has a clock of its own. */
export async function startCluster(databaseUrl: string, plans = {}) {
  const [receiver, dns] = await Promise.all([startReceiver(), startDns()]);
  const WAKELANE_PLANS_FILE = join(temporaryFolder(), "plans.json");
  writeFileSync(WAKELANE_PLANS_FILE, JSON.stringify(plans));
  const env = {
    WAKELANE_DATABASE_URL: databaseUrl,
    WAKELANE_MASTER_KEY: randomBytes(32).toString("base64"),
    WAKELANE_PORT: "0",
    WAKELANE_SMTP_PORT: "off",
    WAKELANE_ALLOW_TARGETS: "127.0.0.1",
    WAKELANE_DNS_SERVERS: dns.address,
    WAKELANE_LOG_LEVEL: "silent",
    WAKELANE_PLANS_FILE,
  };
  const nodes = await times(3, async () => {
    const clock = new ManualClock(START);
    const server = await startServer(readSettings(env), { clock });
    const operator = new Operator(server.services);
    return {
      ...server,
      clock,
      operator,
      first: await operator.createFirstAccount(),
      as: (key: string) => createClient({ retries: 0, url: server.url, key }),
    };
  });
  onTestFinished(async () => {
    receiver.server.closeAllConnections();
    await Promise.all(nodes.map((node) => node.stop()));
  });
  const node = (index: number) => nodes[index % nodes.length] as (typeof nodes)[number];
  const { owner_key } = await node(0).operator.newOwnerKey("main");
  const settle = () => Promise.all(nodes.map((each) => each.idle()));
  return {
    env,
    nodes,
    node,
    receiver,
    dns,
    owner: (index: number) => node(index).as(owner_key),
    async pass(ms: number) {
      await settle();
      for (const { clock } of nodes) clock.advance(ms);
      await settle();
    },
  };
}
