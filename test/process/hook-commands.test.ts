import { expect, test } from "vitest";
import { readConditions, writeConditions } from "../../src/contract/typed-conditions.js";
import { wakelane, wakelaneJson } from "../support/cli.js";
import { startHookWorld } from "../support/hooks.js";

test("the commands set a pasted secret and a filter, show the log, and replay a call", async () => {
  const { world, owner, github, open, log } = await startHookWorld();
  const env = { WAKELANE_URL: world.server.url, WAKELANE_KEY: owner.key };

  const set = await wakelane(
    ["hook", "set", "CI", "--secret-stdin", "--when", "n = 1, 2"],
    env,
    "\uFEFFpasted one\r\n",
  );
  expect([set.stdout.includes("n=1,2"), set.stdout.includes("pasted")]).toEqual([true, false]);
  await github({ n: 3 }, { secret: "pasted one" });
  expect((await wakelane(["hook", "log", "ci"], env)).stdout).toMatch(
    /filtered +workflow_run +file_\w+ +n is not 1 or 2\./,
  );
  const replayed = await wakelaneJson(["hook", "replay", "ci", (await log())[0]?.id as string], env);
  expect(await open()).toMatchObject([{ id: replayed.handoff_id }]);

  const added = await wakelane(["hook", "add", "pay", "--lane", "coder", "--kind", "Stripe"], env);
  expect(added.stdout).toContain("`wakelane hook set pay --secret-stdin`");
  expect(added.stdout).not.toContain("wlh_");
});

test("conditions are read as people type them, and what they cannot mean is refused", () => {
  const when = { a: ["x", "y z", "w"], b: 'one, "two"', c: "", d: "it's" };
  expect(readConditions(["\uFEFFa = x, y z\r", "", "a=='w'", 'b="one, \\"two\\""', 'c=""', "d=it's"])).toEqual(when);
  expect(readConditions(writeConditions(when))).toEqual(when);
  for (const line of ["a", "a=", "a!=b", "a>=1", "a: b", 'a="b'])
    expect(() => readConditions([line])).toThrow("PATH=VALUE");
});
