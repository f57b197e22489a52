import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, test as anyTest, expect, onTestFinished } from "vitest";
import { findProgram } from "./programs.js";
import type { World } from "./world.js";

const executablePath = process.env.CHROMIUM ?? findProgram("chromium");
if (!executablePath)
  console.warn(
    "Chromium was not found (no chromium on PATH, and CHROMIUM is not set), so the browser tests are skipped.",
  );

export const test = anyTest.skipIf(!executablePath);

let browser: Promise<Browser> | undefined;
afterAll(async () => (await browser)?.close());

/** A page in a fresh profile. The test fails if the page throws, breaks its content security policy, or calls another host. */
export async function openPage(options: BrowserContextOptions = {}) {
  browser ??= chromium.launch({
    executablePath,
    args: ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  const context = await (await browser).newContext({
    locale: "en-GB",
    timezoneId: "UTC",
    reducedMotion: "reduce",
    ...options,
  });
  context.setDefaultTimeout(20_000);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => {
    // In a mail's frame, the policy is meant to block things.
    if (
      line.text().includes("Content Security Policy") &&
      !line.text().includes("img-src data:") &&
      !line.location().url.endsWith("/html")
    )
      faults.push(line.text());
  });
  page.on(
    "requestfinished",
    (request) => /^https?:\/\/(?!127\.0\.0\.1)/.test(request.url()) && faults.push(request.url()),
  );
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return page;
}

/** The console, signed in by a link. */
export async function openConsole(world: World, options: BrowserContextOptions = {}) {
  const page = await openPage(options);
  await page.goto((await world.operator.signInLink("acme")).url);
  await page.getByRole("heading", { name: "Home" }).waitFor();
  return page;
}

export async function hasLoaded(page: Page) {
  await page.getByRole("heading", { level: 1 }).waitFor();
  // Buttons that have just appeared are dimmed for a moment, which only a picture minds.
  const unfinished = process.env.SCREENSHOTS ? "[aria-busy], [data-held]" : "[aria-busy]";
  await expect.poll(() => page.locator(unfinished).count(), { timeout: 20_000 }).toBe(0);
}

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

export async function seriousViolations(page: Page) {
  await page.evaluate(AXE);
  const { violations } = (await page.evaluate("axe.run({ iframes: false, preload: false })")) as {
    violations: { id: string; impact: string; nodes: { html: string }[] }[];
  };
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes[0]?.html}`);
}

export const button = (within: Pick<Page, "getByRole">, name: string) =>
  within.getByRole("button", { name, exact: true });
