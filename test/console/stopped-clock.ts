import type { Locator, Page } from "playwright-core";
import { expect } from "vitest";

interface Tally {
  requests: number;
  unanswered: number;
  changes: string[];
  presses: string[];
}
declare const tally: Tally;

/** Runs in the page. */
function keepTally() {
  const tally: Tally = { requests: 0, unanswered: 0, changes: [], presses: [] };
  const send = fetch;
  async function counted(url: URL, request: RequestInit) {
    tally.requests++;
    if (request.method !== "GET") tally.changes.push(`${request.method} ${url.pathname}`);
    // A request that waits for news is answered when there is some.
    const weight = Number(url.searchParams.get("wait")) > 0 ? 0 : 1;
    tally.unanswered += weight;
    try {
      const response = await send(url, request);
      const body = await response.clone().text();
      return Object.assign(response, { json: async () => JSON.parse(body) });
    } finally {
      tally.unanswered -= weight;
    }
  }
  Object.assign(globalThis, { tally, fetch: counted });
  addEventListener(
    "click",
    ({ target, isTrusted }) => {
      const control = (target as Element).closest("button, a, input[type=checkbox]");
      if (control && isTrusted) tally.presses.push(control.textContent || "a switch");
    },
    true,
  );
}

/** Stops the page's clock, so that the time between two clicks is the test's to say, however busy the machine is. */
export async function stopClock(page: Page, { hasTouch = false } = {}) {
  await page.addInitScript(keepTally);
  await page.clock.install();
  await page.reload();
  await page.getByRole("heading", { level: 1 }).waitFor();
  await page.clock.pauseAt(Date.now() + 3_600_000);

  const STEP_MS = 20;
  const whenAnswered = () =>
    expect.poll(() => page.evaluate(() => tally.unanswered), { interval: 5, timeout: 60_000 }).toBe(0);

  /** Lets that much time pass, with a server that answers at once. */
  async function pass(ms: number) {
    let left = ms;
    for (let before = -1, now = 0; now !== before && left > STEP_MS; left -= STEP_MS) {
      await whenAnswered();
      before = await page.evaluate(() => tally.requests);
      await page.clock.runFor(STEP_MS);
      now = await page.evaluate(() => tally.requests + tally.unanswered);
    }
    await page.clock.runFor(left);
    await whenAnswered();
  }

  async function settle() {
    do await pass(800);
    while (await page.locator("[data-held], [aria-busy]").count());
  }

  /** Brings it under the pointer. What this resolves to clicks on that spot, whatever is there by then. */
  async function aimAt(control: Locator) {
    const { x, y } = await control.evaluate((element) => {
      element.scrollIntoView({ block: "center" });
      dispatchEvent(new Event("scroll"));
      const { x, y, width, height } = element.getBoundingClientRect();
      return { x: x + width / 2, y: y + height / 2 };
    });
    return () => (hasTouch ? page.touchscreen.tap(x, y) : page.mouse.click(x, y));
  }

  /** What was pressed, and which requests to change something were made, since the last call. */
  const takeTally = () => page.evaluate(() => ({ presses: tally.presses.splice(0), changes: tally.changes.splice(0) }));

  async function doubleClick(control: Locator, apartMs: number) {
    await settle();
    const click = await aimAt(control);
    await takeTally();
    await click();
    await pass(apartMs);
    await click();
    await settle();
    return takeTally();
  }

  await settle();
  return { pass, settle, aimAt, takeTally, doubleClick };
}
