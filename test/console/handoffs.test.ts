import { expect } from "vitest";
import { openConsole, test } from "../support/browser.js";
import { startWorld } from "../support/world.js";
import { checkLooks } from "./check-looks.js";

test("a question is closed, brought back in three ways and answered in lines, and a second answer does not look sent", async () => {
  const world = await startWorld();
  const { owner } = world;
  await world.lane("another");
  const writer = await world.lane("writer");
  const { id, thread_id } = await writer.sendHandoff({ to: "owner", summary: "Which title?" });
  const page = await openConsole(world);
  const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
  const status = async () => (await owner.getHandoff({ id })).status;
  const answer = page.getByLabel("Your answer to writer");
  await press("Close");
  await page.getByText("Nothing is waiting for you").waitFor();
  await press("Undo");
  await answer.waitFor();
  for (const path of ["/lanes/owner?closed=yes", `/threads/${thread_id}`]) {
    await owner.closeHandoff({ id });
    await page.goto(world.server.url + path);
    await press("Reopen");
    await page.getByText("Open again").waitFor();
    expect(await status()).toBe("open");
  }
  await page.getByText("writer can then read all of this thread.").waitFor();
  await page.getByLabel("Summary").fill("One moment");
  await press("Send handoff");
  await page.getByText("Sent to writer.").waitFor();

  await page.goto(world.server.url);
  await answer.fill("  \n ");
  await press("Answer and close");
  await page.getByText("Write an answer").waitFor();
  expect(await status()).toBe("open");
  await answer.fill("The first.\nKeep it short.");
  await checkLooks(page, "answer");
  await press("Answer and close");
  await page.getByText("Your answer went to writer.").waitFor();
  expect((await writer.getThread({ id: thread_id })).data.at(-1)?.body).toBe("The first.\nKeep it short.");

  const second = await writer.sendHandoff({ to: "owner", summary: "Which picture?" });
  await page.reload();
  await page.route("**/close", (route) =>
    owner.closeHandoff({ id: second.id, result: "The cat" }).then(() => route.continue()),
  );
  await answer.fill("The dog");
  await press("Answer and close");
  await page.getByText(/What you had typed was not sent:\s*The dog/).waitFor();
});

test("a search hit opens at its note, a pin that does not fit says so, and dialogs name their pin and key", async () => {
  const world = await startWorld();
  const lane = await world.lane("a");
  const { thread_id } = await lane.storeNote({ summary: "Start" });
  for (let count = 0; count < 30; count++) await lane.storeNote({ summary: `Step ${count}`, thread_id });
  await lane.storeNote({ summary: "Found", body: "The needle was in the hay.", thread_id });
  for (const text of ["x ".repeat(5000), "y ".repeat(5000), "Be brief."]) await world.owner.createPin({ text });
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/notes?q=needle`);
  await page.getByText("The needle was in the hay.").waitFor();
  await page.getByRole("link", { name: "Found" }).click();
  await page.locator("article:focus").getByText("The needle was in the hay.").waitFor();
  expect(await page.getByLabel("To", { exact: true }).inputValue()).toBe("");
  await checkLooks(page, "search-hit");

  await page.goto(`${world.server.url}/lanes/a`);
  await page.getByText("Be brief.").waitFor();
  expect(await page.getByText("Agents are not shown this pin").count()).toBe(1);
  await page.getByRole("button", { name: "Remove pin" }).last().click();
  await page.getByRole("dialog").getByText("“Be brief.” will no longer").waitFor();
  await page.getByRole("dialog").getByRole("button", { name: "Cancel" }).click();
  await page.getByRole("button", { name: "Revoke" }).click();
  await page.getByRole("dialog").getByText(lane.keyId).waitFor();
});
