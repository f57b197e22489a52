import { type Logger, pino } from "pino";
import { type Clock, systemClock } from "../base/clock.js";
import type { Settings } from "../config/settings.js";
import type { Services } from "../core/context.js";
import { RateLimiter } from "../core/rate-limiter.js";
import { MailReader } from "../mime/mail-reader.js";
import { Dns } from "../net/dns.js";
import { Sender } from "../net/sender.js";
import { TargetGuard } from "../net/target-guard.js";
import { openStore } from "../store/open.js";
import { reactions } from "./wiring.js";

export interface Surroundings {
  clock?: Clock;
  log?: Logger;
}

export interface OpenServices {
  services: Services;
  close(): Promise<void>;
}

export async function openServices(
  settings: Settings,
  { exclusive, clock = systemClock, log = createLog(settings) }: Surroundings & { exclusive: boolean },
): Promise<OpenServices> {
  const { store, vault, close } = await openStore(settings, { exclusive });
  const dns = new Dns(settings.dnsServers);
  const mailReader = new MailReader((name, type) => dns.records(name, type), clock);
  const guard = new TargetGuard(settings.allowedTargets, dns);
  const sender = new Sender(guard, clock, (error) => log.error({ err: error }, "the thread for outgoing calls failed"));
  return {
    services: {
      settings,
      clock,
      log,
      store,
      vault,
      dns,
      guard,
      sender,
      mailReader,
      rates: new RateLimiter(clock),
      reactions,
    },
    async close() {
      sender.close();
      await mailReader.close();
      await close();
    },
  };
}

function createLog({ logLevel }: Settings): Logger {
  const standardError = pino.destination({ fd: 2, sync: true });
  // A log that cannot be written, as on a full disk, must not end the server.
  standardError.on("error", () => {});
  return pino({ level: logLevel, base: undefined, timestamp: pino.stdTimeFunctions.isoTime }, standardError);
}
