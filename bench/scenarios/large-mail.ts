import { randomBytes } from "node:crypto";
import { setTimeout as pause } from "node:timers/promises";
import { createClient } from "../../src/client/index.js";
import { mailHead, SENDER, startMailRig } from "../harness/mail-rig.js";
import { startReceiver } from "../harness/receiver.js";
import { SmtpConnection } from "../harness/smtp-connection.js";
import { percentile, rounded } from "../harness/statistics.js";
import type { Scenario } from "./scenario.js";
import { atMost } from "./scenario.js";

const MAILS = 10;
/** Its base64 and line breaks come to just under 25 MiB. */
const ATTACHMENT_BYTES = 19_100_000;
const SLOWEST_WAKE_MS = 250;
const MOST_MEMORY_MB = 1000;

export const largeMail: Scenario = {
  name: "large-mail",
  workload: `${MAILS} mails of 25 MiB arrive at once, while handoffs go to another lane one by one; all rounds together`,

  async run(options) {
    const { server, receiver, addresses, close } = await startMailRig(MAILS, options);
    const wakes = await startReceiver();
    const owner = createClient({ retries: 0, url: server.url, key: server.ownerKey });
    await owner.setWakeTarget({ lane: "sender", ...wakes.target, quiet_seconds: 0 });
    const encoded = randomBytes(ATTACHMENT_BYTES)
      .toString("base64")
      .replace(/.{1,76}/g, "$&\r\n");
    const body = Buffer.from(`Content-Transfer-Encoding: base64\r\n\r\n${encoded}`);
    const times: number[] = [];

    async function round() {
      let arriving = true;
      const sends = addresses.map(async (to) => {
        const connection = await SmtpConnection.open(server.smtpPort);
        await connection.send(SENDER, to, mailHead(to, "application/pdf"), body);
        await connection.close();
      });
      const arrived = Promise.all([receiver.expect(MAILS), ...sends]).finally(() => {
        arriving = false;
      });
      while (arriving) {
        const startedAt = performance.now();
        const [{ lastAt }] = await Promise.all([
          wakes.expect(1),
          owner.sendHandoff({ to: "sender", summary: "Meanwhile" }),
        ]);
        times.push(lastAt - startedAt);
        await pause(10);
      }
      await arrived;
    }

    try {
      for (let count = 0; count < options.rounds; count++) await round();
      const [slowest, memory] = [Math.max(...times), server.peakMemoryMb()];
      const row = {
        wakes: times.length,
        "p50 ms": rounded(percentile(times, 0.5), 1),
        "slowest ms": rounded(slowest),
        "peak MB": rounded(memory),
      };
      return {
        table: { "Wakelane on SQLite": row },
        targets: [
          atMost(SLOWEST_WAKE_MS, slowest, "the slowest other wake, in ms,"),
          atMost(MOST_MEMORY_MB, memory, "peak memory, in MB,"),
        ],
      };
    } finally {
      wakes.close();
      await close();
    }
  },
};
