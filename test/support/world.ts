import { pino } from "pino";
import { onTestFinished } from "vitest";
import { type Arguments, createClient } from "../../src/client/index.js";
import { readSettings } from "../../src/platform/config/settings.js";
import { Operator } from "../../src/server/operator.js";
import { startServer } from "../../src/server/server.js";
import { startDns } from "./dns.js";
import { ManualClock } from "./manual-clock.js";
import { startReceiver } from "./receiver.js";
import { newStore } from "./store.js";

export { DAY, HOUR, MINUTE, SECOND } from "../../src/platform/time.js";
export { onPostgres, test } from "./store.js";

export const START = Date.parse("2026-10-16T08:00:00Z");

export type World = Awaited<ReturnType<typeof startWorld>>;

/** A store that has the account `acme` already. It is filled before the server starts. */
interface UsedStore {
  ownerKey: string;
  fill(env: Record<string, string>, receiver: Awaited<ReturnType<typeof startReceiver>>): Promise<void>;
}

/** A real server on a new store, with a clock that stands still, a receiver, a DNS server and the account `acme`. */
export async function startWorld({
  plan = "standard",
  at = START,
  env: more = {} as Record<string, string>,
  used = undefined as UsedStore | undefined,
} = {}) {
  const clock = new ManualClock(at);
  const [store, receiver, dns] = await Promise.all([newStore(), startReceiver(), startDns()]);
  await used?.fill(store, receiver);
  const env: Record<string, string> = {
    ...store,
    WAKELANE_PORT: "0",
    WAKELANE_SMTP_PORT: "0",
    WAKELANE_ALLOW_TARGETS: "127.0.0.1/32",
    WAKELANE_DNS_SERVERS: dns.address,
    ...more,
  };
  const logLines: string[] = [];
  const log = pino({ level: "debug" }, { write: (line) => void logLines.push(line) });
  const boot = () => startServer(readSettings(env), { clock, log });

  let server = await boot();
  onTestFinished(async () => {
    // Ends the calls that a test left hanging.
    receiver.respond = ({ response }) => void response.destroy();
    receiver.server.closeAllConnections();
    await server.stop();
  });

  // The server's port changes with a restart, so the address is looked up at each call.
  const clientFor = (key: string) => ({
    ...createClient({
      url: "http://server",
      key,
      // One call is one request, so that a test sees each refusal.
      retries: 0,
      fetch: (url, init) => fetch(String(url).replace("http://server", server.url), init),
    }),
    key,
  });
  const addAccount = async (slug: string, plan?: string) =>
    clientFor((await new Operator(server.services).createAccount(slug, plan)).owner_key);
  const owner = used ? clientFor(used.ownerKey) : await addAccount("acme", plan);

  const world = {
    env,
    clock,
    receiver,
    dns,
    logLines,
    owner,
    clientFor,
    addAccount,
    get server() {
      return server;
    },
    get operator() {
      return new Operator(server.services);
    },

    /** Makes a lane. With `wake`, its target is the receiver. */
    async lane(name: string, wake?: Partial<Arguments<"setWakeTarget">>, { of = owner } = {}) {
      const { key, key_id } = await of.createLane({ name });
      const target = wake && (await of.setWakeTarget({ lane: name, url: receiver.url, ...wake }));
      return {
        ...clientFor(key),
        keyId: key_id,
        secret: target?.secret as string,
        standardSecret: target?.standard_secret as string,
      };
    },

    /** Waits until all that is due has been done. */
    settle: () => server.idle(),

    /** Settles, moves the clock, and settles again. */
    async pass(ms: number) {
      await server.idle();
      clock.advance(ms);
      await server.idle();
    },

    async restart(changes: Record<string, string> = {}) {
      await server.stop();
      Object.assign(env, changes);
      server = await boot();
    },

    /** A request without the client's help. A string or bytes are sent as they are. */
    async http(method: string, path: string, { key = owner.key, body = undefined as unknown, headers = {} } = {}) {
      const response = await fetch(server.url + path, {
        method,
        headers: { ...(key && { authorization: `Bearer ${key}` }), ...headers },
        body: typeof body === "object" && !(body instanceof Uint8Array) ? JSON.stringify(body) : (body as string),
      });
      const text = await response.text();
      const isJson = response.headers.get("content-type")?.includes("json");
      return { status: response.status, headers: response.headers, text, json: isJson ? JSON.parse(text) : undefined };
    },

    /** The delivery log, oldest first. */
    async wakes(lane?: string) {
      return (await owner.listWakes({ lane, limit: 200 })).data.reverse();
    },
  };
  return world;
}

/** The error that a call to the client must end in. */
export function refusal(call: Promise<unknown>) {
  return call.then(
    (answer) => Promise.reject(new Error(`Expected a refusal, got ${JSON.stringify(answer)}`)),
    ({ status, code, message, details }) => ({ status, code, message, ...details }),
  );
}

export function times<T>(count: number, make: (index: number) => Promise<T>) {
  return Promise.all(Array.from({ length: count }, (_, index) => make(index)));
}
