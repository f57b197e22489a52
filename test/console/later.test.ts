import type { Page } from "playwright-core";
import { expect } from "vitest";
import { openConsole, test } from "../support/browser.js";
import { message } from "../support/mail.js";
import { startSendingWorld } from "../support/relay.js";
import { DAY } from "../support/world.js";
import { checkLooks } from "./check-looks.js";

const DATE = new Date(Date.now() + 10 * DAY).toISOString().slice(0, 10);

async function snooze(page: Page, until: string) {
  await page.getByRole("button", { name: "Snooze" }).click();
  await page.getByLabel("Until").fill(until);
  await page.getByRole("dialog").getByRole("button", { name: "Snooze" }).click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

async function callOff(page: Page) {
  await page.getByRole("button", { name: "Call off" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Call off" }).click();
}

test("the owner snoozes a handoff, sends one for a time in the browser's zone, and undoes both", async () => {
  const { world, owner, agent } = await startSendingWorld({}, { at: Date.now() });
  const asked = await agent.sendHandoff({ to: "owner", summary: "May we release?" });
  const page = await openConsole(world, { timezoneId: "Asia/Tokyo" });
  // An answer that is half written must not go out with the snooze.
  await page.getByPlaceholder("Your answer").fill("Yes, but");
  await snooze(page, "3d");
  await page.getByText("Snoozed until").waitFor();

  await page.goto(`${world.server.url}/lanes/${asked.from}`);
  await page.getByLabel("Summary").fill("Renew the domain");
  await page.getByLabel("When", { exact: true }).fill("05/01/2027");
  await page.getByRole("button", { name: "Send handoff" }).click();
  await page.getByRole("alert").getByText("the day or the month may come first").waitFor();
  await page.getByLabel("When", { exact: true }).fill(`${DATE} 09:00`);
  await page.getByRole("button", { name: "Send handoff" }).click();
  await page.getByText("It will reach").waitFor();
  expect((await owner.listLater({})).data).toMatchObject([{ id: asked.id }, { at: `${DATE}T00:00:00.000Z` }]);

  await page.goto(`${world.server.url}/later`);
  await checkLooks(page, "later");
  expect(await page.locator("[aria-current=page]").allTextContents()).toEqual(["Lanes", "Later"]);
  await page.getByRole("button", { name: "Bring back now" }).click();
  await page.getByText("May we release?").waitFor({ state: "detached" });
  await page.getByRole("link", { name: "Renew the domain" }).click();
  await page.getByText("scheduled", { exact: true }).waitFor();
  await checkLooks(page, "later-thread");
  await callOff(page);
  await page.getByText("called off", { exact: true }).waitFor();
  expect((await owner.listHandoffs({})).data).toMatchObject([{ id: asked.id }]);
  expect((await owner.listLater({})).data).toEqual([]);
});

test("a mail is snoozed, and a later reply is approved, found and called off", async () => {
  const { world, owner, receive, write } = await startSendingWorld({ outbound: "ask" }, { at: Date.now() });
  const order = await receive(message({ Subject: "Order 7" }));
  const reply = await write({ reply_to: order.id, text: "Did it arrive?", deliver_at: "3d" });
  const page = await openConsole(world);
  await page.getByRole("term").getByText("Set for").waitFor();
  await page.getByRole("button", { name: "Approve for later" }).click();
  await page.getByText("You approved it").waitFor();

  await page.goto(`${world.server.url}/mail?status=scheduled`);
  await page.getByText("leaves").waitFor();
  await page.getByRole("link", { name: "Re: Order 7" }).click();
  await checkLooks(page, "later-mail");
  await callOff(page);
  await page.getByText("rejected", { exact: true }).first().waitFor();
  expect(await owner.getDelivery({ id: reply.id })).toMatchObject({ status: "rejected" });

  await page.goto(`${world.server.url}/mail/${order.id}`);
  await snooze(page, "2h");
  await page.getByRole("button", { name: "Bring back now" }).waitFor();
  expect((await owner.listLater({})).data).toMatchObject([{ id: order.id, kind: "snooze" }]);
});
