import type { AddressInfo } from "node:net";
import { createHttpServer } from "../doors/http/server.js";
import { mailboxConnections } from "../doors/imap/watcher.js";
import { addMcpRoute } from "../doors/mcp/route.js";
import { addOAuthRoutes } from "../doors/oauth/routes.js";
import { type SmtpListener, startSmtp } from "../doors/smtp/server.js";
import { botConnections } from "../doors/telegram/door.js";
import { ALERT } from "../inbox/alerts.js";
import { Dispatcher } from "../jobs/dispatcher.js";
import { Keeper } from "../jobs/keeper.js";
import { hurry } from "../jobs/outbox.js";
import { MailGate } from "../operations/mail-gate.js";
import { localUrl, type Settings } from "../platform/config/settings.js";
import { codeOf, messageOf, SetupError } from "../platform/errors.js";
import { readContext, type Services, transact } from "../platform/runtime/context.js";
import { sql } from "../platform/store/sql.js";
import { SqliteStore } from "../platform/store/sqlite/sqlite-store.js";
import { restartWaits } from "../waking/clock-set-back.js";
import { catchUp } from "../waking/targets/allowance.js";
import { DiskUpkeep } from "./disk-upkeep.js";
import { Housekeeping } from "./housekeeping.js";
import { addMonitoring } from "./monitoring.js";
import { holdMailIfRestored } from "./restore.js";
import { openServices, type Surroundings } from "./services.js";
import { jobKinds } from "./wiring.js";

/** How long a stop waits for requests under way before it closes their connections. */
const STOP_GRACE_MS = 5000;

export interface Server {
  /** Where this machine reaches it. */
  url: string;
  /** Undefined if SMTP is off. */
  smtpPort: number | undefined;
  services: Services;
  /** Resolves when all the work that is due has been done. */
  idle(): Promise<void>;
  /** Finishes the requests and calls in flight, then lets go of everything. */
  stop(): Promise<void>;
}

export async function startServer(given: Settings, surroundings: Surroundings = {}): Promise<Server> {
  const settings = { ...given };
  const { services, close } = await openServices(settings, { ...surroundings, exclusive: true });
  const dispatcher = new Dispatcher(services, jobKinds, restartWaits);
  services.dispatcher = dispatcher;
  const housekeeping = new Housekeeping(services);
  const keepers = [mailboxConnections, botConnections].map((connections) => new Keeper(services, connections));
  const upkeep = services.store instanceof SqliteStore ? new DiskUpkeep(services, services.store) : undefined;
  const mailGate = new MailGate(services);
  const http = createHttpServer(services, mailGate);
  addMcpRoute(http, services);
  addOAuthRoutes(http, services);
  addMonitoring(http, services, dispatcher);
  let smtp: SmtpListener | undefined;

  async function stop(): Promise<void> {
    const impatience = setTimeout(() => http.server.closeAllConnections(), STOP_GRACE_MS);
    // Node closes idle connections only once, and a request under way leaves its own idle later.
    const sweep = setInterval(() => http.server.closeIdleConnections(), 20);
    await Promise.all([
      http.close(),
      smtp?.close(),
      ...keepers.map((keeper) => keeper.stop()),
      dispatcher.stop(),
      housekeeping.stop(),
      upkeep?.stop(),
    ]);
    clearTimeout(impatience);
    clearInterval(sweep);
    await close();
  }

  try {
    await checkPlansInUse(services);
    await holdMailIfRestored(services);
    await upkeep?.prepare();
    if (settings.smtp || settings.operatorToken) await services.mailReader.load();
    if (settings.smtp) {
      const { host, port } = settings.smtp;
      smtp = await startSmtp(services, mailGate, settings.smtp).catch((error: unknown) => {
        throw error instanceof SetupError ? error : cannotListen(error, host, port, "WAKELANE_SMTP");
      });
    }
    await http.listen({ host: settings.host, port: settings.port }).catch((error: unknown) => {
      throw cannotListen(error, settings.host, settings.port, "WAKELANE");
    });
    // Port 0 asks for any free port. Links need the one that we got.
    settings.port = (http.server.address() as AddressInfo).port;
    // The settings may have changed since the last start, and with them the allowances and the quotas.
    await transact(services, async (context) => {
      for (const kind of [catchUp.name, ALERT]) await hurry(context, { kind });
    });
    await dispatcher.start();
    for (const keeper of keepers) keeper.start();
    housekeeping.start();
    upkeep?.start();
  } catch (error) {
    await stop();
    throw error;
  }

  let stopped: Promise<void> | undefined;
  return {
    url: localUrl(settings),
    smtpPort: smtp?.port,
    services,
    stop() {
      stopped ??= stop();
      return stopped;
    },
    async idle() {
      await housekeeping.idle();
      await upkeep?.idle();
      for (const keeper of keepers) await keeper.idle();
      await dispatcher.idle();
    },
  };
}

async function checkPlansInUse(services: Services): Promise<void> {
  const inUse = await readContext(services).db.all<{ plan: string; slug: string }>(
    sql`SELECT plan, min(slug) AS slug FROM accounts GROUP BY plan`,
  );
  const stray = inUse.find(({ plan }) => !services.settings.plans.has(plan));
  if (stray) {
    throw new SetupError(
      `The account "${stray.slug}" is on the unknown plan "${stray.plan}". Add it to WAKELANE_PLANS_FILE, or run \`wakelane account set-plan\`.`,
    );
  }
}

function cannotListen(error: unknown, host: string, port: number, prefix: string): SetupError {
  if (codeOf(error) === "EADDRINUSE") {
    return new SetupError(
      `Port ${port} on ${host} is already in use. Stop what holds it, or set ${prefix}_PORT to another.`,
    );
  }
  return new SetupError(
    `Cannot listen on ${host}, port ${port} (${messageOf(error)}). Check ${prefix}_HOST and ${prefix}_PORT.`,
  );
}
