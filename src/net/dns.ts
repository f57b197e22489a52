import { lookup, Resolver } from "node:dns/promises";
import { codeOf } from "../base/errors.js";

const NO_SUCH_RECORD = new Set(["ENOTFOUND", "ENODATA"]);

export function isNoSuchRecord(error: unknown): boolean {
  return NO_SUCH_RECORD.has(codeOf(error));
}

/** Name lookups, through the operator's servers if there are any. */
export class Dns {
  readonly resolver = new Resolver({ timeout: 1500, tries: 2 });
  readonly #systemLookups = new Map<string, Promise<string[]>>();

  constructor(private readonly servers: string[] | undefined) {
    if (servers) this.resolver.setServers(servers);
  }

  /** At least one address. */
  async addressesOf(hostname: string): Promise<string[]> {
    if (!this.servers) return this.#askSystem(hostname);

    const answers = await Promise.allSettled([this.resolver.resolve4(hostname), this.resolver.resolve6(hostname)]);
    const addresses = answers.flatMap((answer) => (answer.status === "fulfilled" ? answer.value : []));
    if (addresses.length > 0) return addresses;
    const errors = answers.flatMap((answer) => (answer.status === "rejected" ? [answer.reason] : []));
    throw errors.find((error) => !isNoSuchRecord(error)) ?? errors[0];
  }

  /** The system also knows the hosts file. It runs few lookups at once, so calls to one slow name share one. */
  #askSystem(hostname: string): Promise<string[]> {
    const addresses =
      this.#systemLookups.get(hostname) ??
      lookup(hostname, { all: true })
        .then((answers) => answers.map(({ address }) => address))
        .finally(() => this.#systemLookups.delete(hostname));
    this.#systemLookups.set(hostname, addresses);
    return addresses;
  }
}
