import { lookup, Resolver } from "node:dns/promises";
import { codeOf } from "../base/errors.js";

const NO_SUCH_RECORD = new Set(["ENOTFOUND", "ENODATA"]);

export function isNoSuchRecord(error: unknown): boolean {
  return NO_SUCH_RECORD.has(codeOf(error));
}

/** Name lookups, through the operator's servers if there are any. */
export class Dns {
  readonly resolver = new Resolver({ timeout: 1500, tries: 2 });

  constructor(private readonly servers: string[] | undefined) {
    if (servers) this.resolver.setServers(servers);
  }

  /** At least one address. */
  async addressesOf(hostname: string): Promise<string[]> {
    // The system's own lookup also knows the hosts file.
    if (!this.servers) return (await lookup(hostname, { all: true })).map(({ address }) => address);

    const answers = await Promise.allSettled([this.resolver.resolve4(hostname), this.resolver.resolve6(hostname)]);
    const addresses = answers.flatMap((answer) => (answer.status === "fulfilled" ? answer.value : []));
    if (addresses.length > 0) return addresses;
    const errors = answers.flatMap((answer) => (answer.status === "rejected" ? [answer.reason] : []));
    throw errors.find((error) => !isNoSuchRecord(error)) ?? errors[0];
  }
}
