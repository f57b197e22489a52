import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type RequestListener } from "node:http";
import { request } from "node:https";
import type { AddressInfo } from "node:net";
import { buffer, text } from "node:stream/consumers";
import { test as anyTest, expect, onTestFinished } from "vitest";
import { makeCertificate, openssl } from "../support/certificate.js";
import { wakelaneJson } from "../support/cli.js";
import { nginx, runNginx } from "../support/nginx.js";
import { freePort } from "../support/programs.js";
import { startReceiver } from "../support/receiver.js";
import { temporaryFolder } from "../support/store.js";
import { startReader } from "./examples.js";
import { blocksOf } from "./markdown.js";

if (!nginx || !openssl) console.warn("nginx or openssl was not found, so docs/tls.md is not tried.");
const test = anyTest.skipIf(!nginx || !openssl);

const blocks = blocksOf("docs/tls.md");

/** The page's configuration, with only its addresses and the certificate's folder changed. */
async function startNginx(upstreamPort: number | string | undefined) {
  const folder = temporaryFolder();
  const certificate = makeCertificate(folder).cert;

  const port = await freePort();
  let site = blocks.find(({ language }) => language === "nginx")?.code ?? "";
  for (const [documented, local] of Object.entries({
    "127.0.0.1:8470": `127.0.0.1:${upstreamPort}`,
    "listen 443": `listen 127.0.0.1:${port}`,
    "/etc/ssl/wakelane": folder,
  })) {
    expect(site).toContain(documented);
    site = site.replaceAll(documented, local);
  }
  await runNginx(folder, site);

  const url = `https://127.0.0.1:${port}`;
  return {
    url,
    certificate,
    /** Resolves once the answer's headers have come. */
    async send(method: string, path: string, body?: Buffer) {
      const call = request(url + path, { method, ca: readFileSync(certificate), agent: false }).end(body);
      return (await once(call, "response"))[0] as IncomingMessage;
    },
  };
}

async function proxyTo(listener: RequestListener) {
  const upstream = createServer(listener);
  await once(upstream.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => upstream.close().closeAllConnections());
  return startNginx((upstream.address() as AddressInfo).port);
}

test("a handoff sent through nginx wakes its lane, with a link to the public address", async () => {
  const reader = await startReader({ WAKELANE_ALLOW_TARGETS: "127.0.0.1" });
  await reader.follow(blocks);
  const [proxy, receiver] = await Promise.all([startNginx(reader.env.WAKELANE_PORT), startReceiver()]);
  const { owner_key } = await wakelaneJson(["account", "new-owner-key", "main"], reader.env);
  const remote = { WAKELANE_URL: proxy.url, WAKELANE_KEY: owner_key, NODE_EXTRA_CA_CERTS: proxy.certificate };

  await wakelaneJson(["wake", "set", "owner", receiver.url], remote);
  const sent = await wakelaneJson(["send", "owner", "Over TLS"], remote);

  expect((await receiver.call(1)).body).toMatchObject({
    summary: "Over TLS",
    read_url: `https://wakelane.example.com/v1/handoffs/${sent.id}`,
  });
});

test("nginx passes on an event while its answer is still open", async () => {
  const proxy = await proxyTo((_request, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" }).write("data: first\n\n");
  });

  const response = await proxy.send("GET", "/");
  const [chunk] = await once(response, "data");
  response.destroy();

  expect(String(chunk)).toBe("data: first\n\n");
});

test("nginx passes on a 40 MiB upload", async () => {
  const proxy = await proxyTo(async (upload, response) => response.end(String((await buffer(upload)).length)));
  const bytes = 40 * 2 ** 20;

  const response = await proxy.send("POST", "/", Buffer.alloc(bytes));

  expect([response.statusCode, await text(response)]).toEqual([200, String(bytes)]);
});
