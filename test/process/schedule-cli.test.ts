import { expect } from "vitest";
import { DAY, startWorld, test } from "../support/world.js";
import { complaint, shown } from "./commands.js";

test("a schedule takes this machine's zone, keeps it when changed from another, and shows what it skipped", async () => {
  const world = await startWorld();
  await world.lane("agent");
  const env = { WAKELANE_URL: world.server.url, WAKELANE_KEY: world.owner.key, TZ: "America/New_York" };
  const add = ["schedule", "add", "agent", "Tidy up", "--cron", "0 3 * * *"];

  const added = await shown(add, env);
  expect(added).toContain("At 03:00, in America/New_York. It runs next on Saturday 17 October 2026 at 03:00.");
  const id = String(/sch_\w+/.exec(added));
  expect(await shown(["schedule", "set", id, "--cron", "0 2 * * *"], { ...env, TZ: "Asia/Tokyo" })).toContain(
    "At 02:00, in America/New_York.",
  );
  await world.pass(DAY);
  await world.pass(DAY);

  expect(await shown(["schedule", "show", id], env)).toMatch(/skipped +1 run, .* had not been closed/);
  expect(await complaint(add, { ...env, TZ: "Nowhere/Land" })).toContain("--timezone Europe/Berlin");
});
