import { expect } from "vitest";
import type { DeliverySummary } from "../../src/client/index.js";
import { DESK, FRIEND, message, startMailWorld } from "../support/mail.js";
import { startSendingWorld } from "../support/relay.js";
import { test } from "../support/world.js";

const BOB = "bob@friend.test";

test("entries are added to a list and taken off it without touching the others", async () => {
  const { owner, receive } = await startMailWorld({ block: ["eve@other.test"] });
  await owner.releaseDelivery({ id: (await receive(message({ From: BOB }))).id, allow_sender: true });
  const change = {
    id: DESK,
    add: { allow: [" Eve@Other.test", "@Shop.test"] },
    remove: { allow: ["ANN@friend.test"] },
  };
  for (const _time of [1, 2])
    expect(await owner.updateAddress(change)).toMatchObject({
      allow: [BOB, "eve@other.test", "@shop.test"],
      block: [],
    });
  await expect(owner.updateAddress({ id: DESK, add: { block: [BOB, "shop.test"] } })).rejects.toThrow(
    '"shop.test" cannot go on the block list',
  );
  expect((await owner.getAddress({ id: DESK })).block).toEqual([]);
});

test("the owner sees whom an address has written to, and one who is taken off is a stranger again", async () => {
  const { owner, agent, write, receive } = await startSendingWorld({ outbound: "anyone" });
  await write({ to: BOB });
  expect((await owner.getAddress({ id: DESK })).written_to).toEqual([BOB]);
  expect((await agent.getAddress({ id: DESK })).written_to).toBeUndefined();
  expect((await receive(message({ From: BOB }))).status).toBe("delivered");
  await owner.updateAddress({ id: DESK, remove: { written_to: [BOB] } });
  expect((await receive(message({ From: BOB }))).status).toBe("held");
});

test("a sender is not allowed in vain under a block that would still hold their mail", async () => {
  const { owner, receive, read } = await startMailWorld({ block: ["@friend.test", BOB] });
  const { id } = await receive(message({ From: BOB }));
  const refusal = { code: "still_blocked", message: expect.stringContaining("@friend.test is on the block list") };
  await expect(owner.releaseDelivery({ id, allow_sender: true })).rejects.toMatchObject(refusal);
  await expect(owner.updateAddress({ id: DESK, add: { allow: [BOB] } })).rejects.toMatchObject(refusal);
  expect((await read(id)).status).toBe("held");

  await owner.updateAddress({ id: DESK, remove: { block: ["@friend.test"] } });
  await owner.releaseDelivery({ id, allow_sender: true });
  expect((await receive(message({ From: BOB }))).status).toBe("delivered");
});

test("a mail that anyone could have written does not get a known correspondent blocked", async () => {
  const { owner, receive } = await startMailWorld();
  const forged = await receive(message(), { from: "someone@unproven.test" });
  await expect(owner.rejectDelivery({ id: forged.id, block_sender: true })).rejects.toMatchObject({
    code: "sender_not_proven",
  });
  expect((await receive(message())).status).toBe("delivered");
});

test("a queued mail gives the reason of the recipient who still waits, and a suppression is found by address", async () => {
  const { owner, relay, write, world } = await startSendingWorld({ outbound: "anyone" });
  relay.refuse = (address) => (address === BOB ? "451 4.7.1 Greylisted" : "451 4.3.0 Busy");
  const { id } = await write({ to: [BOB, FRIEND] });
  relay.refuse = (address) => (address === BOB ? "451 4.7.1 Greylisted" : undefined);
  await world.pass(5000);
  expect((await owner.explain({ id })).why).toContain("Greylisted");

  relay.refuse = () => "550 5.1.1 No such user";
  await write({ to: ["a@gone.test", "b@gone.test"] });
  expect((await owner.listSuppressions({ address: "A@gone.test" })).data).toMatchObject([{ address: "a@gone.test" }]);
});

test("a search hit has the passages that hold its words", async () => {
  const { owner, receive } = await startMailWorld();
  const filler = "Nothing of note here.\r\n".repeat(100);
  await receive(message({ Subject: "Order 7" }, `${filler}Meet at the Café tonight.\r\n${filler}`));
  const matchesOf = async (q: string) => ((await owner.listDeliveries({ q })).data[0] as DeliverySummary).matches;
  expect(await matchesOf("cafe ORDER")).toEqual([
    { field: "subject", excerpt: "Order 7" },
    { field: "text", excerpt: expect.stringMatching(/^….{0,120}Café.{0,120}…$/) },
  ]);
  expect(await matchesOf("ann")).toEqual([{ field: "from", excerpt: FRIEND }]);
});

test("a mail's page has its embedded images, up to a limit however often one is used", async () => {
  const { owner, receive } = await startMailWorld();
  const picture = Buffer.alloc(300_000, 1).toString("base64");
  const parts = [
    `Content-Type: text/html\r\n\r\n<p>cid:a@b</p><img src="cid:none">${'<img src="CID:a%40b">\r\n'.repeat(200)}`,
    `Content-Type: image/png\r\nContent-ID: <a@b>\r\nContent-Transfer-Encoding: base64\r\n\r\n${picture.replace(/.{76}/g, "$&\r\n")}`,
  ];
  const body = `${parts.map((part) => `--b\r\n${part}\r\n`).join("")}--b--`;
  const { id } = await receive(message({ "Content-Type": "multipart/related; boundary=b" }, body));
  const page = await (await owner.downloadHtml({ id })).text();
  expect(page.startsWith(`<p>cid:a@b</p><img src="cid:none"><img src="data:image/png;base64,${picture}">`)).toBe(true);
  expect(page.length).toBeLessThan(26 * 2 ** 20);
});
