import { expect } from "vitest";
import { openConsole, openPage, test } from "../support/browser.js";
import { startSendingWorld } from "../support/relay.js";
import { DAY, startWorld } from "../support/world.js";

test("a list's bad entry is named in words, and not by its path in the request", async () => {
  const { world } = await startSendingWorld();
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/mail/addresses`);
  const list = page.getByRole("group", { name: "Allow list" });
  async function refusalOf(entry: string, words: RegExp) {
    await list.getByLabel("Add to Allow list").fill(`ann@shop.test, ${entry}`);
    await list.getByRole("button", { name: "Add", exact: true }).click();
    await list.getByRole("alert").getByText(words).waitFor();
    return list.getByRole("alert").innerText();
  }

  expect(await refusalOf("nobody", /^"nobody" cannot go on/)).not.toContain("allow.1");
  expect(await refusalOf("a".repeat(321), /^Add: entry 2 must /)).not.toContain("allow.1");
});

test("an expired link says how to get another, without a placeholder", async () => {
  const world = await startWorld();
  const { url } = await world.operator.signInLink("acme");
  await world.pass(DAY);
  const page = await openPage();
  await page.goto(url);
  const said = await page.getByRole("alert").innerText();
  expect(said).toContain("with your account's name");
  expect(said).not.toContain("SLUG");
});

test("neither a dead server nor a fault of the page shows as a TypeError", async () => {
  const world = await startWorld();
  await world.lane("a", { quiet_seconds: 0 });
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/account`);
  const sendTest = () => page.getByRole("button", { name: "Send a test" }).click();
  const says = (words: string) =>
    expect.poll(() => page.getByRole("alert").allInnerTexts(), { timeout: 20_000 }).toEqual([words]);

  await page.route("**/test", (route) => route.abort());
  await sendTest();
  await says("No answer from the server. Check your connection, and try again.");
  await page.route("**/test", (route) => route.fulfill({ body: "null" }));
  await sendTest();
  await says("Something went wrong on this page. Reload it, and try again.");
});
