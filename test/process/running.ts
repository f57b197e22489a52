import { createClient } from "../../src/client/index.js";
import { serve, wakelaneJson } from "../support/cli.js";
import { startDns } from "../support/dns.js";
import { answering, FRIEND } from "../support/mail.js";
import { startReceiver } from "../support/receiver.js";
import { newStore } from "../support/store.js";

/** A new store that holds the account `acme`, with no server on it yet. Its settings name a DNS server of our own. */
export async function storeWithAccount(plan = "standard") {
  const dns = await startDns({ "friend.test": { TXT: ["v=spf1 ip4:127.0.0.1 -all"] } });
  const env: Record<string, string> = { ...(await newStore()), WAKELANE_DNS_SERVERS: dns.address };
  const { owner_key } = await wakelaneJson(["account", "create", "acme", "--plan", plan], env);
  return { env, dns, key: owner_key as string };
}

/** The built server on that store, with its owner's client and the settings for everyday commands. */
export async function serveAccount(
  { env, key }: { env: Record<string, string>; key: string },
  options: Parameters<typeof serve>[1] = {},
) {
  const server = await serve(env, options);
  const [, smtpPort] = await server.printed(/SMTP: port (\d+)/);
  return {
    server,
    smtpPort: Number(smtpPort),
    owner: createClient({ url: server.url, key, retries: 0 }),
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

/** A server whose lane `agent` has the address DESK, which allows FRIEND, and a receiver that answers challenges. */
export async function startWithAddress(plan?: string) {
  const [account, receiver] = await Promise.all([storeWithAccount(plan), startReceiver()]);
  receiver.respond = answering(() => receiver.status);
  const running = await serveAccount(account);
  const { key } = await running.owner.createLane({ name: "agent" });
  const { id } = await running.owner.claimAddress({ local: "desk", lane: "agent" });
  await running.owner.updateAddress({ id, allow: [FRIEND] });
  return { ...running, account, receiver, asAgent: { ...running.asOwner, WAKELANE_KEY: key } };
}

/** How long `expect.poll` may wait for another process. A bound for a busy machine, never an expectation. */
export const PATIENTLY = { timeout: 30_000 };
