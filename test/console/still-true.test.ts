import { EventEmitter, once } from "node:events";
import type { Page } from "playwright-core";
import { expect } from "vitest";
import { button, openConsole, test } from "../support/browser.js";
import { DESK, FRIEND } from "../support/mail.js";
import { startSendingWorld } from "../support/relay.js";
import { startTelegram, TOKEN } from "../support/telegram.js";
import { DAY, MINUTE, startWorld, times } from "../support/world.js";
import { stopClock } from "./stopped-clock.js";

const goTo = (page: Page, name: string) =>
  page.getByRole("navigation", { name: "Main" }).getByRole("link", { name }).click();

test("only text that another device overtook goes to the tray, a thread takes an answer, and an ended sign-in says so", async () => {
  const { world, owner, agent, write } = await startSendingWorld({ outbound: "ask" });
  const { id, thread_id } = await agent.sendHandoff({ to: "owner", summary: "Which title?" });
  const page = await openConsole(world);
  const answer = page.getByLabel("Your answer to agent");
  await answer.fill("Left behind");
  await goTo(page, "Lanes");
  await page.goto(`${world.server.url}/threads/${thread_id}`);
  await answer.fill("Thought better of");
  await button(page, "Close").click();
  await button(page, "Reopen").click();
  await answer.fill("The first");
  await button(page, "Answer and close").click();
  await page.getByText("Your answer went to agent.").waitFor();
  expect((await owner.getHandoff({ id })).status).toBe("closed");

  const second = await agent.sendHandoff({ to: "owner", summary: "Which picture?" });
  const approval = (await write()).approval_id as string;
  await goTo(page, "Home");
  await page.getByRole("article").filter({ hasText: "Which picture?" }).getByRole("textbox").fill("The dog");
  await button(page, "Correct").click();
  await page.getByLabel("Text", { exact: true }).fill("Better words");
  await page.getByLabel("Comment for the agent").fill("Be brief");
  await owner.closeHandoff({ id: second.id });
  await owner.reject({ id: approval });
  const rescued = async () => (await page.locator(".tray code").allTextContents()).sort();
  await expect.poll(rescued, { timeout: 30_000 }).toEqual(["Better words\n\nBe brief", "The dog"]);

  await goTo(page, "Lanes");
  await page.getByLabel("New lane").fill("late");
  await page.route("**/v1/lanes", async (route) => {
    if (route.request().method() !== "POST") return route.fallback();
    await page.context().clearCookies();
    await route.fulfill({ status: 401, json: { error: { code: "unauthorized", message: "Sign in." } } });
  });
  await page.getByLabel("New lane").press("Enter");
  await page.getByText("Your sign-in has ended, so your last action was not carried out.").waitFor();
});

test("the guide keeps its secrets over Back and until they end, and speaks only of its own handoff", async () => {
  const world = await startWorld();
  const { owner } = world;
  const page = await openConsole(world);
  await page.getByLabel("New lane").fill("helper");
  await button(page, "Create lane").click();
  await page.getByLabel("Wake URL").fill(world.receiver.url);
  await button(page, "Save wake target").click();
  const secrets = async () => (await page.getByText(/^(wlk|wksec|whsec)_/).allInnerTexts()).sort();
  await expect.poll(secrets, { timeout: 30_000 }).toHaveLength(3);
  const shown = await secrets();
  await goTo(page, "Lanes");
  await page.getByRole("heading", { name: "All lanes" }).waitFor();
  await page.goBack();
  await expect.poll(secrets, { timeout: 30_000 }).toEqual(shown);

  await owner.sendHandoff({ to: "helper", summary: "Other work" });
  await world.settle();
  await button(page, "Send a handoff").click();
  await page.getByText("The quiet period holds its wake").waitFor();
  expect(await page.getByText("helper was woken, and").count()).toBe(0);
  await world.pass(DAY);
  await page.getByText("helper was woken, and").waitFor();

  for (const { id } of (await owner.listKeys({ lane: "helper" })).data) await owner.revokeKey({ id });
  await owner.deleteWakeTarget({ lane: "helper" });
  await expect.poll(secrets, { timeout: 30_000 }).toEqual([]);
});

test("subscribing again shows one secret, a list says what it moved, and a double click keeps the focus", async () => {
  const { world, owner } = await startSendingWorld();
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/mail/subscriptions`);
  for (const caption of ["This secret signs the calls", "its earlier secret also signs for 24 hours"]) {
    await page.getByLabel("Address").selectOption(DESK);
    await page.getByLabel("URL").fill(world.receiver.url);
    await button(page, "Subscribe").click();
    await page.getByText(caption).waitFor();
  }
  expect([await page.getByText(/^whsec_/).count(), (await owner.listSubscriptions()).data.length]).toEqual([1, 1]);

  await page.goto(`${world.server.url}/mail/addresses`);
  await page.getByLabel("Add to Block list").fill(`Ann Lee <${FRIEND}>`);
  await button(page.getByRole("group", { name: "Block list" }), "Add").click();
  await page.getByText(`Moved ${FRIEND} from “Allow list” to “Block list”.`).waitFor();
  await button(page, "Undo").click();
  await page.getByText("Undone.").waitFor();
  expect(await owner.getAddress({ id: DESK })).toMatchObject({ allow: [FRIEND], block: [] });

  await page.goto(`${world.server.url}/lanes/agent`);
  const { doubleClick } = await stopClock(page);
  await doubleClick(button(page, "Pause lane"), 200);
  expect(await page.locator("button:focus").allInnerTexts()).toEqual(["Resume lane"]);
});

test("an alert that the server rewords changes its words on Home", async () => {
  const world = await startWorld();
  const { owner } = world;
  const telegram = await startTelegram(() => world.clock.now());
  const { pairing_code } = await owner.setTelegram({ token: TOKEN, api_url: telegram.url });
  telegram.say(`/start ${pairing_code}`);
  await expect.poll(async () => (await owner.getTelegram()).paired, { timeout: 20_000 }).toBe(true);
  telegram.block(true);
  const page = await openConsole(world);
  await page.getByText("Your Telegram bot is blocked").waitFor();
  const [before] = (await owner.listHandoffs()).data;

  telegram.token = "another";
  telegram.push({});
  async function reworded() {
    await world.pass(MINUTE);
    return (await owner.listHandoffs()).data.find(({ id }) => id === before?.id)?.summary;
  }
  await expect.poll(reworded, { timeout: 20_000 }).not.toBe(before?.summary);
  await page
    .getByRole("article")
    .getByRole("link", { name: await reworded() })
    .waitFor();
  expect(await page.getByText("Your Telegram bot is blocked").count()).toBe(0);
});

test("what was decided while Home was away is not offered again while its lists are on the way", async () => {
  const { world, owner, agent } = await startSendingWorld();
  const ask = (summary: string) =>
    Promise.all([agent.requestApproval({ summary }), agent.sendHandoff({ to: "owner", summary })]);
  const [approval, question] = await ask("Delete the logs");
  const page = await openConsole(world);
  await button(page, "Approve").waitFor();
  await button(page, "Answer and close").waitFor();
  await goTo(page, "Lanes");
  await page.getByRole("heading", { name: "Lanes", level: 1 }).waitFor();
  await Promise.all([owner.reject({ id: approval.id }), owner.closeHandoff({ id: question.id })]);
  await ask("Keep the logs");

  const gate = new EventEmitter();
  const opened = once(gate, "open");
  await page.route(/\/(approvals|handoffs)\?/, (route) => opened.then(() => route.fallback()));
  await page.goBack();
  await page.getByRole("heading", { name: "Approvals (1)" }).waitFor();
  await page.getByRole("heading", { name: "Handoffs to you (1)" }).waitFor();

  expect(await page.getByRole("article").count()).toBe(0);
  gate.emit("open");
  await expect.poll(() => page.getByRole("link", { name: "Keep the logs" }).count(), { timeout: 20_000 }).toBe(2);
});

test("Back finds its place in a long inbox", async () => {
  const world = await startWorld();
  await world.lane("coder");
  await times(10, (nth) => world.owner.sendHandoff({ to: "coder", summary: `Work ${nth}` }));
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/lanes/coder`);
  const links = page.getByRole("link", { name: /^Work / });
  await expect.poll(() => links.count(), { timeout: 20_000 }).toBe(10);
  const isInView = () =>
    links.last().evaluate((link) => {
      const { top } = link.getBoundingClientRect();
      return top >= 0 && top < innerHeight;
    });
  expect(await isInView()).toBe(false);

  await links.last().click();
  await expect.poll(() => links.count(), { timeout: 20_000 }).toBeLessThan(10);
  await page.goBack();

  await expect.poll(isInView, { timeout: 20_000 }).toBe(true);
});
