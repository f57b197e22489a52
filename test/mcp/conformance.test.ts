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
const CHECKER = path("../../node_modules/@modelcontextprotocol/conformance/dist/index.js");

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

async function check(scenario: string, key?: string) {
  const world = await startWorld();
  const url = await withKeyAdded(world.server.url, key ?? (await world.lane("agent")).key);
  const args = ["--import", path("without-glob-sync.mjs"), CHECKER, "server", "--url", url, "--scenario", scenario];
  return (await promisify(execFile)(process.execPath, args, { cwd: temporaryFolder() })).stdout;
}

test.for(["server-initialize", "ping", "tools-list", "prompts-list", "dns-rebinding-protection"])(
  "the official conformance scenario %s passes",
  async (scenario) => {
    expect(await check(scenario)).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed/);
  },
);

test("the checker fails a server that turns it away", async () => {
  await expect(check("tools-list", "wrong")).rejects.toMatchObject({
    code: 1,
    stdout: expect.stringContaining("1 failed"),
  });
});
