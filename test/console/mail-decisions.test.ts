import type { Page, Route } from "playwright-core";
import { expect } from "vitest";
import { verifyStandardWebhook } from "../../src/client/index.js";
import { button, openConsole, test } from "../support/browser.js";
import { DESK, FRIEND, message } from "../support/mail.js";
import { startSendingWorld } from "../support/relay.js";
import { checkLooks } from "./check-looks.js";

const BOB = "bob@friend.test";
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/** Presses a button, reads its dialog, and confirms. */
async function confirm(page: Page, name: string, says: string) {
  await button(page, name).click();
  await page.getByRole("dialog").getByText(says).waitFor();
  await button(page.getByRole("dialog"), name).click();
}

test("held mail: each decision says what it does, and a no or a close is taken back", async () => {
  const { world, owner, receive, read } = await startSendingWorld();
  const { id } = await receive(message({ From: BOB, Subject: "Offer" }));
  const page = await openConsole(world);
  await button(page, "Reject and block").click();
  await page.getByText(`Rejected “Offer”, and blocked ${BOB}.`).waitFor();
  await button(page, "Undo").click();
  await expect.poll(async () => (await owner.getAddress({ id: DESK })).block, { timeout: 20_000 }).toEqual([]);
  expect((await read(id)).status).toBe("held");

  await owner.updateAddress({ id: DESK, block: ["@friend.test"] });
  await page.goto(`${world.server.url}/mail/${id}`);
  await confirm(page, "Release and allow sender", "may also write to them");
  await page.getByRole("alert").getByText("@friend.test is on the block list").waitFor();
  await button(page, "Cancel").click();
  await button(page, "Reject").click();
  await button(page, "Bring back").click();
  await button(page, "Release").click();
  await button(page, "Close").click();
  await button(page, "Bring back").click();
  await button(page, "Close").waitFor();
  expect(await read(id)).toMatchObject({ status: "delivered", closed_at: null });

  const unproven = await receive(message({ From: "boss@unproven.test" }));
  await page.goto(`${world.server.url}/mail/${unproven.id}`);
  await confirm(page, "Reject and block", "you block the real boss@unproven.test");
  await button(page, "Bring back").waitFor();
  expect((await owner.getAddress({ id: DESK })).block).toContain("boss@unproven.test");
});

test("a correction outlasts a reload and a rejection, and a decision that came second says so", async () => {
  const { world, owner, write, relay } = await startSendingWorld({ outbound: "ask" });
  await write({ text: "Wrong words" });
  const page = await openConsole(world);
  await button(page, "Correct").click();
  await page.getByLabel("Text", { exact: true }).fill("Right words");
  await page.reload();
  await button(page, "Reject").click();
  await button(page, "Undo").click();
  await page.getByText("You brought this back").waitFor();
  await button(page, "Approve and send").click();
  expect((await relay.mail(1)).raw).toContain("Right words");

  const id = (await write()).approval_id as string;
  await page.goto(`${world.server.url}/approvals/${id}`);
  await page.route("**/reject", (route) => owner.approve({ id }).then(() => route.continue()));
  await button(page, "Reject").click();
  await page.getByRole("link", { name: "The mail" }).waitFor();
  await page.getByText(/came too late.*approved already/).waitFor();
  expect(await page.getByText("You rejected").count()).toBe(0);
});

test("an open address form keeps what is typed, and undoes nothing that was changed elsewhere", async () => {
  const { world, owner, write, receive } = await startSendingWorld({ outbound: "anyone" });
  await write({ to: "cy@other.test" });
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/mail/addresses`);
  await page.getByLabel("Add to Allow list").fill("dee@other.test\n@shop.test");
  await page.getByLabel("Name that recipients see").fill("Acme");
  await page.reload();
  const allowed = page.getByRole("group", { name: "Allow list" });
  await allowed.getByText(FRIEND).waitFor();
  expect(await page.getByLabel("Lane", { exact: true }).inputValue()).toBe("");

  await owner.releaseDelivery({ id: (await receive(message({ From: BOB }))).id, allow_sender: true });
  await owner.updateAddress({ id: DESK, outbound: "ask" });
  await button(page, "Save").click();
  await page.getByText("Saved.").waitFor();
  await button(allowed, "Add").click();
  await button(allowed, "Remove @shop.test").waitFor();
  await checkLooks(page, "address-lists");
  await button(page, "Remove cy@other.test").click();
  await page.getByText("Took cy@other.test off").waitFor();
  expect(await owner.getAddress({ id: DESK })).toMatchObject({
    name: "Acme",
    outbound: "ask",
    allow: [FRIEND, BOB, "dee@other.test", "@shop.test"],
    written_to: [],
  });
});

test("a send that is stuck or partly bounced says why, and leads on", async () => {
  const { world, owner, write, relay } = await startSendingWorld({ outbound: "anyone" });
  relay.refuse = (address) => ({ [BOB]: "550 5.1.1 No such user", "slow@other.test": "451 4.7.1 Greylisted" })[address];
  const [partly, queued] = [await write({ to: [FRIEND, BOB] }), await write({ to: "slow@other.test" })];
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/mail/${partly.id}`);
  await page.getByRole("region", { name: "Hello" }).getByText("partly bounced").waitFor();
  await button(page, `Clear ${BOB}`).waitFor();
  await checkLooks(page, "partly-bounced");
  await page.getByRole("link", { name: "suppressed recipients" }).click();
  await button(page.getByRole("table", { name: "Suppressed recipients" }), `Clear ${BOB}`).click();
  await page.getByText(`${BOB} is not suppressed.`).waitFor();

  await page.goto(`${world.server.url}/mail/${queued.id}`);
  await page.getByText(/is tried again at.*Greylisted/).waitFor();
  await confirm(page, "Delete", "“Hello” and its attachments are deleted for good. That calls it back");
  await page.getByRole("table", { name: "Messages" }).waitFor();
  expect((await owner.listDeliveries()).data).toMatchObject([{ id: partly.id }]);
});

test("a search leads to a mail whose own images show and whose links are listed, and a subscription is made", async () => {
  const { world, receive } = await startSendingWorld();
  const outside = world.receiver.url;
  const html = `<p>${"Filler. ".repeat(40)}Your parcel is late.</p><img alt="own" src="cid:logo"><img src="${outside}">\r\n<a target="_self" href="${outside}">bank.test</a>`;
  const parts = [
    `Content-Type: text/html\r\n\r\n${html}`,
    `Content-Type: image/png\r\nContent-ID: <logo>\r\nContent-Transfer-Encoding: base64\r\n\r\n${PIXEL}`,
  ];
  const body = `${parts.map((part) => `--b\r\n${part}\r\n`).join("")}--b--`;
  await receive(message({ "Content-Type": "multipart/related; boundary=b" }, body));
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/mail?q=parcel`);
  await page.getByText(/Text: ….*Your parcel is late/).waitFor();
  await checkLooks(page, "mail-search");
  await page.getByRole("link", { name: "A subject" }).click();
  await page.getByText(`“bank.test” leads to ${new URL(outside).host}`).waitFor();
  await page.getByText("HTML", { exact: true }).click();
  const frame = page.frameLocator("iframe");
  await frame.getByAltText("own").waitFor();
  await expect.poll(async () => (await frame.getByAltText("own").boundingBox())?.width, { timeout: 20_000 }).toBe(1);
  expect(world.receiver.connections).toBe(0);
  await checkLooks(page, "mail-links");
  const blocked = page.waitForEvent("console", (line) => line.text().includes("allow-popups"));
  await frame.getByRole("link").click();
  await blocked;
  expect([await frame.getByText("Your parcel").count(), world.receiver.calls]).toEqual([1, []]);

  await page.getByRole("link", { name: "Subscriptions" }).click();
  await page.getByLabel("Address").selectOption(DESK);
  await page.getByLabel("URL").fill(outside);
  await button(page, "Subscribe").click();
  const secret = await page.getByText(/^whsec_/).innerText();
  await checkLooks(page, "new-subscription");
  await receive(message());
  const { headers, raw } = await world.receiver.call(2);
  expect(verifyStandardWebhook(secret, headers, raw, { now: world.clock.now() })).toBe(true);
});

test("Undo takes back what its press did to the lists, and lifts no block that was there before", async () => {
  const { world, owner, receive } = await startSendingWorld();
  await receive(message({ From: BOB }));
  const page = await openConsole(world);
  async function undo() {
    await button(page, "Undo").click();
    await page.getByText("Undone.").waitFor();
    const { allow, block } = await owner.getAddress({ id: DESK });
    return { allow, block };
  }
  // Another device blocks him first, and this page has not heard of it.
  const blockFirst = (route: Route) => owner.updateAddress({ id: DESK, block: [BOB] }).then(() => route.continue());
  await page.route("**/v1/addresses/*", blockFirst, { times: 1 });
  await button(page, "Reject and block").click();
  expect(await undo()).toEqual({ allow: [FRIEND], block: [BOB] });

  const onBoth = { allow: [BOB], block: [BOB] };
  await owner.updateAddress({ id: DESK, ...onBoth });
  await page.goto(`${world.server.url}/mail/addresses`);
  await button(page.getByRole("group", { name: "Allow list" }), `Remove ${BOB}`).click();
  expect(await undo()).toEqual(onBoth);
  await page.getByLabel("Add to Block list").fill(`${BOB} cy@other.test`);
  await button(page.getByRole("group", { name: "Block list" }), "Add").click();
  expect(await undo()).toEqual(onBoth);
});
