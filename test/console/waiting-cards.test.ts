import { expect } from "vitest";
import { openConsole, test } from "../support/browser.js";
import { DESK } from "../support/mail.js";
import { startSendingWorld } from "../support/relay.js";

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
