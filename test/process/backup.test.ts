import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { wakelaneJson } from "../support/cli.js";
import { everything } from "../support/lists.js";
import { inStore, onPostgres, temporaryFolder, test } from "../support/store.js";
import { refusal, times } from "../support/world.js";
import { complaint, shown } from "./commands.js";
import { PATIENTLY, serveAccount, startWithLane } from "./running.js";

test.skipIf(onPostgres)(
  "a backup taken under load restores whole: all that was accepted before it is there, and gets woken",
  async () => {
    const { account, owner, server, receiver } = await startWithLane("unlimited");
    receiver.respond = () => {};
    const accepted: string[] = [];
    let isLoaded = true;
    const load = times(8, async () => {
      while (isLoaded) accepted.push((await owner.sendHandoff({ to: "assistant", summary: "Searchable" })).id);
    });
    await expect.poll(() => accepted.length, PATIENTLY).toBeGreaterThan(50);

    const restored = { ...account.env, WAKELANE_DATA: temporaryFolder() };
    const before = [...accepted];
    await wakelaneJson(["backup", join(restored.WAKELANE_DATA, "wakelane.db")], account.env);
    isLoaded = false;
    await load;
    expect(accepted.length, "writes went on meanwhile").toBeGreaterThan(before.length);
    await server.kill("SIGKILL");

    copyFileSync(join(account.env.WAKELANE_DATA as string, "master.key"), join(restored.WAKELANE_DATA, "master.key"));
    expect(await inStore(restored, "PRAGMA integrity_check")).toEqual([{ integrity_check: "ok" }]);
    receiver.respond = ({ response }) => void response.end();
    receiver.calls.length = 0;
    const { owner: again } = await serveAccount({
      ...account,
      env: { ...restored, WAKELANE_WAKE_RETRY_SECONDS: "0.1" },
    });
    await again.setWakeTarget({ lane: "assistant", url: `${receiver.url}/restored` });

    const kept = (await everything((cursor) => again.listNotes({ q: "searchable", limit: 200, cursor }))).map(
      ({ id }) => id,
    );
    expect(kept).toEqual(expect.arrayContaining(before));
    const woken = () =>
      new Set(
        receiver.calls.flatMap(({ body }) => body.handoffs.map(({ handoff_id }: { handoff_id: string }) => handoff_id)),
      );
    await expect.poll(woken, PATIENTLY).toEqual(new Set(kept));
  },
);

test("the owner exports to a new file, and the operator deletes the account only when told to", async () => {
  const { account, owner, asOwner } = await startWithLane();
  const file = join(temporaryFolder(), "acme.jsonl");

  await shown(["export", file], asOwner);
  expect(readFileSync(file, "utf8")).toMatch(/^\{"type":"account".*"name":"assistant".*"type":"end"/s);
  expect(await complaint(["export", file], asOwner)).toContain("already exists");

  expect(await complaint(["account", "delete", "acme"], account.env)).toContain("--yes");
  await owner.whoami();
  await shown(["account", "delete", " ACME", "--yes"], account.env);
  expect(await refusal(owner.whoami())).toMatchObject({ status: 401 });
});
