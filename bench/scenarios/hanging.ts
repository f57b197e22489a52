import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { createServer } from "node:net";
import { setTimeout as pause } from "node:timers/promises";
import { createClient } from "../../src/client/client.js";
import type { Client } from "../../src/client/index.js";
import { startWakelane } from "../contenders/wakelane.js";
import { onBothStores } from "../harness/on-both-stores.js";
import { startReceiver } from "../harness/receiver.js";
import { rounded } from "../harness/statistics.js";
import type { Scenario } from "./scenario.js";
import { atMost } from "./scenario.js";

const HANGING = 500;
const WAKES = 20;

export const hanging: Scenario = {
  name: "hanging",
  workload: `${HANGING} lanes' endpoints never answer; the slowest of ${WAKES} wakes of a healthy lane, 200 ms apart`,

  async run(options) {
    const table = await onBothStores(options, measure);
    const targets = Object.entries(table).flatMap(([store, row]) =>
      Object.entries(row).map(([what, ms]) => atMost(1000, ms, `on ${store}, ${what}`)),
    );
    return { table, targets };
  },
};

async function measure(storeSettings: Record<string, string>) {
  const silent = createServer((socket) => socket.on("error", () => {}).resume());
  await once(silent.listen({ port: 0, host: "127.0.0.1", backlog: 2048 }), "listening");
  const receiver = await startReceiver();
  const lanes = Array.from({ length: HANGING }, (_, index) => `hanging-${index}`);
  const target = { ...receiver.target, url: `http://127.0.0.1:${(silent.address() as AddressInfo).port}/` };
  const server = await startWakelane(
    { lanes, target, nodeFlags: [] },
    { ...storeSettings, WAKELANE_LOG_LEVEL: "error" },
  );
  const [same, other] = [server.ownerKey, await server.addAccount("other")].map((key) =>
    createClient({ retries: 0, url: server.url, key }),
  ) as [Client, Client];
  for (const owner of [same, other]) {
    await owner.createLane({ name: "healthy" });
    await owner.setWakeTarget({ lane: "healthy", ...receiver.target, quiet_seconds: 0 });
  }

  const hangAll = () => Promise.all(lanes.map((to) => same.sendHandoff({ to, summary: "Hang" })));
  async function slowestWake(owner: Client) {
    let slowest = 0;
    for (let count = 0; count < WAKES; count++) {
      const startedAt = performance.now();
      const [{ lastAt }] = await Promise.all([
        receiver.expect(1),
        owner.sendHandoff({ to: "healthy", summary: "Wake" }),
      ]);
      slowest = Math.max(slowest, lastAt - startedAt);
      await pause(200);
    }
    return rounded(slowest, 1);
  }

  try {
    await hangAll();
    const ofOther = await slowestWake(other);
    for (const lane of lanes) while ((await same.listWakes({ lane })).data.length === 0) await pause(100);
    await Promise.all([hangAll(), hangAll()]);
    return { "another account, ms": ofOther, "the same account, ms": await slowestWake(same) };
  } finally {
    await server.stop();
    receiver.close();
    silent.close();
  }
}
