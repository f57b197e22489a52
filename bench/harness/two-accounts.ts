import { createClient } from "../../src/client/client.js";
import { startWakelane } from "../contenders/wakelane.js";

/** A server with an account that makes a load, and a neighbour in another account who hands off small work. */
export async function startTwoAccounts(storeSettings: Record<string, string>) {
  const server = await startWakelane({ lanes: [], target: { url: "", secret: "" }, nodeFlags: [] }, storeSettings);
  const clientFor = (key: string) => createClient({ retries: 0, url: server.url, key });
  const neighbour = clientFor(await server.addAccount("neighbour"));
  await neighbour.createLane({ name: "desk" });
  return {
    server,
    clientFor,
    busy: clientFor(server.ownerKey),
    neighbour,
    neighboursWrite: () => neighbour.sendHandoff({ to: "desk", summary: "Meanwhile" }),
  };
}

/** 256 KiB, drawn from 3,000 characters. Nearly every pair is new, which is the most work for the search index. */
export function chineseText(): string {
  return Array.from({ length: 87_381 }, () => String.fromCharCode(0x4e00 + Math.random() * 3000)).join("");
}
