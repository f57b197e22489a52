import { expect } from "vitest";
import { hasLoaded, openConsole, seriousViolations, test } from "../support/browser.js";
import { githubHeaders } from "../support/hooks.js";
import { startWorld } from "../support/world.js";

test("the owner adds a hook, sees its secret once, replays a filtered call and changes the filter", async () => {
  const world = await startWorld();
  const coder = await world.lane("coder");
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/webhooks`);
  await page.getByLabel("Name").fill("ci");
  await page.getByLabel("Lane to wake").selectOption("coder");
  await page.getByLabel("Only when").fill("result = failure");
  await page.getByRole("button", { name: "Add hook" }).click();
  const secret = await page.getByText(/^wlh_/).innerText();
  const url = await page.getByText(/^http.*\/hooks\/hook_\w+$/).innerText();
  expect(await seriousViolations(page)).toEqual([]);
  const body = '{"result":"success"}';
  await fetch(world.server.url + new URL(url).pathname, {
    method: "POST",
    body,
    headers: await githubHeaders(secret, body),
  });

  await page.getByRole("link", { name: "ci", exact: true }).click();
  await page.getByText("result is not failure.").waitFor();
  await page.getByRole("button", { name: "Replay" }).click();
  await page.getByText(/^The owner replayed/).waitFor();
  await page.getByLabel("Only when").fill("result=failure,cancelled");
  await page.getByRole("button", { name: "Save hook" }).click();
  await page.getByText("Saved.", { exact: true }).waitFor();
  await hasLoaded(page);

  expect(await page.content()).not.toContain(secret);
  expect(await seriousViolations(page)).toEqual([]);
  expect((await coder.listHandoffs()).data).toMatchObject([{ from: "hook:ci" }]);
  expect((await world.owner.getHook({ id: "ci" })).when).toEqual({ result: ["failure", "cancelled"] });
});

test("a hook's secret is offered until it is replaced elsewhere", async () => {
  const world = await startWorld();
  await world.lane("coder");
  const { id } = await world.owner.createHook({ name: "ci", lane: "coder", kind: "github" });
  const page = await openConsole(world);
  await page.goto(`${world.server.url}/webhooks/${id}`);
  await page.getByRole("button", { name: "Replace secret" }).click();
  await page.getByText(/^wlh_/).waitFor();

  await world.owner.updateHook({ id, new_secret: true });

  await page.getByText(/^wlh_/).waitFor({ state: "detached" });
});
