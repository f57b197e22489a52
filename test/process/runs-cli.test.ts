import { expect } from "vitest";
import { startProgram } from "../support/cli.js";
import { runnerOf } from "../support/runs.js";
import { startWorld, test } from "../support/world.js";
import { complaint, shown } from "./commands.js";

async function startCoder() {
  const world = await startWorld();
  const coder = await world.lane("coder");
  return { owner: world.owner, coder, env: { WAKELANE_URL: world.server.url, WAKELANE_KEY: world.owner.key } };
}

test("a run is followed to its end without control characters, and then listed with its cost", async () => {
  const { owner, coder, env } = await startCoder();
  const task = await owner.sendHandoff({ to: "coder", summary: "Build it" });
  const id = (await runnerOf(coder).start())?.id ?? "";
  const start = "Reading\r\nCredit is \x1b[3";
  await coder.addRunOutput({ id, offset: 0, text: start });

  const following = startProgram(["runs", id, "--follow"], env);
  await following.printed(/Credit is/);
  await coder.addRunOutput({ id, offset: start.length, text: "1mtoo low\x1b[0m\x07\rstatus  succeeded" });
  await coder.finishRun({ id, exit_code: 1, spent: { cost_usd: 1.5, input_tokens: 12_000, output_tokens: 300 } });

  const output = "\n    Reading\n    Credit is too low\uFFFD\n    status  succeeded\n";
  const { code, stdout } = await following.ended;
  expect(code).toBe(0);
  for (const text of [stdout, await shown(["runs", id], env)]) {
    expect(text).toContain(output);
    expect(text).toContain(task.id);
    expect(text).toMatch(/^status +failed$/m);
  }
  expect(await shown(["runs", "--lane", "coder"], env)).toMatch(/exit 1 +1 handoff +\$1\.50 +12,000 in, 300 out/);
  expect(await shown(["runs", "--by-day"], env)).toMatch(/2026-10-16 +coder +1 +\$1\.50 +12,000 +300/);
});

test("a budget's limits are set one at a time, and what is ambiguous changes nothing", async () => {
  const { env } = await startCoder();
  const budget = ["lane", "budget", "coder"];

  expect(await shown([...budget, "$5"], env)).toBe("coder may spend $5.00 a day.\n");
  expect(await shown([...budget, "--tokens", "1.5M"], env)).toContain("$5.00 or 1,500,000 tokens a day");
  expect(await complaint([...budget, "5"], env)).toContain("could be dollars or tokens");
  expect(await complaint([...budget, "--usd", "2,50"], env)).toContain("is ambiguous");
  expect(await complaint([...budget, "--usd", ".50"], env)).toContain("A shell takes $5 for a variable");
  expect(await shown([...budget, "--usd", "off"], env)).toBe("coder may spend 1,500,000 tokens a day.\n");
  await shown([...budget, "--off"], env);
  expect(await shown(budget, env)).toBe("coder has no budget.\n");
});
