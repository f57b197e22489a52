import type { Page } from "playwright-core";
import { expect } from "vitest";
import { button, openConsole, test } from "../support/browser.js";
import { startWorld } from "../support/world.js";

/** Someone else acts between the next such press and its arrival. */
const overtake = (page: Page, action: string, act: () => Promise<unknown>) =>
  page.route(`**/v1/handoffs/*/${action}`, (route) => act().then(() => route.fallback()), { times: 1 });

test("a press on a handoff that has just been closed is refused, offers no Undo, and keeps its text", async () => {
  const world = await startWorld();
  const coder = await world.lane("coder");
  const page = await openConsole(world);
  const tray = page.locator(".tray");
  async function pressLate(summary: string, action: string, press: () => Promise<void>) {
    const { id, thread_id } = await world.owner.sendHandoff({ to: "coder", summary });
    await page.goto(`${world.server.url}/lanes/coder`);
    await overtake(page, action, () => coder.closeHandoff({ id, result: "Finished" }));
    await press();
    await tray.getByText("This handoff has been closed as done meanwhile, so nothing was changed.").waitFor();
    expect(await button(page, "Undo").count()).toBe(0);
    expect((await coder.getThread({ id: thread_id })).data.map((note) => note.summary)).toEqual([summary, "Finished"]);
  }

  await pressLate("First", "close", () => button(page, "Close").click());
  await pressLate("Second", "close", async () => {
    await button(page, "Close as failed").click();
    await page.getByLabel("What went wrong").fill("Too slow");
    await button(page.getByRole("dialog"), "Close as failed").click();
  });
  await tray.getByText(/was not sent:\s*Too slow/).waitFor();
});

test("no press acts on a handoff that has just been moved to another lane", async () => {
  const world = await startWorld();
  const { owner } = world;
  const [coder] = [await world.lane("coder"), await world.lane("senior")];
  const page = await openConsole(world);
  const dialog = page.getByRole("dialog");
  async function pressLate(action: string, press: () => Promise<void>) {
    const { id } = await coder.sendHandoff({ to: "owner", summary: "Ship it?" });
    await page.reload();
    await overtake(page, action, () => owner.reassignHandoff({ id, to: "senior" }));
    await press();
    await page.locator(".tray").getByText('has been moved to "senior" meanwhile').waitFor();
    expect(await owner.getHandoff({ id })).toMatchObject({ status: "open", to: "senior" });
  }

  await pressLate("close", () => button(page, "Close").click());
  await pressLate("cancel", async () => {
    await button(page, "Cancel").click();
    await button(dialog, "Cancel handoff").click();
  });
  await pressLate("reassign", async () => {
    await button(page, "Move").click();
    await dialog.getByLabel("New lane").selectOption("coder");
    await button(dialog, "Move to a lane").click();
  });
  await pressLate("snooze", async () => {
    await button(page, "Snooze").click();
    await dialog.getByLabel("Until").fill("2h");
    await button(dialog, "Snooze").click();
  });
  await pressLate("close", async () => {
    await page.getByLabel("Your answer to coder").fill("Not yet");
    await button(page, "Answer and close").click();
  });
  await page.getByText(/was not sent:\s*Not yet/).waitFor();
  expect((await owner.listLater()).data).toEqual([]);
});
