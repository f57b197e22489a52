import type { Page } from "playwright-core";
import { expect } from "vitest";
import { button, openConsole, test } from "../support/browser.js";
import { startWorld, times } from "../support/world.js";
import { checkLooks } from "./check-looks.js";

const stored = (page: Page) => page.evaluate<string>("JSON.stringify([sessionStorage, localStorage])");
const hasValue = (page: Page, label: string, value: string) =>
  expect.poll(() => page.getByLabel(label, { exact: true }).inputValue(), { timeout: 20_000 }).toBe(value);

/** The server gets the next such request, and the page never hears of it. */
const loseAnswer = (page: Page, path: string) =>
  page.route(`**/v1/${path}`, (route) => route.fetch().then(() => route.abort()), { times: 1 });

test("a send whose answer was lost is made once, also with a file or after a reload, and no lane is chosen unasked", async () => {
  const world = await startWorld();
  const coder = await world.lane("coder");
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/lanes`);
  async function send(summary: string, meanwhile?: () => Promise<unknown>) {
    await page.getByRole("option", { name: "coder" }).waitFor({ state: "attached" });
    await hasValue(page, "To", "");
    await page.getByLabel("To", { exact: true }).selectOption("coder");
    await page.getByLabel("Summary").fill(summary);
    await loseAnswer(page, "handoffs");
    await button(page, "Send handoff").click();
    await page.getByText("No answer from the server.").waitFor();
    await meanwhile?.();
    await hasValue(page, "To", "coder");
    await button(page, "Send handoff").click();
    await page.getByText("Sent to coder.").waitFor();
  }

  await page.locator("[type=file]").setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("a") });
  await send("With a file");
  await send("Twice on purpose", () => page.reload());
  await send("Twice on purpose");
  expect((await coder.listHandoffs()).data.map(({ summary }) => summary).sort()).toEqual([
    "Twice on purpose",
    "Twice on purpose",
    "With a file",
  ]);
});

test("what is typed or shown once outlasts Back, a second lane and the end of a sign-in, but not signing out", async () => {
  const world = await startWorld();
  const page = await openConsole(world);
  const goTo = (name: string) => page.getByRole("navigation", { name: "Main" }).getByRole("link", { name }).click();
  await goTo("Lanes");
  await page.getByLabel("Details").fill("Two\nlines");
  await goTo("Account");
  await page.getByLabel("New password").fill("correct horse battery");
  await page.goBack();
  await hasValue(page, "Details", "Two\nlines");

  for (const name of ["first", "second"]) {
    await page.getByLabel("New lane").fill(name);
    await button(page, "Create lane").click();
    await page.getByText(`the key for ${name}'s agent`).waitFor();
  }
  const keys = async () => (await page.getByText(/^wlk_/).allInnerTexts()).sort();
  await page.getByText("Shown earlier").waitFor();
  const shown = await keys();
  expect(shown).toHaveLength(2);
  await checkLooks(page, "tray");

  await page.context().clearCookies();
  await page.getByLabel("Owner key").fill(world.owner.key);
  expect(await keys()).toEqual([]);
  await page.keyboard.press("Enter");
  await hasValue(page, "Details", "Two\nlines");
  expect(await keys()).toEqual(shown);
  await button(page, "I have it").first().click();
  await expect.poll(keys).toHaveLength(1);

  expect(await stored(page)).toContain("lines");
  expect(await stored(page)).not.toMatch(/horse|wl[a-z]_/);
  await button(page, "Sign out").click();
  await page.waitForURL("**/sign-in");
  expect(await stored(page)).not.toContain("lines");
});

test("an edit form follows what is saved, overwrites nothing unseen, names its fields, and takes back its Saved", async () => {
  const world = await startWorld();
  await world.lane("coder", { quiet_seconds: 60 });
  const at = (path: string) => new URL(path, world.receiver.url).href;
  const saved = () => world.owner.getWakeTarget({ lane: "coder" });
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/account?lane=coder`);
  const url = page.getByLabel("Wake URL");
  const save = () => button(page, "Save wake target").click();
  const isSaved = page.getByText("The wake target is saved.");

  await page.getByLabel("Quiet period").fill("999999");
  await page.locator("[name=quiet_seconds]").evaluate((field) => field.removeAttribute("max"));
  await save();
  await page.getByRole("alert").getByText("Quiet period must").waitFor();
  await button(page, "Discard changes").click();
  await hasValue(page, "Quiet period", "60");

  await url.fill(at("/mine"));
  await world.owner.setWakeTarget({ lane: "coder", url: at("/theirs"), quiet_seconds: 7 });
  await save();
  await page.getByText(`Wake URL was changed elsewhere, and is now “${at("/theirs")}”.`).waitFor();
  await hasValue(page, "Quiet period", "7");
  expect([await url.inputValue(), (await saved()).url]).toEqual([at("/mine"), at("/theirs")]);

  await save();
  await isSaved.waitFor();
  expect(await saved()).toMatchObject({ url: at("/mine"), quiet_seconds: 7 });
  await url.fill(at("/unsaved"));
  await isSaved.waitFor({ state: "detached", timeout: 15_000 });
});

test("a closed handoff can be brought back, an emptied page leads to the first, and a late answer is told so", async () => {
  const world = await startWorld();
  const coder = await world.lane("coder");
  await times(6, (nth) => coder.sendHandoff({ to: "owner", summary: `Question ${nth}` }));
  const page = await openConsole(world);
  await button(page, "Next page").click();
  await expect.poll(() => page.getByRole("article").count(), { timeout: 20_000 }).toBe(1);
  await button(page, "Close").click();
  await page.getByRole("heading", { name: "Handoffs to you (5)" }).waitFor();
  await page.waitForURL(({ search }) => search === "");
  expect(await page.locator("section:focus h2").innerText()).toBe("Handoffs to you (5)");
  await button(page, "Undo").click();
  await page.getByRole("heading", { name: "Handoffs to you (6)" }).waitFor();

  await page.route("**/close", async (route) => {
    await world.owner.closeHandoff({ id: /note_\w+/.exec(route.request().url())?.[0] as string, result: "No" });
    await route.fallback();
  });
  await page.getByLabel("Your answer to coder").first().fill("Yes");
  await button(page, "Answer and close").first().click();
  await page.getByRole("heading", { name: "Handoffs to you (5)" }).waitFor();
  await page.locator(".tray").getByRole("alert").waitFor();
});
