import type { Page } from "playwright-core";
import { expect } from "vitest";
import { openConsole, test } from "../support/browser.js";
import { runnerOf } from "../support/runs.js";
import { MINUTE, startWorld } from "../support/world.js";
import { checkLooks } from "./check-looks.js";

async function startTeam() {
  const world = await startWorld();
  const [planner, coder] = [await world.lane("planner"), await world.lane("coder"), await world.lane("senior")];
  const task = await planner.sendHandoff({ to: "coder", summary: "Mend the login page" });
  const page = await openConsole(world);
  const press = (name: string) => page.getByRole("button", { name, exact: true }).first().click();
  return { world, owner: world.owner, planner, coder, task, page, press };
}

async function submitDialog(page: Page, name: string) {
  await page.getByRole("dialog").getByRole("button", { name }).click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

test("the owner tries stalled work again, pauses a lane, and moves, fails and cancels handoffs", async () => {
  const { world, owner, planner, coder, task, page, press } = await startTeam();
  for (let count = 0; count < 4; count++) {
    await runnerOf(coder).run(undefined, { exit_code: 1, spent: { cost_usd: 0.42, input_tokens: 52_000 } });
    await world.pass(10 * MINUTE);
  }
  await page.reload();
  await page.getByRole("article").getByRole("link", { name: /^run_/ }).first().click();
  await page.getByText("$0.42").waitFor();
  await page.getByRole("link", { name: "coder" }).click();
  const tryAgain = page.getByRole("article").getByRole("button", { name: "Try again" });
  await tryAgain.waitFor();
  await page.getByRole("article").getByRole("link", { name: /^run_/ }).waitFor();
  await checkLooks(page, "stalled-lane");
  await tryAgain.click();
  await tryAgain.waitFor({ state: "detached" });
  expect((await owner.getHandoff({ id: task.id })).stalled).toBe(false);

  await press("Pause lane");
  await page.getByRole("button", { name: "Resume lane" }).waitFor();
  expect((await owner.explain({ id: task.id })).state).toBe("paused");
  await press("Resume lane");
  await page.getByRole("button", { name: "Pause lane" }).waitFor();

  await press("Move");
  await page.getByRole("dialog").getByRole("option", { name: "senior" }).waitFor({ state: "attached" });
  expect(await page.getByLabel("New lane").inputValue()).toBe("");
  await page.getByLabel("New lane").selectOption("senior");
  await submitDialog(page, "Move to a lane");
  expect((await owner.getHandoff({ id: task.id })).to).toBe("senior");

  await planner.sendHandoff({ to: "coder", summary: "Rewrite it", thread_id: task.thread_id });
  await page.goto(`${world.server.url}/threads/${task.thread_id}`);
  await press("Close as failed");
  await page.getByLabel("What went wrong").fill("No designs");
  await submitDialog(page, "Close as failed");
  await page.getByText("failed", { exact: true }).nth(1).waitFor();
  await checkLooks(page, "failed-thread");
  await press("Cancel");
  await page.getByLabel("Reason").fill("Not now");
  await submitDialog(page, "Cancel handoff");
  await page.getByText("cancelled", { exact: true }).nth(1).waitFor();
  expect((await planner.listHandoffs()).data.filter(({ is_result }) => is_result)).toMatchObject([
    { summary: "Failed: No designs" },
    { summary: "Cancelled: Not now" },
  ]);
});

test("a run's output is live text that follows its end until the owner scrolls up, and a budget is set", async () => {
  const { world, owner, coder, task, page, press } = await startTeam();
  const id = (await runnerOf(coder).start())?.id ?? "";
  let offset = 0;
  const output = page.getByRole("log");
  async function print(lastLine: string) {
    const text = `${"\x1b[32mok\x1b[0m a check has passed\n".repeat(80)}${lastLine}\n`;
    offset = (await coder.addRunOutput({ id, offset, text })).printed;
    await output.getByText(lastLine).waitFor();
  }
  const place = () =>
    output.evaluate((box) => ({ above: box.scrollTop, below: box.scrollHeight - box.scrollTop - box.clientHeight }));

  await page.goto(`${world.server.url}/runs/${id}`);
  await print("<b>First</b>");
  await print("Second");
  expect((await place()).below).toBeLessThan(2);
  await output.evaluate((box) => box.scrollTo(0, 0));
  await print("Credit balance is too low");
  expect((await place()).above).toBe(0);
  await coder.finishRun({ id, exit_code: 1, spent: { cost_usd: 1.5, input_tokens: 12_000, output_tokens: 300 } });
  await page.getByText("12,000 in, 300 out").waitFor();
  await checkLooks(page, "run");
  await page.getByRole("link", { name: task.id }).click();
  await page.getByText("Mend the login page").waitFor();

  await page.goto(`${world.server.url}/lanes/coder`);
  await page.getByRole("table", { name: "Spending by day" }).getByText("$1.50").waitFor();
  await page.getByLabel("Dollars a day").fill("$1");
  await page.getByLabel("Tokens a day").fill("2M");
  await press("Save budget");
  await page.getByText("Today's is spent").waitFor();
  expect((await owner.getSpending({ lane: "coder" })).budgets).toMatchObject([{ usd: 1, tokens: 2_000_000 }]);
  await page.getByRole("link", { name: "run, exit 1" }).click();
  await output.getByText("Credit balance is too low").waitFor();
});
