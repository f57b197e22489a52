import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { expect, onTestFinished } from "vitest";
import { HOUR } from "../../src/platform/time.js";
import { openConsole, openPage, seriousViolations, test } from "../support/browser.js";
import { DESK } from "../support/mail.js";
import { startMcpWorld } from "../support/mcp.js";
import { stopClock } from "./stopped-clock.js";

/** An app's memory, and the page that its owner's browser is sent back to. */
async function startApp(status = 200) {
  const site = createServer((_request, response) => response.writeHead(status).end("Back at the app"));
  await once(site.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => site.close().closeAllConnections());
  const redirectUrl = `http://127.0.0.1:${(site.address() as AddressInfo).port}/callback`;
  const kept: Record<string, never> = {};
  const keep = (name: string) => (value: unknown) => void Object.assign(kept, { [name]: value });
  const authProvider = {
    redirectUrl,
    clientMetadata: {
      client_name: "<b>Desk app</b>",
      redirect_uris: [redirectUrl],
      token_endpoint_auth_method: "none",
    },
    clientInformation: () => kept.client,
    saveClientInformation: keep("client"),
    tokens: () => kept.tokens,
    saveTokens: keep("tokens"),
    codeVerifier: () => String(kept.verifier),
    saveCodeVerifier: keep("verifier"),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: keep("discovery"),
    redirectToAuthorization: keep("authorization"),
  };
  return { redirectUrl, kept, authProvider };
}

test("the official client connects by OAuth, with the owner signing in and consenting, and the console manages its grant", async () => {
  const { world, owner, agent } = await startMcpWorld();
  await agent.claimAddress({ local: "sales" });
  const { redirectUrl, kept, authProvider } = await startApp();
  const transport = () => new StreamableHTTPClientTransport(new URL("/mcp", world.server.url), { authProvider });
  const first = transport();
  await expect(new Client({ name: "app", version: "1" }).connect(first)).rejects.toThrow(UnauthorizedError);

  const page = await openPage();
  await page.goto(String(kept.authorization));
  await page.getByLabel("Owner key").fill(owner.key);
  await page.getByRole("button", { name: "Sign in with the key" }).click();
  await page.getByRole("heading", { name: "“<b>Desk app</b>” asks to act" }).waitFor();
  await page.getByText(redirectUrl).waitFor();
  await page.getByText("depends on the host").waitFor();
  const allow = page.getByRole("button", { name: "Allow" });
  expect(await allow.isDisabled(), "before a lane is chosen").toBe(true);
  await page.getByLabel("Lane", { exact: true }).selectOption("agent");
  await page.getByLabel("Name of a new one").fill("fresh");
  await page.getByText("Make the lane first").waitFor();
  expect(await allow.isDisabled(), "beside a new name").toBe(true);
  await page.getByLabel("Lane", { exact: true }).selectOption("agent");
  await page.getByLabel(DESK).check();
  await allow.click({ trial: true });
  expect(await seriousViolations(page)).toEqual([]);
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/consent.png` });
  await allow.click();
  await page.getByText("Back at the app").waitFor();
  await first.finishAuth(new URL(page.url()).searchParams);

  const client = new Client({ name: "app", version: "1" }, { versionNegotiation: { mode: "auto" } });
  await client.connect(transport());
  onTestFinished(() => client.close());
  const reach = async () => (await client.callTool({ name: "list_addresses" })).structuredContent;
  // Past the access token's end, the client refreshes by itself.
  await world.pass(2 * HOUR);
  expect(await reach()).toMatchObject({ data: [{ address: DESK }] });

  await page.goto(`${world.server.url}/lanes/agent`);
  const row = page.getByRole("row", { name: "Desk app" });
  await row.getByRole("button", { name: "Change addresses" }).click();
  await row.getByLabel(DESK).uncheck();
  await row.getByRole("button", { name: "Save addresses" }).click();
  await row.getByText("No addresses").waitFor();
  expect(await reach()).toMatchObject({ data: [] });

  await row.getByRole("button", { name: "Revoke" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Revoke" }).click();
  await row.getByText("revoked").waitFor();
  await expect(reach()).rejects.toThrow();
});

test.for([
  ["Allow as agent", 1200, false, 500, "You allowed it"],
  ["Allow as agent", 360, true, 200, "You allowed it"],
  ["Deny", 1200, false, 500, "You denied it"],
  ["Deny", 360, true, 200, "You denied it"],
] as const)("a double click on “%s” at a width of %i decides once", async ([name, width, hasTouch, apartMs, says]) => {
  const { world } = await startMcpWorld();
  // A 204 leaves the browser on our page, as an app's own URL scheme does.
  const { kept, authProvider } = await startApp(204);
  const transport = new StreamableHTTPClientTransport(new URL("/mcp", world.server.url), { authProvider });
  await expect(new Client({ name: "app", version: "1" }).connect(transport)).rejects.toThrow(UnauthorizedError);
  const page = await openConsole(world, { viewport: { width, height: 800 }, hasTouch, isMobile: hasTouch });
  await page.goto(String(kept.authorization));
  const { doubleClick } = await stopClock(page, { hasTouch });
  await page.getByLabel("Lane", { exact: true }).selectOption("agent");

  const { presses, changes } = await doubleClick(page.getByRole("button", { name }), apartMs);
  expect([presses, changes.length]).toEqual([[name], 1]);
  expect(await page.getByRole("button", { name: /Allow|Deny/ }).count()).toBe(0);
  await page.getByText(says).waitFor();
});
