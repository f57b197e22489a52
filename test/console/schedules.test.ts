import { expect } from "vitest";
import { openConsole, seriousViolations, test } from "../support/browser.js";
import { START, startWorld } from "../support/world.js";

test("the owner previews, adds, edits, tries, pauses and deletes a schedule", async () => {
  const world = await startWorld();
  await world.lane("agent");
  const writer = await world.lane("writer");
  const page = await openConsole(world, { timezoneId: "Europe/Berlin" });
  await page.clock.setFixedTime(START);
  await page.goto(`${world.server.url}/schedules`);
  const form = page.getByRole("region", { name: "New schedule" });
  await form.getByLabel("To", { exact: true }).selectOption("writer");
  await form.getByLabel("Summary").fill("Write the digest");
  await form.getByLabel("Cron line").fill("0 0 30 2 *");
  await form.getByText("The cron line never occurs").waitFor();
  await form.getByLabel("Cron line").fill("30 8 * * Monday");
  await form
    .getByText("in Europe/Berlin. It would run on Monday 19 October 2026 at 08:30, and then on Monday 26")
    .waitFor();
  await form.getByRole("button", { name: "Add schedule" }).click();

  const card = page.getByRole("region", { name: "Write the digest" });
  const press = (name: string) => card.getByRole("button", { name, exact: true }).click();
  await card.getByText("Monday 19 October 2026 at 08:30").waitFor();
  await press("Edit");
  await card.getByLabel("Cron line").fill("@daily");
  expect(await seriousViolations(page)).toEqual([]);
  await press("Save");
  await card.getByText("Saturday 17 October 2026 at 00:00", { exact: true }).waitFor();
  await press("Run now");
  await card.getByRole("link", { name: "Open its thread" }).waitFor();
  expect((await writer.listHandoffs()).data).toMatchObject([{ summary: "Write the digest" }]);

  await press("Pause");
  await card.getByRole("button", { name: "Resume" }).waitFor();
  expect((await world.owner.listSchedules()).data).toMatchObject([{ paused: true, timezone: "Europe/Berlin" }]);
  await press("Delete");
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await page.getByText("No schedules yet.").waitFor();
});
