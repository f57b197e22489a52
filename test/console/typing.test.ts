import type { Page } from "playwright-core";
import { expect } from "vitest";
import { openConsole, test } from "../support/browser.js";
import { startSendingWorld } from "../support/relay.js";
import { startWorld } from "../support/world.js";

const field = (page: Page, label: string) => page.getByLabel(label, { exact: true });
const hasValue = (page: Page, label: string, value: string) =>
  expect.poll(() => field(page, label).inputValue(), { timeout: 20_000 }).toBe(value);

test("an answer is kept whatever its lane is called, and no secret is, even while it is shown", async () => {
  const { world, owner } = await startSendingWorld();
  await (await world.lane("secretary")).sendHandoff({ to: "owner", summary: "Which day?" });
  const hook = await owner.createHook({ name: "ci", lane: "agent", kind: "token" });
  const page = await openConsole(world);
  await field(page, "Your answer to secretary").fill("Friday");
  await page.reload();
  await hasValue(page, "Your answer to secretary", "Friday");

  const secretsAt = {
    "/account?lane=agent": ["Secret", "Auth header", "New password", "Bot token"],
    "/webhooks": ["Secret"],
    [`/webhooks/${hook.id}`]: ["New secret"],
    "/mail/subscriptions": ["Secret (optional)"],
  };
  for (const [path, labels] of Object.entries(secretsAt)) {
    await page.goto(world.server.url + path);
    for (const label of labels) await field(page, label).waitFor();
    for (const eye of await page.locator(".mantine-PasswordInput-visibilityToggle").all()) await eye.click();
    expect(await page.locator("[type=password]").count()).toBe(0);
    for (const label of labels) await field(page, label).fill("hush-hush");
  }
  const stored = await page.evaluate<string>("JSON.stringify([sessionStorage, localStorage])");
  expect(stored).toContain("Friday");
  expect(stored).not.toContain("hush");
});

test("what is typed while a send is under way stays, and only what was sent is cleared", async () => {
  const world = await startWorld();
  await world.lane("coder");
  const page = await openConsole(world);
  async function typeDuring(submit: string, path: string, label: string, text: string) {
    await page.route(`**/v1/${path}`, async (route) => {
      if (route.request().method() !== "GET") await field(page, label).fill(text);
      await route.fallback();
    });
    await page.getByRole("button", { name: submit }).click();
  }

  await page.goto(`${world.server.url}/lanes`);
  await field(page, "To").selectOption("coder");
  await field(page, "Summary").fill("The first");
  await field(page, "Details").fill("Of the first");
  await typeDuring("Send handoff", "handoffs", "Summary", "The second");
  await page.getByText("Sent to coder.").waitFor();
  await hasValue(page, "Details", "");
  await hasValue(page, "Summary", "The second");

  await page.goto(`${world.server.url}/account?lane=coder`);
  await field(page, "Wake URL").fill(world.receiver.url);
  await typeDuring("Save wake target", "lanes/coder/wake", "Auth header", "X-Api-Key: one");
  await page.getByText("The wake target is saved.").waitFor();
  await hasValue(page, "Auth header", "X-Api-Key: one");
});
