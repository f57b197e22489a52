import { join } from "node:path";
import { expect } from "vitest";
import { hasLoaded, openConsole, seriousViolations, test } from "../support/browser.js";
import { startBusyAccount } from "./busy-account.js";

// Set SCREENSHOTS to a folder to keep a picture of each view.
test.for([
  ["laptop", 1200, "light"],
  ["phone", 360, "dark"],
] as const)(
  "on a %s every view has a URL, fits, and has no serious accessibility fault",
  { timeout: 240_000 },
  async ([device, width, colorScheme]) => {
    const { world, views } = await startBusyAccount();
    const page = await openConsole(world, { viewport: { width, height: 800 }, colorScheme });
    async function inspect(name: string) {
      await hasLoaded(page);
      if (process.env.SCREENSHOTS) {
        // A screenshot of the full page would resize it, and so dim every button as one that has moved.
        await page.setViewportSize({ width, height: Number(await page.evaluate("document.body.scrollHeight")) });
        await hasLoaded(page);
        await page.screenshot({ path: join(process.env.SCREENSHOTS, `${device}-${name}.png`) });
      }
      expect.soft(await page.evaluate("document.documentElement.scrollWidth"), name).toBeLessThanOrEqual(width);
      expect.soft(await seriousViolations(page), name).toEqual([]);
      expect.soft(await page.getByRole("button", { name: "Try again" }).count(), name).toBe(0);
    }

    for (const [name, path] of Object.entries(views)) {
      await page.goto(world.server.url + path);
      await inspect(name);
    }
    await page.getByRole("button", { name: "Sign out" }).click();
    await page.getByRole("heading", { name: "Sign in" }).waitFor();
    await inspect("sign-in");
    await world.addAccount("empty");
    await page.goto((await world.operator.signInLink("empty")).url);
    await page.getByRole("heading", { name: "Your first wake" }).waitFor();
    await inspect("empty");
  },
);
