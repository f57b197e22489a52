import { expect } from "vitest";
import { openConsole, seriousViolations, test } from "../support/browser.js";
import { wakelane } from "../support/cli.js";
import { startTelegram, TOKEN } from "../support/telegram.js";
import { startWorld } from "../support/world.js";

test("the owner pairs a bot in the console, removes it, and pairs again on the command line", async () => {
  const world = await startWorld();
  const telegram = await startTelegram(() => world.clock.now());
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/account`);
  const section = page.getByRole("region", { name: "Telegram" });
  await section.getByText(/pass through Telegram/).waitFor();
  await section.getByLabel("Bot token").fill(TOKEN);
  await section.getByLabel("Bot API server").fill(telegram.url);
  await section.getByRole("button", { name: "Get a pairing code" }).dblclick();

  const start = await section.getByText(/^\/start \w+$/).innerText();
  expect(await seriousViolations(page)).toEqual([]);
  telegram.say(start);
  await section.getByText(/^Ann/).waitFor();
  expect(await page.content()).not.toContain(TOKEN);
  await section.getByRole("button", { name: "Remove bot" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Remove bot" }).click();
  await section.getByLabel("Bot token").waitFor();

  const env = { WAKELANE_URL: world.server.url, WAKELANE_KEY: world.owner.key };
  const { stdout } = await wakelane(
    ["telegram", "pair", "--token-stdin", "--api-url", telegram.url],
    env,
    `${TOKEN}\r\n`,
  );
  expect(stdout).toContain("pass through Telegram");
  expect(stdout).toContain(`/start ${(await world.owner.getTelegram()).pairing_code}`);
});
