import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect } from "vitest";
import { openConsole, seriousViolations, test } from "../support/browser.js";
import { DESK, message } from "../support/mail.js";
import { startSendingWorld } from "../support/relay.js";

async function checkLooks(page: Page, name: string) {
  const folder = process.env.SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
  expect(await seriousViolations(page)).toEqual([]);
}

test("a stale draft goes out only once the owner has ticked the newest mail as read", async () => {
  const { world, relay, receive, write } = await startSendingWorld({ outbound: "ask" });
  const order = await receive(message({}, "Send 40 bolts"));
  await write({ reply_to: order.id, bcc: "books@other.test", text: "They ship today" });
  const followUp = (text: string) => receive(message({ "In-Reply-To": order.message_id }, text));
  const page = await openConsole(world);
  const approve = page.getByRole("button", { name: "Approve and send" });
  const hasRead = page.getByLabel("I have read the newer mail");
  await page.getByText("Send 40 bolts").waitFor();
  await page.getByRole("definition").getByText("books@other.test").waitFor();

  for (const text of ["Make it 50", "Cancel that order"]) {
    await followUp(text);
    await approve.click();
    await page.getByRole("status").filter({ hasText: "after the draft" }).getByText(text).waitFor();
    await page.getByRole("alert").getByText("Nothing was sent").waitFor();
    expect([await hasRead.isChecked(), await approve.isDisabled()]).toEqual([false, true]);
    await hasRead.check();
  }
  await checkLooks(page, "stale-draft");
  await world.settle();
  expect(relay.mails).toEqual([]);

  await approve.click();
  expect((await relay.mail(1)).raw).toContain("They ship today");
});

test("mail is labelled and found by its label, and an address is named, moved and given up", async () => {
  const { world, owner, receive } = await startSendingWorld();
  await world.lane("next");
  const { id } = await receive(message({ Subject: "Order 7" }));
  await receive(message({ Subject: "Other" }));
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/mail/${id}`);
  for (const label of ["Refund", "wrong"]) {
    await page.getByLabel("New label").fill(label);
    await page.getByRole("button", { name: "Add label" }).click();
    await page.getByRole("link", { name: label }).waitFor();
  }
  await checkLooks(page, "labels");
  await page.getByRole("button", { name: "Remove the label wrong" }).click();
  await page.getByRole("link", { name: "wrong" }).waitFor({ state: "detached" });
  await page.getByRole("link", { name: "refund" }).click();
  const links = page.getByRole("table", { name: "Messages" }).getByRole("link");
  await links.first().waitFor();
  expect(await links.allTextContents()).toEqual(["Order 7", "refund"]);
  await checkLooks(page, "label-filter");

  await page.getByRole("link", { name: "Addresses" }).click();
  await page.getByText("Mail wakes a lane through a Wakelane webhook").waitFor();
  await page.getByLabel("Name that recipients see").fill("Acme Support");
  await page.getByLabel("Receives from").selectOption("expected");
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByText("Saved.").waitFor();
  await page.getByLabel("Belongs to").selectOption("next");
  await checkLooks(page, "address");
  async function confirm(name: string) {
    await page.getByRole("button", { name }).click();
    await page.getByRole("dialog").getByText("set for later fails").waitFor();
    await page.getByRole("dialog").getByRole("button", { name }).click();
  }
  await confirm("Move address");
  await page.getByRole("link", { name: "next" }).waitFor();
  expect(await owner.getAddress({ id: DESK })).toMatchObject({ name: "Acme Support", inbound: "expected" });
  await confirm("Give up address");
  await page.getByText("No lane has an address yet.").waitFor();
});

test("the address form has no lane after use, and claims nothing until one is chosen", async () => {
  const { world, owner } = await startSendingWorld();
  await world.lane("billing");
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/mail/addresses`);
  const [name, lane] = [page.getByLabel("Name before the @"), page.getByLabel("Lane", { exact: true })];
  const claim = page.getByRole("button", { name: "Claim address" });
  await name.fill("invoices");
  await lane.selectOption("billing");
  await claim.click();
  await page.getByRole("heading", { name: /^invoices@/ }).waitFor();
  expect([await name.inputValue(), await lane.inputValue()]).toEqual(["", ""]);

  await name.fill("refunds");
  await claim.click();
  await lane.and(page.locator(":invalid:focus")).waitFor();
  await lane.selectOption("billing");
  await claim.click();
  await page.getByRole("heading", { name: /^refunds@/ }).waitFor();
  expect((await owner.listAddresses()).data.map(({ lane }) => lane)).toEqual(["agent", "billing", "billing"]);
});
