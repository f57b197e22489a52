import { expect } from "vitest";
import { button, openConsole, test } from "../support/browser.js";
import { DESK, message, startMailWorld } from "../support/mail.js";
import { stopClock } from "./stopped-clock.js";

test("the form says that a subscription may get earlier work, and it gets what nothing else wakes the lane for", async () => {
  const { world, owner, agent, receive, events } = await startMailWorld();
  const [unread, read] = [await receive(message()), await receive(message())];
  const first = await owner.createSubscription({ address: DESK, url: world.receiver.url });
  await world.settle();
  expect(events(), "for a lane that has never had a way to be woken").toEqual([]);
  await owner.deleteSubscription({ id: first.id });
  await agent.getDelivery({ id: read.id });

  const page = await openConsole(world);
  await page.goto(`${world.server.url}/mail/subscriptions`);
  await page.getByText("events for earlier work that is still open and unread").waitFor();
  await page.getByLabel("Address").selectOption(DESK);
  await page.getByLabel("URL").fill(world.receiver.url);
  await button(page, "Subscribe").click();
  await page.getByText(/^whsec_/).waitFor();
  await world.settle();
  expect(events().map(({ body }) => body.data.object_id)).toEqual([unread.id]);
});

test("“Resumed” goes when the subscription fails again, and does not come back when it heals", async () => {
  const { world, owner, receive } = await startMailWorld();
  const { id } = await owner.createSubscription({ address: DESK, url: world.receiver.url });
  async function fail() {
    world.receiver.status = 503;
    await receive(message());
    await world.settle();
    world.receiver.status = 200;
  }
  await fail();
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/mail/subscriptions/${id}`);
  // Its own time limit must not be what takes it away.
  const { pass, settle } = await stopClock(page);
  const readAgain = () => pass(6000).then(settle);
  const resumed = page.getByText("Resumed, with 1 event to send.");
  await button(page, "Resume").click();
  await settle();
  await world.settle();
  await readAgain();
  expect(await resumed.count()).toBe(1);

  await fail();
  await readAgain();
  expect([await resumed.count(), await button(page, "Resume").count()]).toEqual([0, 1]);
  await owner.resumeSubscription({ id });
  await world.settle();
  await readAgain();
  expect([await resumed.count(), await button(page, "Resume").count()]).toEqual([0, 0]);
});

test("a subscription's secret is offered until it is rotated elsewhere", async () => {
  const { world, owner } = await startMailWorld();
  const { id } = await owner.createSubscription({ address: DESK, url: world.receiver.url });
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/mail/subscriptions/${id}`);
  await button(page, "Rotate secret").click();
  await page.getByRole("dialog").getByRole("button", { name: "Rotate secret" }).click();
  await page.getByText(/^whsec_/).waitFor();

  await owner.rotateSubscriptionSecret({ id });

  await page.getByText(/^whsec_/).waitFor({ state: "detached" });
});
