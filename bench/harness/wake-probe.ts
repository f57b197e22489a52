import { createClient } from "../../src/client/client.js";
import type { startWakelane } from "../contenders/wakelane.js";
import { startReceiver } from "./receiver.js";

/** A lane with a healthy receiver. `wake` lasts from sending it a handoff until its call arrives. */
export async function startWakeProbe({ url }: Awaited<ReturnType<typeof startWakelane>>, ownerKey: string) {
  const receiver = await startReceiver();
  const owner = createClient({ retries: 0, url, key: ownerKey });
  await owner.createLane({ name: "healthy" });
  await owner.setWakeTarget({ lane: "healthy", ...receiver.target, quiet_seconds: 0 });
  return {
    wake: () => Promise.all([receiver.expect(1), owner.sendHandoff({ to: "healthy", summary: "Wake" })]),
    close: receiver.close,
  };
}
