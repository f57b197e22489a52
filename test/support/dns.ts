import { onTestFinished } from "vitest";
import { serveDns } from "./dns-server.js";

/** For one test. */
export async function startDns(...zone: Parameters<typeof serveDns>) {
  const dns = await serveDns(...zone);
  onTestFinished(dns.close);
  return dns;
}
