import { expect } from "vitest";
import { button, openConsole, test } from "../support/browser.js";
import { startWorld } from "../support/world.js";
import { loseAnswer } from "./lose-answer.js";

test("the same answer to a question that was reopened after a lost answer is a new one", async () => {
  const world = await startWorld();
  const coder = await world.lane("coder");
  const { id } = await coder.sendHandoff({ to: "owner", summary: "Ship it?" });
  const page = await openConsole(world);
  async function answer() {
    await page.getByLabel("Your answer to coder").fill("Yes");
    await button(page, "Answer and close").click();
  }
  await loseAnswer(page, "handoffs/*/close");
  await answer();
  await page.getByText("Nothing is waiting").waitFor();
  await world.owner.reopenHandoff({ id });
  await answer();
  await page.getByText("Your answer went to coder.").waitFor();
  expect((await coder.getHandoff({ id })).status).toBe("closed");
  expect((await coder.listHandoffs()).data).toMatchObject([{ summary: "Yes" }, { summary: "Yes" }]);
});

test("after a lost answer, Run now runs again only once that run is over", async () => {
  const world = await startWorld();
  const coder = await world.lane("coder");
  await world.owner.createSchedule({ to: "coder", summary: "Tidy up", cron: "0 3 * * *", timezone: "UTC" });
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/schedules`);
  const open = async () => (await coder.listHandoffs()).data;
  async function runUnanswered() {
    await loseAnswer(page, "schedules/*/run");
    await button(page, "Run now").click();
    await page.getByText("No answer from the server.").waitFor();
    await page.getByText(/, open\./).waitFor();
  }
  async function finish() {
    for (const { id } of await open()) await coder.closeHandoff({ id });
    await page.getByText(/, done\./).waitFor();
  }

  await runUnanswered();
  await finish();
  await button(page, "Run now").click();
  await page.getByText(/, open\./).waitFor();
  await finish();

  await runUnanswered();
  await button(page, "Run now").click();
  await page.locator("[aria-disabled=false]").getByText("Run now").waitFor();
  expect([await page.getByRole("alert").count(), (await open()).length]).toEqual([0, 1]);
});

test("a pin whose answer was lost is made once, and anew if it has been removed since", async () => {
  const world = await startWorld();
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/lanes`);
  const field = page.getByLabel("New pin for the whole team");
  const pins = async () => (await world.owner.listPins()).data;
  async function addTwice(text: string, meanwhile?: () => Promise<unknown>) {
    await field.fill(text);
    await loseAnswer(page, "pins");
    await button(page, "Add pin").click();
    await page.getByText("No answer from the server.").waitFor();
    await meanwhile?.();
    await button(page, "Add pin").click();
    await expect.poll(() => field.inputValue(), { timeout: 20_000 }).toBe("");
  }

  await addTwice("Be kind", async () => world.owner.deletePin({ id: (await pins())[0]?.id as string }));
  await addTwice("Be brief");
  expect((await pins()).map(({ text }) => text)).toEqual(["Be kind", "Be brief"]);
});
