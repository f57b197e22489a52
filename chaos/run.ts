import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { WAKELANE } from "../bench/contenders/wakelane.js";
import { startMailProvider } from "../bench/harness/mail-provider.js";
import { createClient } from "../src/client/client.js";
import type { Client } from "../src/client/index.js";
import type { DeliverySummary } from "../src/contract/deliveries.js";
import { LEASE_MS } from "../src/jobs/attempt.js";
import { serveDns } from "../test/support/dns-server.js";
import { everything } from "../test/support/lists.js";
import { startPostgres } from "../test/support/postgres.js";
import { findInitdb } from "../test/support/programs.js";
import { diceFor } from "./dice.js";
import { causeFaults } from "./faults.js";
import { HOOK_SECRET } from "./hook-call.js";
import type { Ledger } from "./ledger.js";
import { violations } from "./ledger.js";
import { Load, SENDER } from "./load.js";
import { Mailboxes, TIDIED } from "./mailboxes.js";
import type { Node } from "./nodes.js";
import { startNode } from "./nodes.js";
import { causeProviderFaults, stallPastPatience } from "./provider-faults.js";
import { startReceiver } from "./receiver.js";

const LANES = 8;
/** After the last fault: time for a mailbox's lease to end (30 s), its longest wait to retry (60 s), and its mail to come. */
const SETTLES_WITHIN_MS = 150_000;
/** It has a limit, so that every wake is counted under the allowance's lock, and never reaches it. */
const PLANS = { chaos: { wakes_per_month: 1e9, threads_per_day: null, rate_limits: false } };

export interface ChaosOptions {
  seed: number;
  rounds: number;
  store: "sqlite" | "postgres";
  tell(line: string): void;
}

export async function runChaos({ seed, rounds, store, tell }: ChaosOptions) {
  const cleanUps: (() => unknown)[] = [];
  try {
    const { nodes, postgres, dns, owner, ownerKey } = await startServers(store, cleanUps);
    const ledger: Ledger = {
      handoffs: [],
      later: [],
      snoozes: [],
      hookCalls: [],
      firstTickAt: 0,
      mails: [],
      oldMails: [],
      tidiedMails: [],
      sightings: [],
      claims: [],
      wakes: [],
      told: [],
      streams: {},
      heardAt: {},
      afterwards: undefined as never,
    };
    const receiver = await startReceiver(diceFor(seed, "receiver"), ledger, (wake) => load.act(wake));
    cleanUps.push(receiver.close);
    const keys = await makeLanes(owner, receiver.url);
    const load: Load = new Load(seed, nodes, keys, ledger);
    // Dovecot looks for mail by itself too, in case the machine has no file watches left.
    const provider = await startMailProvider(SENDER, "mailbox_idle_check_interval = 2s");
    cleanUps.push(provider.close);
    const mailboxes = new Mailboxes(provider, ledger);
    await mailboxes.connect(owner, receiver.url);

    const tidying = load.tidy(ownerKey);
    // So that even the first fault has deleted mail to bring back.
    mailboxes.deliver(TIDIED, 10);
    while (ledger.sightings.length === 0) await pause(50);
    const schedule = await owner.createSchedule({
      to: "lane-0",
      summary: "Routine",
      cron: "* * * * *",
      timezone: "UTC",
    });
    ledger.firstTickAt = Date.parse(`${schedule.next_at}`);
    const hookIds = (await owner.listHooks()).data.map(({ id }) => id);
    const readers = [tidying, ...load.start(ownerKey, hookIds)];
    const lastMail = new AbortController();
    cleanUps.push(() => lastMail.abort());
    const filling = load.fill(mailboxes, lastMail.signal);

    const [dice, providersDice] = [diceFor(seed, "faults"), diceFor(seed, "provider")];
    for (let round = 1; round <= rounds; round++) {
      await Promise.all([
        causeFaults(dice, { nodes, postgres, dns }, tell),
        causeProviderFaults(providersDice, mailboxes, tell),
      ]);
      if (round < rounds && providersDice.chance(0.5)) await stallPastPatience(mailboxes, tell);
    }
    await load.stopSending();
    receiver.calm();
    // A call that is wrongly repeated would come when its lease ends.
    await Promise.all([pause(LEASE_MS), stallPastPatience(mailboxes, tell)]);
    lastMail.abort();
    await filling;

    // Nobody helps the servers. We only look, until nothing is wrong or the time is up.
    let judged: Ledger;
    for (const until = Date.now() + SETTLES_WITHIN_MS; ; await pause(2000)) {
      ledger.afterwards = await lookAfterwards(owner, nodes[0] as Node, keys);
      judged = structuredClone(ledger);
      if (violations(judged).length === 0 || Date.now() > until) break;
    }
    load.stopReading();
    await Promise.all(readers);
    return { ledger: judged, crashes: nodes.flatMap(({ crashes }) => crashes) };
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}

async function startServers(store: ChaosOptions["store"], cleanUps: (() => unknown)[]) {
  const folder = mkdtempSync(join(tmpdir(), "wakelane-chaos-"));
  cleanUps.push(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "plans.json"), JSON.stringify(PLANS));
  const dns = await serveDns({ "friend.test": { TXT: ["v=spf1 ip4:127.0.0.1 -all"] } });
  cleanUps.push(dns.close);
  const initdb = store === "postgres" ? findInitdb() : undefined;
  if (store === "postgres" && !initdb)
    throw new Error("PostgreSQL is not installed. Install it, or add --store sqlite.");
  const postgres = initdb ? await startPostgres(initdb, { durable: true }) : undefined;
  cleanUps.push(() => postgres?.stop());

  const env = {
    ...(postgres && {
      WAKELANE_DATABASE_URL: `${postgres.url}/postgres`,
      WAKELANE_MASTER_KEY: randomBytes(32).toString("base64"),
    }),
    WAKELANE_DATA: folder,
    WAKELANE_PLANS_FILE: join(folder, "plans.json"),
    WAKELANE_ALLOW_TARGETS: "127.0.0.1",
    WAKELANE_DNS_SERVERS: dns.address,
    // One retry only, so that some batches are given up.
    WAKELANE_WAKE_RETRY_SECONDS: "0.5",
    WAKELANE_EVENT_RETRY_SECONDS: Array(20).fill(0.2).join(),
  };
  const nodes = await Promise.all(
    Array.from({ length: postgres ? 3 : 1 }, (_, index) => startNode(`node ${index + 1}`, env)),
  );
  cleanUps.push(() => Promise.all(nodes.map(({ kill }) => kill())));
  const { owner_key } = JSON.parse(
    execFileSync(process.execPath, [WAKELANE, "account", "create", "chaos", "--plan", "chaos", "--json"], {
      env,
      encoding: "utf8",
    }),
  );
  return { nodes, postgres, dns, ownerKey: owner_key, owner: createClient({ url: nodes[0]?.url, key: owner_key }) };
}

async function makeLanes(owner: Client, url: string) {
  const keys: Record<string, string> = {};
  for (let index = 0; index < LANES; index++) {
    const { name: lane, key } = await owner.createLane({ name: `lane-${index}` });
    keys[lane] = key;
    await owner.setWakeTarget({ lane, url, quiet_seconds: index % 2 });
    await owner.updateAddress({ id: (await owner.claimAddress({ lane, local: lane })).id, allow: [SENDER] });
    await owner.createSubscription({ address: lane, url });
    await owner.createHook({ name: lane, lane, kind: "github", secret: HOOK_SECRET });
  }
  return keys;
}

async function lookAfterwards(
  owner: Client,
  { url }: Node,
  keys: Record<string, string>,
): Promise<Ledger["afterwards"]> {
  const streams: Ledger["streams"] = {};
  for (const [lane, key] of Object.entries(keys)) {
    streams[lane] = await everything(async (cursor) => {
      const page = await createClient({ url, key }).readStream({ cursor, handoffs: true, limit: 200 });
      return page.data.length > 0 ? page : { data: [], next_cursor: null };
    });
  }
  const hookLogs = (await owner.listHooks()).data.map(({ id }) =>
    everything((cursor) => owner.listHookCalls({ id, cursor, limit: 200 })),
  );
  return {
    hookCalls: (await Promise.all(hookLogs)).flat(),
    handoffs: await everything((cursor) => owner.listNotes({ cursor, limit: 200 })),
    mails: (await everything((cursor) =>
      owner.listDeliveries({ cursor, limit: 200, status: "delivered" }),
    )) as DeliverySummary[],
    streams,
    log: await everything((cursor) => owner.listWakes({ cursor, limit: 200 })),
    usage: (await owner.getUsage()).wakes,
  };
}
