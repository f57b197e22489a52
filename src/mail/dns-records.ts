import { allAccounts } from "../accounts/accounts.js";
import { mailDomainOf } from "../addresses/address-rows.js";
import { codeOf } from "../base/errors.js";
import type { Context } from "../core/context.js";
import { isNoSuchRecord } from "../net/dns.js";

export interface RecordCheck {
  name: string;
  type: string;
  /** What to publish. */
  value: string;
  status: "ok" | "missing" | "wrong" | "dns_failed" | "local_only";
  /** What DNS has now. */
  found: string[];
}

interface Wanted extends Pick<RecordCheck, "name" | "type" | "value"> {
  look(): Promise<string[]>;
  fits?(found: string[]): boolean | Promise<boolean>;
}

/** The DNS records that this server's mail needs, each checked against what is published. */
export async function checkDnsRecords(context: Context): Promise<RecordCheck[]> {
  const { dns, settings } = context.services;
  const host = settings.mailDomain;
  const domains = (await allAccounts(context)).map((account) => mailDomainOf(context, account));

  const mx = (name: string): Wanted => ({
    name,
    type: "MX",
    value: `10 ${host}.`,
    look: async () =>
      (await dns.mailHostsOf(name.replace("*", "wakelane-doctor"))).map(
        ({ priority, exchange }) => `${priority} ${exchange}.`,
      ),
    // Any host will do that exists: it may be a forwarder's, or this server under another name.
    fits: (found) =>
      Promise.any(found.map((record) => dns.addressesOf(record.replace(/^\d+ |\.$/g, "")))).then(Boolean, () => false),
  });
  const wanted: Wanted[] = [
    { name: host, type: "A", value: "this server's public address", look: () => dns.addressesOf(host) },
    // A wildcard stops at any name that has records of its own, so each account's domain is checked too.
    ...[`*.${host}`, ...domains].map(mx),
  ];
  return Promise.all(wanted.map(check));
}

async function check({ look, fits, ...record }: Wanted): Promise<RecordCheck> {
  if (record.name.endsWith(".localhost")) return { ...record, status: "local_only", found: [] };
  try {
    const found = await look();
    return {
      ...record,
      status: found.length === 0 ? "missing" : ((await fits?.(found)) ?? true) ? "ok" : "wrong",
      found,
    };
  } catch (error) {
    return isNoSuchRecord(error)
      ? { ...record, status: "missing", found: [] }
      : { ...record, status: "dns_failed", found: [codeOf(error)] };
  }
}
