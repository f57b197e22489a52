import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect } from "vitest";
import { hasLoaded, seriousViolations } from "../support/browser.js";

export async function checkLooks(page: Page, name: string) {
  await hasLoaded(page);
  for (const width of [360, 1200]) {
    await page.setViewportSize({ width, height: 800 });
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${width}.png`), fullPage: true });
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(width);
  }
  expect(await seriousViolations(page)).toEqual([]);
}
