import { expect } from "vitest";
import { verifyStandardWebhook } from "../../src/client/index.js";
import { openConsole, test } from "../support/browser.js";
import { DAY, START, startWorld } from "../support/world.js";
import { checkLooks } from "./check-looks.js";

test("the target form keeps its secrets, drops a header only as it says, and neither tests nor saves what is not shown", async () => {
  const world = await startWorld();
  const { owner, receiver } = world;
  await world.lane("a");
  const page = await openConsole(world);
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const target = () => owner.getWakeTarget({ lane: "a" });
  async function save() {
    const answered = page.waitForResponse((response) => response.request().method() === "PUT");
    await button("Save wake target").click();
    await answered;
    await page.getByText("The wake target is saved.").waitFor();
  }
  await page.goto(`${world.server.url}/account`);
  await page.getByLabel("Wake URL").fill(receiver.url);
  await page.getByLabel("Auth header").fill("X-Api-Key: one");
  await save();
  await save();
  const secret = await page.getByText(/^wksec_/).innerText();
  await page.getByText(/^whsec_/).waitFor();
  await button("Send a test").click();
  await page.getByText("The test was delivered").waitFor();
  const { headers, raw } = await receiver.call(1);
  expect([verifyStandardWebhook(secret, headers, raw, { now: START }), headers["x-api-key"]]).toEqual([true, "one"]);

  await page.getByLabel("Wake URL").fill("http://127.0.0.1:1/elsewhere");
  await page.getByText("Saving drops the header X-Api-Key").waitFor();
  await page.getByText("The test was delivered").waitFor({ state: "detached" });
  expect(await button("Send a test").isDisabled()).toBe(true);
  await checkLooks(page, "target");
  await button("Discard changes").click();
  await page.getByLabel("Stop sending X-Api-Key").check();
  await save();
  expect(await target()).toMatchObject({ auth_header: null, url: receiver.url });

  await page.getByLabel("Quiet period").fill("7");
  const { url } = await owner.setWakeTarget({ lane: "a", url: new URL("/newer", receiver.url).href });
  await save();
  expect(await target()).toMatchObject({ url, quiet_seconds: 7 });
  await page.getByLabel("Wake URL").fill(new URL("/mine", receiver.url).href);
  const newest = await owner.setWakeTarget({ lane: "a", url: new URL("/newest", receiver.url).href });
  await button("Save wake target").click();
  await page.getByText("Nothing was saved.").waitFor();
  expect((await target()).url).toBe(newest.url);
});

test("a failing lane stays on Home without its alert, and the banner, Retry and a password's word end with their truth", async () => {
  const world = await startWorld({ plan: "team" });
  const { owner, receiver } = world;
  await world.lane("a", { quiet_seconds: 0 });
  receiver.status = 503;
  await owner.sendHandoff({ to: "a", summary: "Work" });
  for (let waits = 0; waits < 3; waits++) await world.pass(DAY);
  const page = await openConsole(world);
  const alert = page.getByRole("article");
  expect(await alert.getByRole("link", { name: "Open the page about it" }).getAttribute("href")).toMatch(/\ba$/);
  expect(await alert.innerText()).not.toContain("`wakelane ");
  await checkLooks(page, "failing-home");
  await alert.getByRole("button", { name: "Close", exact: true }).click();
  await alert.waitFor({ state: "detached" });
  await page.getByRole("table", { name: "Lanes that need you" }).getByText("failing", { exact: true }).waitFor();
  expect(await page.getByText("Nothing is waiting").count()).toBe(0);

  await page.goto(`${world.server.url}/account`);
  const banner = page.getByText("have been failing since");
  await banner.waitFor();
  await page.getByRole("switch", { name: "Overage" }).waitFor();
  await page.getByRole("button", { name: "Retry" }).waitFor();
  receiver.status = 200;
  await owner.setWakeTarget({ lane: "a", url: receiver.url });
  await banner.waitFor({ state: "detached" });
  await page.getByRole("button", { name: "Retry" }).waitFor({ state: "detached" });

  await page.getByLabel("New password").fill("a long password");
  await page.getByRole("button", { name: "Set password" }).click();
  await page.getByText("The password is set.").waitFor();
  await page.getByRole("button", { name: "Remove password" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Remove password" }).click();
  await page.getByText("For signing in without a link.").waitFor();
  expect(await page.getByText("The password is set.").count()).toBe(0);

  await world.operator.setPlan("acme", "free");
  await page.getByRole("switch", { name: "Overage" }).waitFor({ state: "detached" });
  await page.route("**/v1/usage", async (route) =>
    route.fulfill({ json: { ...(await owner.getUsage()), overage_wakes: 4, overage_usd: 0.004 } }),
  );
  await page.reload();
  await page.getByText("4 wakes, $0.004").waitFor();
});

test("the first-run guide follows the lane that was made last, survives Back, and tells a test and a held wake from work", async () => {
  const world = await startWorld();
  const page = await openConsole(world);
  const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
  for (const name of ["typo", "helper"]) {
    await page.getByLabel("New lane").fill(name);
    await press("Create lane");
    await page.getByText(`Say where ${name} is woken`).waitFor();
  }
  await page.getByLabel("Wake URL").fill(world.receiver.url);
  await press("Save wake target");
  await press("Send a test");
  await page.getByText("The test was delivered").waitFor();
  await page.getByRole("link", { name: "Account" }).click();
  await page.goBack();

  world.receiver.status = 503;
  await press("Send a handoff");
  await page.getByRole("region", { name: "Your first wake" }).getByText("The receiver answered 503").waitFor();
  world.receiver.status = 200;
  await press("Send a handoff");
  await page.getByText("The quiet period holds its wake").waitFor();
  await checkLooks(page, "first-wake");
  await world.pass(DAY);
  await page.getByText("helper was woken").waitFor();
  expect(await world.wakes("typo")).toEqual([]);
});

test("a wake secret is offered until it is replaced elsewhere, by a rotation or a save", async () => {
  const world = await startWorld();
  const { owner, receiver } = world;
  await world.lane("a");
  const page = await openConsole(world);
  const shown = (count: number) =>
    expect.poll(() => page.getByText(/^(wksec|whsec)_/).count(), { timeout: 20_000 }).toBe(count);
  await page.goto(`${world.server.url}/account`);
  await page.getByLabel("Wake URL").fill(receiver.url);
  await page.getByRole("button", { name: "Save wake target" }).click();
  await shown(2);
  await owner.rotateWakeSecret({ lane: "a" });
  await shown(0);

  await page.getByRole("button", { name: "Rotate secret" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Rotate secret" }).click();
  await shown(2);
  await owner.setWakeTarget({ lane: "a", url: receiver.url, secret: "a secret from elsewhere" });
  await shown(0);
});
