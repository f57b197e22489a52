import type { Page } from "playwright-core";

/** The server gets the next change at this path, and the page never hears of it. */
export async function loseAnswer(page: Page, path: string) {
  let isLost = false;
  await page.route(`**/v1/${path}`, async (route) => {
    if (isLost || route.request().method() === "GET") return route.fallback();
    isLost = true;
    await route.fetch();
    await route.abort();
  });
}
