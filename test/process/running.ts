import { createClient } from "../../src/client/index.js";
import { serve, wakelaneJson } from "../support/cli.js";
import { startReceiver } from "../support/receiver.js";
import { newStore } from "../support/store.js";

/** A new store that holds the account `acme`, with no server on it yet. */
export async function storeWithAccount(plan = "standard") {
  const env = await newStore();
  const { owner_key } = await wakelaneJson(["account", "create", "acme", "--plan", plan], env);
  return { env, key: owner_key as string };
}

/** The built server on that store, with its owner's client and the settings for everyday commands. */
export async function serveAccount(
  { env, key }: Awaited<ReturnType<typeof storeWithAccount>>,
  options: Parameters<typeof serve>[1] = {},
) {
  const server = await serve(env, options);
  return {
    server,
    owner: createClient({ url: server.url, key }),
    asOwner: { WAKELANE_URL: server.url, WAKELANE_KEY: key },
  };
}

/** All of that, and the lane `assistant`, which a receiver is woken for with no quiet period. */
export async function startWithLane(plan?: string) {
  const [account, receiver] = await Promise.all([storeWithAccount(plan), startReceiver()]);
  const running = await serveAccount(account);
  await running.owner.createLane({ name: "assistant" });
  const { secret } = await running.owner.setWakeTarget({ lane: "assistant", url: receiver.url, quiet_seconds: 0 });
  return { ...running, account, receiver, secret: secret as string };
}

/** How long `expect.poll` may wait for another process. A bound for a busy machine, never an expectation. */
export const PATIENTLY = { timeout: 30_000 };
