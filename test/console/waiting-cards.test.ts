import { expect } from "vitest";
import { button, openConsole, test } from "../support/browser.js";
import { DESK, message } from "../support/mail.js";
import { startSendingWorld } from "../support/relay.js";
import { checkLooks } from "./check-looks.js";

const BOB = "bob@friend.test";

test("a draft on Home says that its recipient has been blocked since", async () => {
  const { world, owner, write } = await startSendingWorld();
  await write({ to: BOB });
  const page = await openConsole(world);
  await page.getByText("is not a recipient that").waitFor();
  await owner.updateAddress({ id: DESK, add: { block: [BOB] } });
  await page.getByText(`${BOB} is on this address's block list.`).waitFor();
  expect(await page.getByText("is not a recipient that").count()).toBe(0);
});

test("a second held mail says that its sender has been blocked or allowed, and does not offer that again", async () => {
  const { world, receive } = await startSendingWorld();
  for (const Subject of ["One", "Two"]) await receive(message({ From: BOB, Subject }));
  const page = await openConsole(world);
  const card = (subject: string) =>
    page.getByRole("article").filter({ has: page.getByRole("link", { name: subject }) });
  await button(card("One"), "Reject and block").click();
  await card("Two").getByText("The sender is on this address's block list.").waitFor();
  expect(await button(card("Two"), "Reject and block").count()).toBe(0);
  await button(page, "Undo").click();
  await card("Two").getByText("unknown to this address").waitFor();

  await button(card("One"), "Release and allow sender").click();
  await button(page.getByRole("dialog"), "Release and allow sender").click();
  await card("Two").getByText("The sender has been allowed since").waitFor();
  expect(await button(card("Two"), "Release and allow sender").count()).toBe(0);
});

test("not asking again leaves out a blocked recipient and says so, and a list marks whom a block wins over", async () => {
  const { world, owner, write, relay } = await startSendingWorld({ block: [BOB] });
  await write({ to: [BOB, "cy@other.test"] });
  const page = await openConsole(world);
  await page.getByText(`This leaves out ${BOB}`).waitFor();
  await page.getByLabel("Do not ask again").check();
  await button(page, "Approve and send").click();
  await relay.mail(1);
  expect((await owner.getAddress({ id: DESK })).approved).toEqual(["cy@other.test"]);

  await owner.updateAddress({ id: DESK, add: { block: ["@*.other.test"] } });
  await page.goto(`${world.server.url}/mail/addresses`);
  const marked = (name: string) => page.getByRole("group", { name }).getByText("no effect while blocked");
  await marked("Approved recipients").waitFor();
  const lists = ["Allow list", "Block list", "People written to"];
  expect(await Promise.all(lists.map((list) => marked(list).count()))).toEqual([0, 0, 2]);
  await checkLooks(page, "still-blocked");
});

test("Home counts the open mail of the owner's own lane and leads to it, until it is closed", async () => {
  const { world, owner, receive, read } = await startSendingWorld();
  const { address } = await owner.claimAddress({ local: "me", lane: "owner" });
  await owner.updateAddress({ id: address, inbound: "anyone" });
  await receive(message({ Subject: "For the agent" }));
  const own = [];
  for (const Subject of ["First", "Second"]) own.push(await receive(message({ Subject }), { to: [address] }));
  const page = await openConsole(world);
  const section = page.getByRole("region", { name: "Mail for you (2)" });
  await section.waitFor();
  expect(await section.getByRole("link").allInnerTexts()).toEqual(["First", "Second"]);
  expect(await page.getByText("Nothing is waiting for you").count()).toBe(0);
  await checkLooks(page, "own-mail");

  await button(section, "Close").first().click();
  await page.getByRole("region", { name: "Mail for you (1)" }).getByRole("link", { name: "Second" }).click();
  await page.getByRole("heading", { name: "Second" }).waitFor();
  await button(page, "Close").click();
  await page.getByText("Closed “Second”.").waitFor();
  await page.goBack();
  await page.getByText("Nothing is waiting for you").waitFor();
  for (const { id } of own) expect((await read(id)).closed_at).not.toBeNull();
});

test("while sending is paused, an approval says that its mail will wait", async () => {
  const { world, owner, write, relay } = await startSendingWorld();
  const { approval_id } = await write({ to: BOB });
  await owner.updateAccount({ sending_paused: true });
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/approvals/${approval_id}`);
  await page.getByText("If you approve this mail, it waits until sending is resumed.").waitFor();
  await button(page, "Approve and queue").click();
  await page.getByText("You approved it: “Hello”. It waits until sending is resumed.").waitFor();
  await world.settle();
  expect(relay.mails).toEqual([]);
  await owner.updateAccount({ sending_paused: false });
  expect((await relay.mail(1)).to).toEqual([BOB]);
});

test("an id among a draft's reasons is a link", async () => {
  const { world, owner, agent, write } = await startSendingWorld();
  const work = await owner.sendHandoff({ to: "agent", summary: "Write to Bob" });
  const { id, approval_id } = await write({ to: BOB, about: work.id });
  await owner.reject({ id: approval_id as string });
  await agent.closeHandoff({ id: work.id });
  await owner.reopenDelivery({ id });
  const page = await openConsole(world);
  await page.getByRole("link", { name: work.id }).click();
  await page.getByText("Write to Bob").first().waitFor();
});
