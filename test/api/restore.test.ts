import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";

import { findInitdb } from "../support/programs.js";
import { startSendingWorld } from "../support/relay.js";
import { inStore, newStore } from "../support/store.js";
import { DAY, onPostgres, test, type World } from "../support/world.js";

/** Resolves to the settings of a new store that has been restored from a backup of the world's. */
async function backUp({ env, operator }: World): Promise<Record<string, string>> {
  const { WAKELANE_DATA = "", WAKELANE_DATABASE_URL = "" } = await newStore();
  if (onPostgres) {
    const program = (name: string) => join(dirname(realpathSync(findInitdb() as string)), name);
    const input = execFileSync(program("pg_dump"), ["-Fc", env.WAKELANE_DATABASE_URL as string]);
    execFileSync(program("pg_restore"), ["-d", WAKELANE_DATABASE_URL], { input });
    return { WAKELANE_DATABASE_URL };
  }
  await operator.backUp(join(WAKELANE_DATA, "wakelane.db"));
  expect(readdirSync(WAKELANE_DATA)).toEqual(["wakelane.db"]);
  copyFileSync(join(env.WAKELANE_DATA as string, "master.key"), join(WAKELANE_DATA, "master.key"));
  return { WAKELANE_DATA };
}

const notices = async ({ owner }: World) => (await owner.listHandoffs()).data.map(({ summary }) => summary);

test("after a restore, what was queued waits for the owner, who drops some and lets the rest go", async () => {
  const { world, owner, relay, write } = await startSendingWorld();
  const idle = await world.addAccount("idle");
  relay.refuse = () => "451 Later";
  const [went, calledBack] = [await write({ subject: "Went" }), await write({ subject: "Called back" })];
  await write({ subject: "Still wanted" });
  const restored = await backUp(world);
  const subjects = () => relay.mails.map(({ header }) => header("Subject")).sort();

  await world.restart();
  await owner.deleteDelivery({ id: calledBack.id });
  relay.refuse = () => undefined;
  await world.pass(2000);
  expect([(await owner.getAccount()).sending_paused, await notices(world)], "the original").toEqual([false, []]);

  await world.restart(restored);
  await world.pass(DAY);
  expect([subjects(), await notices(world)]).toEqual([[], [expect.stringContaining("restored from a backup")]]);
  expect((await idle.getAccount()).sending_paused).toBe(false);

  for (const { id } of [went, calledBack]) await owner.deleteDelivery({ id });
  await owner.updateAccount({ sending_paused: false });
  await world.settle();
  expect([subjects(), await notices(world)]).toEqual([["Still wanted"], []]);
  await world.server.stop();
});

test("a send that awaited approval says that it may have been decided, and other mail goes on", async () => {
  const { world, owner, relay, write } = await startSendingWorld();
  const id = (await write({ to: "new@other.test" })).approval_id as string;
  const restored = await backUp(world);
  await owner.approve({ id });
  await world.settle();

  await world.restart(restored);
  expect((await owner.getApproval({ id })).approval_reasons[0]).toContain("restored backup");
  expect(await notices(world)).toContainEqual(expect.stringContaining("restored from a backup"));
  expect((await write()).status).toBe("sent");
  await owner.reject({ id });
  await world.settle();
  expect([relay.mails.length, await notices(world)]).toEqual([2, []]);
  await world.server.stop();
});

test("several queued mails are called back together when their ids are named, and by no looser condition", async () => {
  const { world, owner, relay, write } = await startSendingWorld();
  relay.refuse = () => "451 Later";
  const ids = [(await write()).id, (await write()).id];

  expect(await owner.deleteDeliveries({ before: "2030-01-01" })).toEqual({ deleted: 0 });
  expect(await owner.deleteDeliveries({ ids })).toEqual({ deleted: 2 });

  relay.refuse = () => undefined;
  await world.pass(DAY);
  expect(relay.mails).toEqual([]);
});

test.runIf(onPostgres)("a pg_dump from version 0.1.0 is known as restored, and an upgrade is not", async () => {
  const { world, owner, relay, write } = await startSendingWorld();
  relay.refuse = () => "451 Later";
  await write();
  const forget = () => inStore(world.env, "DELETE FROM server_values WHERE name = 'postgres_identity'");

  await forget();
  await world.restart();
  expect((await owner.getAccount()).sending_paused).toBe(false);

  await forget();
  await world.restart(await backUp(world));
  expect((await owner.getAccount()).sending_paused).toBe(true);
});

test("a later mail from a backup asks the owner at its time, as it may have been called off since", async () => {
  const { world, owner, agent, relay, write } = await startSendingWorld();
  const { id } = await write({ deliver_at: "1d" });
  const restored = await backUp(world);
  await agent.callOff({ id });
  await world.pass(1000);

  await world.restart(restored);
  await write({ subject: "Written since", deliver_at: "1d" });
  await world.pass(DAY);

  expect(relay.mails.map(({ header }) => header("Subject"))).toEqual(["Written since"]);
  expect((await owner.listApprovals()).data).toMatchObject([
    { delivery_id: id, approval_reasons: [expect.stringContaining("restored backup")] },
  ]);
  await world.server.stop();
});
