import { dmarc } from "mailauth/lib/dmarc/index.js";
import { spf } from "mailauth/lib/spf/index.js";
import { domainOf, normalDomain } from "../base/email.js";
import type { AuthResult, Check, DmarcPolicy, Lookup } from "./authentication.js";
import type { Mailbox } from "./parsed-mail.js";

const MOST_AUTHORS_CHECKED = 10;

export interface Envelope {
  /** MAIL FROM. Empty for the null sender. */
  from: string;
  /** Without it there is no SPF. */
  clientIp?: string | undefined;
  helo?: string | undefined;
}

export async function checkSpf({ from, clientIp, helo }: Envelope, resolver: Lookup): Promise<Check> {
  // RFC 7208, 2.4: for the null sender, the HELO name stands in.
  const domain = normalDomain(from ? domainOf(from) : (helo ?? ""));
  if (!clientIp || !domain) return { result: "none", vouched: [], unsure: [] };
  const checked = await spf({
    sender: from || `postmaster@${domain}`,
    ip: clientIp,
    helo: helo ?? domain,
    mta: "wakelane",
    resolver,
  });
  const result = checked.status.result as AuthResult;
  return { result, vouched: result === "pass" ? [domain] : [], unsure: result === "temperror" ? [domain] : [] };
}

export function dmarcPolicies(authors: Mailbox[], resolver: Lookup): Promise<DmarcPolicy[]> {
  return Promise.all(
    authors.slice(0, MOST_AUTHORS_CHECKED + 1).map(async ({ address }, index): Promise<DmarcPolicy> => {
      const domain = normalDomain(domainOf(address)) ?? "";
      const lenient = { domain, record: "none", enforcing: false, strictSpf: false, strictDkim: false } as const;
      // A crowd of authors must not hide one whose policy the message fails.
      if (index === MOST_AUTHORS_CHECKED) return { ...lenient, domain: "", record: "found", enforcing: true };
      const found = domain && (await dmarc({ headerFrom: domain, resolver }));
      if (!found || found.status.result === "none") return lenient;
      if (found.status.result === "temperror") return { ...lenient, record: "temperror" };
      return {
        domain,
        record: "found",
        enforcing: /^\s*(quarantine|reject)\s*$/i.test(found.policy),
        strictSpf: found.alignment.spf.strict,
        strictDkim: found.alignment.dkim.strict,
      };
    }),
  );
}
