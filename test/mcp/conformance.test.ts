import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { temporaryFolder } from "../support/store.js";
import { startWorld } from "../support/world.js";

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));
const CHECKERS = {
  "2025-11-25": [path("../../node_modules/@modelcontextprotocol/conformance/dist/index.js"), "server"],
  "2026-07-28": [path("../../node_modules/conformance-2026/dist/index.js"), "server", "--spec-version", "2026-07-28"],
};

/** The checker cannot send a token, so this adds one and changes nothing else. */
async function withKeyAdded(target: string, key: string) {
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${key}` };
    const onward = request(target + incoming.url, { method: incoming.method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/mcp`;
}

async function check(version: keyof typeof CHECKERS, scenario: string, key?: string) {
  const world = await startWorld();
  const url = await withKeyAdded(world.server.url, key ?? (await world.lane("agent")).key);
  const args = ["--import", path("without-glob-sync.mjs"), ...CHECKERS[version], "--url", url, "--scenario", scenario];
  return (await promisify(execFile)(process.execPath, args, { cwd: temporaryFolder() })).stdout;
}

test.for([
  ["2025-11-25", "server-initialize"],
  ["2025-11-25", "ping"],
  ["2025-11-25", "tools-list"],
  ["2025-11-25", "prompts-list"],
  ["2025-11-25", "dns-rebinding-protection"],
  ["2026-07-28", "tools-list"],
  ["2026-07-28", "prompts-list"],
  ["2026-07-28", "dns-rebinding-protection"],
  ["2026-07-28", "http-header-validation"],
  ["2026-07-28", "server-sse-multiple-streams"],
] as const)("on %s, the official conformance scenario %s passes", async ([version, scenario]) => {
  expect(await check(version, scenario)).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed/);
});

test("the checker fails a server that turns it away", async () => {
  await expect(check("2025-11-25", "tools-list", "wrong")).rejects.toMatchObject({
    code: 1,
    stdout: expect.stringContaining("1 failed"),
  });
});
