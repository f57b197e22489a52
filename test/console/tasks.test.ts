import type { Page } from "playwright-core";
import { expect } from "vitest";
import { verifyWake } from "../../src/client/index.js";
import { hasLoaded, openConsole, openPage, test } from "../support/browser.js";
import { message } from "../support/mail.js";
import { startSendingWorld } from "../support/relay.js";
import { START, startWorld, times } from "../support/world.js";

test("the owner sets up a wake on the Account page, and watches it arrive, fail and be retried", async () => {
  const world = await startWorld();
  const planner = await world.lane("planner");
  await world.lane("assistant");
  const page = await openConsole(world, { permissions: ["clipboard-read", "clipboard-write"] });
  await page.getByRole("link", { name: "Account" }).click();
  await page.getByLabel("Lane", { exact: true }).selectOption("assistant");
  await page.getByLabel("Kind").selectOption({ label: "Generic webhook" });
  expect(await page.getByLabel("Quiet period").inputValue()).toBe("120");
  await page.getByLabel("Quiet period").fill("0");
  await page.getByLabel("Wake URL").fill("https://localhost.test/");
  await page.getByRole("button", { name: "Save wake target" }).click();
  await page.getByRole("alert").getByText("DNS has no address").waitFor();
  await page.getByLabel("Wake URL").fill(world.receiver.url);
  await page.getByLabel("Wake URL").press("Enter");
  await page.getByRole("button", { name: "Copy" }).first().click();
  const secret = (await page.evaluate("navigator.clipboard.readText()")) as string;

  await planner.sendHandoff({ to: "assistant", summary: "Draft the weekly summary" });
  const log = page.getByRole("table", { name: "Delivery log" });
  await log.getByText("delivered").waitFor();
  const { headers, raw } = await world.receiver.call(1);
  expect(verifyWake(secret, headers, raw, { now: START })).toBe(true);

  world.receiver.status = 502;
  await planner.sendHandoff({ to: "assistant", summary: "And the monthly one" });
  await log.getByText("The receiver answered 502 Bad Gateway.").waitFor();
  world.receiver.status = 200;
  await log.getByRole("button", { name: "Retry" }).click();
  await log.getByText("delivered").nth(1).waitFor();
  await page.reload();
  await log.waitFor();
  expect([await page.getByLabel("Wake URL").inputValue(), (await page.content()).includes(secret)]).toEqual([
    world.receiver.url,
    false,
  ]);
});

test("an empty account is led to its first wake", async () => {
  const world = await startWorld();
  const page = await openConsole(world);
  await page.getByLabel("New lane").fill("Assistant");
  await page.getByRole("button", { name: "Create lane" }).click();
  await page.getByLabel("Wake URL").fill(world.receiver.url);
  await page.getByRole("button", { name: "Save wake target" }).click();
  await page.getByRole("button", { name: "Send a handoff" }).click();
  await page.getByText("assistant was woken").waitFor();
  expect(await page.getByRole("button", { name: "Copy" }).count()).toBe(3);
});

test("held mail and a handoff are decided on the home page", async () => {
  const { world, agent, receive, read } = await startSendingWorld({ allow: [] });
  const { id } = await receive(message());
  await agent.sendHandoff({ to: "owner", summary: "May I?" });
  const page = await openConsole(world);
  await page.getByText("unknown to this address").waitFor();
  await page.getByRole("button", { name: "Release", exact: true }).click();
  await page.getByLabel("Your answer to agent").fill("Yes");
  await page.getByRole("button", { name: "Answer and close" }).click();
  await page.getByText("Nothing is waiting for you").waitFor();
  expect([(await read(id)).status, (await agent.listHandoffs()).data[0]?.summary]).toEqual(["delivered", "Yes"]);
});

test("an approval's own link leads through the sign-in to the mail, which is corrected and sent", async () => {
  const { world, owner, write, relay } = await startSendingWorld();
  const { approval_id } = await write({ to: "bob@other.test", text: "You owe 100." });
  const page = await openPage();
  await page.goto((await owner.getApproval({ id: approval_id as string })).url);
  await page.getByLabel("Owner key").fill(owner.key);
  await page.keyboard.press("Enter");
  await page.getByText("You owe 100.").waitFor();
  await page.getByRole("button", { name: "Correct" }).click();
  await page.getByLabel("Text", { exact: true }).fill("You owe 10.");
  await page.getByRole("button", { name: "Approve and send" }).click();
  await page.getByText("approved", { exact: true }).waitFor();
  expect(await relay.mail(1)).toMatchObject({
    to: ["bob@other.test"],
    raw: expect.stringContaining("You owe 10.\r\n"),
  });
  await world.settle();
});

test("a mail's HTML runs nothing and loads nothing, and all other text stays text", async () => {
  const { world, receive, agent } = await startSendingWorld();
  const beacon = world.receiver.url;
  const markup = `<img src="${beacon}" onerror="document.title='ran'">`;
  const html = `<p>Visible</p>${markup}<script>document.body.append("ran")</script><link rel="preconnect" href="${beacon}"><style>p{background:url(${beacon})}</style><meta http-equiv="refresh" content="0;url=${beacon}">`;
  const { id } = await receive(message({ Subject: markup, "Content-Type": "text/html" }, html));
  await agent.sendHandoff({ to: "owner", summary: markup, body: markup });
  const page = await openConsole(world);
  await page.getByRole("link", { name: markup }).waitFor();

  await page.goto(`${world.server.url}/mail/${id}`);
  await page.getByText("HTML", { exact: true }).click();
  const frame = page.frameLocator("iframe[sandbox='']");
  await frame.getByText("Visible").waitFor();
  expect([await frame.locator("body").innerText(), await page.title(), world.receiver.connections]).toEqual([
    "Visible",
    "Mail · Wakelane",
    0,
  ]);
});

test("keys are made, paused and revoked; lists page by URL; and a lost server is an error that heals", async () => {
  const world = await startWorld();
  const lane = await world.lane("a");
  await times(30, (index) => lane.storeNote({ summary: `Note ${index}` }));
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/lanes/a`);
  await page.getByRole("button", { name: "Pause", exact: true }).click();
  await page.getByRole("button", { name: "Resume", exact: true }).waitFor();
  await page.getByRole("button", { name: "Revoke" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Revoke" }).click();
  await page.getByRole("button", { name: "Make key" }).click();
  expect(await world.clientFor(await page.getByText(/^wlk_/).innerText()).whoami()).toMatchObject({ lane: "a" });
  expect((await world.owner.listKeys({ lane: "a" })).data).toMatchObject([{ status: "revoked" }, { status: "active" }]);

  await page.goto(`${world.server.url}/notes`);
  await page.getByRole("button", { name: "Next page" }).click();
  await page.route("**/v1/notes*", (route) => route.abort());
  await page.reload();
  await page.getByRole("alert").getByText("No answer from the server").waitFor();
  await page.unrouteAll();
  await page
    .getByRole("link", { name: /^Note \d/ })
    .first()
    .waitFor();
  expect(await page.getByRole("link", { name: /^Note \d/ }).count()).toBe(5);
});

test("a request that arrives does not take the place of the one being read, and an HTML form is shown with its links", async () => {
  const { world, write } = await startSendingWorld();
  await write({ to: "first@other.test", text: "Harmless", html: '<a href="https://pay.test/now">Wire 5000</a>' });
  const page = await openConsole(world);
  await page.frameLocator("iframe").getByText("Wire 5000").waitFor();
  await page.getByText("https://pay.test/now", { exact: true }).waitFor();
  await write({ to: "second@other.test" });
  await page.getByRole("link", { name: /second@other/ }).waitFor();
  expect(await page.getByRole("article").first().innerText()).toContain("first@other.test");
});

test("the owner deletes a thread, once they have confirmed it", async () => {
  const world = await startWorld();
  const { thread_id } = await world.owner.storeNote({ summary: "Pasted by mistake" });
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/threads/${thread_id}`);
  await page.getByRole("button", { name: "Delete thread" }).click();
  await page.getByRole("dialog").getByText("deleted for good").waitFor();
  expect((await world.owner.listNotes()).data).toHaveLength(1);
  await page.getByRole("dialog").getByRole("button", { name: "Delete thread" }).click();
  await page.getByText("No notes yet.").waitFor();
  expect((await world.owner.listNotes()).data).toEqual([]);
});

test("the guide leaves a device that only looked on, and an account that has had work does not get it", async () => {
  const world = await startWorld();
  const guideOn = (page: Page) => page.getByRole("region", { name: "Your first wake" });
  const onlooker = await openConsole(world);
  await guideOn(onlooker).waitFor();
  const puller = await world.lane("puller");
  await puller.closeHandoff({ id: (await world.owner.sendHandoff({ to: "puller", summary: "Work" })).id });
  await guideOn(onlooker).waitFor({ state: "detached" });

  const newcomer = await openConsole(world);
  await newcomer.getByRole("link", { name: "puller" }).waitFor();
  await hasLoaded(newcomer);
  expect(await guideOn(newcomer).count()).toBe(0);
});

test("the guide stays for a lane that was made elsewhere, once its target is set there", async () => {
  const world = await startWorld();
  await world.lane("helper");
  const page = await openConsole(world);
  await page.getByLabel("Wake URL").fill(world.receiver.url);
  await page.getByRole("button", { name: "Save wake target" }).click();
  await page.getByRole("button", { name: "Send a handoff" }).click();
  await page.getByText("helper was woken").waitFor();
});

test("the chart names its days in UTC, wherever the browser is", async () => {
  const world = await startWorld();
  await world.lane("helper", {});
  await world.owner.sendHandoff({ to: "helper", summary: "Work" });
  await world.settle();
  // There, both the wake and the start of its UTC day are on the 15th.
  const page = await openConsole(world, { timezoneId: "Pacific/Honolulu" });
  const chart = page.getByRole("region", { name: "Wakes in the last 14 days" });
  await chart.getByText("Days are in UTC.").waitFor();
  const today = chart.getByRole("img").last();
  expect([await today.getAttribute("aria-label"), await today.textContent()]).toEqual([
    "16 Oct (UTC): 1 delivered, 0 failed or withheld",
    "16 Oct",
  ]);
});
