import { describe, expect } from "vitest";
import { startReceiver } from "../support/receiver.js";
import { inStore, onPostgres, test } from "../support/store.js";
import { PATIENTLY, serveAccount, storeWithAccount } from "./running.js";

/** No file may grow past 2 MiB (4,096 blocks of 512 bytes), so writes fail as they do on a full disk. */
const ON_A_SMALL_DISK = ["sh", "-c", 'ulimit -f 4096; exec "$@"', "sh"];
const BODY = "x".repeat(32 * 1024);

describe.skipIf(onPostgres)("on SQLite", () => {
  test("a full disk fails the request, and leaves the server up and the store sound", async () => {
    const [account, receiver] = await Promise.all([storeWithAccount(), startReceiver()]);
    const { server, owner } = await serveAccount(account, { prefix: ON_A_SMALL_DISK });
    await owner.createLane({ name: "assistant" });
    await owner.setWakeTarget({ lane: "assistant", url: receiver.url, quiet_seconds: 0 });

    // Four at a time, so that the commit that fails is one that several requests share.
    const send = () => owner.sendHandoff({ to: "assistant", summary: "Fill the disk", body: BODY });
    const accepted: string[] = [];
    const refusals: unknown[] = [];
    while (refusals.length === 0 && accepted.length < 200) {
      for (const result of await Promise.allSettled([send(), send(), send(), send()])) {
        if (result.status === "fulfilled") accepted.push(result.value.id);
        else refusals.push(result.reason);
      }
    }
    expect(accepted.length).toBeGreaterThan(0);
    expect(refusals.length).toBeGreaterThan(0);
    for (const refusal of refusals) {
      expect(refusal).toMatchObject({
        status: 503,
        code: "store_unavailable",
        message: expect.stringContaining("disk"),
      });
    }
    expect((await owner.listHandoffs({ lane: "assistant", limit: 200 })).data).toHaveLength(accepted.length);
    expect((await server.kill("SIGTERM")).code).toBe(0);

    const withRoom = await serveAccount(account);
    expect(await inStore(account.env, "PRAGMA integrity_check")).toEqual([{ integrity_check: "ok" }]);
    const { data } = await withRoom.owner.listHandoffs({ lane: "assistant", limit: 200 });
    expect(data.map(({ id }) => id).sort()).toEqual(accepted.sort());
    for (const id of accepted) expect((await withRoom.owner.getHandoff({ id })).body).toBe(BODY);

    const woken = () => new Set(receiver.calls.map(({ body }) => body.handoff_id));
    await expect.poll(woken, PATIENTLY).toEqual(new Set(accepted));
    expect(await withRoom.owner.sendHandoff({ to: "assistant", summary: "Room again" })).toMatchObject({
      status: "open",
    });
  });
});
