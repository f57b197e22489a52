import type { Locator, Page } from "playwright-core";
import { expect } from "vitest";
import { button, openConsole, test } from "../support/browser.js";
import { startSendingWorld } from "../support/relay.js";
import { startWorld } from "../support/world.js";
import { loseAnswer } from "./lose-answer.js";

const trayHolds = (page: Page, texts: string[]) =>
  expect
    .poll(async () => (await page.locator(".tray code").allTextContents()).sort(), { timeout: 20_000 })
    .toEqual(texts);

test("a draft reaches the tray though the page was reloaded or left, and stays until it is discarded", async () => {
  const { world, owner, agent, write } = await startSendingWorld({ outbound: "ask" });
  const { id } = await agent.sendHandoff({ to: "owner", summary: "Which title?" });
  const approval = (await write()).approval_id as string;
  const page = await openConsole(world);
  await page.getByLabel("Your answer to agent").fill("The first");
  await button(page, "Correct").click();
  await page.getByLabel("Text", { exact: true }).fill("Better words");

  await page.goto("about:blank");
  await owner.reject({ id: approval });
  await page.goto(`${world.server.url}/lanes`);
  await trayHolds(page, ["Better words"]);
  await owner.closeHandoff({ id });
  await trayHolds(page, ["Better words", "The first"]);
  await page.getByText("“Which title?” was dealt with elsewhere. What you had typed was not sent").waitFor();

  await button(page, "Discard text").first().click();
  await page.reload();
  await trayHolds(page, ["Better words"]);
});

test("changes to a schedule that is deleted elsewhere reach the tray", async () => {
  const world = await startWorld();
  await world.lane("coder");
  const { id } = await world.owner.createSchedule({ to: "coder", summary: "Tidy", cron: "0 3 * * *", timezone: "UTC" });
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/schedules`);
  const card = page.getByRole("region", { name: "Tidy" });
  await button(card, "Edit").click();
  await card.getByLabel("Summary").fill("Tidy the logs");
  await card.getByLabel("Details").fill("Keep a week");
  await button(card, "Pause").click();
  await button(card, "Resume").waitFor();
  await world.owner.deleteSchedule({ id });
  await trayHolds(page, ["Tidy the logs\n\nKeep a week"]);
  await page.getByText("“Tidy” was deleted elsewhere.").waitFor();
});

test("text whose press got no answer is not said to be unsent", async () => {
  const { world, agent, write, relay } = await startSendingWorld({ outbound: "ask" });
  await agent.sendHandoff({ to: "owner", summary: "Which title?" });
  await write();
  const page = await openConsole(world);
  await button(page, "Correct").click();
  await page.getByLabel("Text", { exact: true }).fill("Better words");
  await loseAnswer(page, "approvals/*/approve");
  await button(page, "Approve and send").click();
  expect((await relay.mail(1)).raw).toContain("Better words");
  await page.getByLabel("Your answer to agent").fill("The first");
  await loseAnswer(page, "handoffs/*/close");
  await button(page, "Answer and close").click();

  await trayHolds(page, ["Better words", "The first"]);
  expect(await page.getByText("may have been sent").count()).toBe(2);
  expect(await page.locator(".tray").innerText()).not.toMatch(/not sent|elsewhere/);
});

test("what is added to a text while it is being sent reaches the tray, and a text that went whole does not", async () => {
  const { world, agent, write, relay } = await startSendingWorld({ outbound: "ask" });
  const ask = (summary: string) => agent.sendHandoff({ to: "owner", summary });
  const [title] = [await ask("Which title?"), await ask("Which colour?"), await write()];
  const page = await openConsole(world);
  const question = (summary: string) => page.getByRole("article").filter({ hasText: summary });
  async function send(field: Locator, press: Locator, text: string, meanwhile = text) {
    await field.fill(text);
    await page.route(/\/(close|approve|reject)$/, (route) => field.fill(meanwhile).then(() => route.fallback()), {
      times: 1,
    });
    await press.click();
    await field.waitFor({ state: "detached" });
  }
  const answer = (summary: string, text: string, meanwhile?: string) =>
    send(
      question(summary).getByLabel("Your answer to agent"),
      button(question(summary), "Answer and close"),
      text,
      meanwhile,
    );

  await answer("Which colour?", "Blue");
  await button(page, "Correct").click();
  await page.getByLabel("Text", { exact: true }).fill("Never mind");
  await send(page.getByLabel("Comment for the agent"), button(page, "Reject"), "No");
  await write();
  await answer("Which title?", "The first", "The first, but shorter");
  await button(page, "Correct").click();
  await send(page.getByLabel("Text", { exact: true }), button(page, "Approve and send"), "Better", "Better words");

  await trayHolds(page, ["Better words", "The first, but shorter"]);
  expect(await page.getByText("What you typed after your press was not sent").count()).toBe(2);
  expect((await agent.getThread({ id: title.thread_id })).data.at(-1)).toMatchObject({ body: "The first" });
  expect((await relay.mail(1)).raw).not.toContain("Better words");
});
