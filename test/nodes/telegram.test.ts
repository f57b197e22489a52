import { expect, test, vi } from "vitest";
import { SECOND } from "../../src/platform/time.js";
import { inStore } from "../support/store.js";
import { type Shown, startTelegram, TOKEN } from "../support/telegram.js";
import { initdb, ownPostgres, startCluster } from "./cluster.js";

const postgres = ownPostgres();

test.skipIf(!initdb)("one node polls a bot, another takes over, and each thing arrives once", async () => {
  const { env, nodes, node, owner, pass } = await startCluster(await postgres.newDatabase());
  const telegram = await startTelegram(() => node(0).clock.now());
  const still = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000, interval: 20 });
  const buttons = (counts: number[]) =>
    still(async () => {
      await pass(SECOND);
      expect(telegram.messages.map(({ buttons }) => buttons.length)).toEqual(counts);
    });
  const { key } = await owner(0).createLane({ name: "agent" });
  const { pairing_code } = await owner(1).setTelegram({ token: TOKEN, api_url: telegram.url });
  telegram.say(`/start ${pairing_code}`);
  await still(() => expect(telegram.isCaughtUp()).toBe(true));
  expect(telegram.rivalPolls).toBe(0);

  await Promise.all(nodes.map((each, index) => each.as(key).requestApproval({ summary: `Number ${index}` })));
  await buttons([0, 2, 2, 2]);
  void telegram.press(telegram.messages[1] as Shown, "Approve");
  await buttons([0, 0, 2, 2]);

  const [lease] = await inStore(env, "SELECT node FROM leases");
  const holder = nodes.findIndex(({ services }) => services.store.nodeId === lease.node);
  await node(holder).stop();
  void telegram.press(telegram.messages[2] as Shown, "Reject");
  await buttons([0, 0, 0, 2]);

  const { data } = await owner(holder + 1).listApprovals();
  expect([data.map(({ status }) => status).sort(), telegram.breaches]).toEqual([
    ["approved", "pending", "rejected"],
    [],
  ]);
});
