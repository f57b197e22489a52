import { readFileSync } from "node:fs";
import type { Locator, Page } from "playwright-core";
import { expect } from "vitest";
import { openConsole, test } from "../support/browser.js";
import { message } from "../support/mail.js";
import { startSendingWorld } from "../support/relay.js";
import { startBusyAccount } from "./busy-account.js";
import { stopClock } from "./stopped-clock.js";

/** Two of these only lead on to another page, and consent.test.ts has the third. */
const NOT_SCREENS = ["/sign-in", "/notes/:id", "/consent/:id"];
/** These take the other buttons of their row with them, so they are the last on their screen. */
const DECIDES = /^(Call off|Cancel|Close|Reject|Approve|Release|Answer|Discard)/;
/** These take other screens' buttons too, so they have a round of their own. */
const DESTROYS = /^(Delete|Remove|Give up|Revoke)/;

const fromStranger = (nth: number) => message({ From: `stranger${nth}@vendor.test`, Subject: `Offer ${nth}` });

/** More of each kind than Home shows, so that another always takes the place of the one that is decided. */
async function startCrowdedAccount() {
  const setting = await startBusyAccount();
  const { agent, owner, receive, write, relay } = setting;
  for (let nth = 0; nth < 9; nth++) {
    await receive(fromStranger(nth));
    await write({ to: `customer${nth}@other.test` });
    await agent.sendHandoff({ to: "owner", summary: `Question ${nth}` });
    await agent.sendHandoff({ to: "coder", summary: `Task ${nth}` });
  }
  relay.refuse = () => "550 5.1.1 No such user";
  const { approval_id } = await write({ to: ["gone1@other.test", "gone2@other.test", "gone3@other.test"] });
  await owner.approve({ id: approval_id as string });
  await setting.world.settle();
  relay.refuse = () => undefined;
  return setting;
}

const controlsIn = (place: Locator) => place.locator("button:visible:enabled, [role=switch]:enabled");

/** Each control on the screen by its section and words, without the numbers that tell one row's from the next. */
const namesOf = (controls: Locator) =>
  controls.evaluateAll((all) =>
    all.map((control) => ({
      section:
        control
          .closest("section")
          ?.querySelector("h2")
          ?.textContent?.replace(/ \(\d+\)/, "") ?? "",
      words: (control.ariaLabel || control.textContent || control.closest("label")?.textContent || "").replace(
        /\d+/g,
        "",
      ),
    })),
  );

async function fillWhatIsRequired(control: Locator, url: string) {
  const isSubmit = (await control.getAttribute("type")) === "submit";
  if (!isSubmit) return;
  for (const field of await control.locator("xpath=ancestor::form").locator("[required]").all()) {
    if (await field.inputValue()) continue;
    const name = (await field.getAttribute("name")) ?? "";
    if (await field.locator("option").count()) await field.selectOption({ index: 1 }, { force: true });
    else await field.fill({ url, when: "2h" }[name] ?? `some-${name}-typed`, { force: true });
  }
}

/** As a link does, since a reload would start the clock again. */
const goTo = (page: Page, path: string) => page.evaluate((path) => history.pushState(null, "", path), path);

test.for([
  ["laptop", 1200, false, 500],
  ["phone", 360, true, 200],
] as const)(
  "on a %s a double click on any button of any screen presses once",
  { timeout: 600_000 },
  async ([, width, hasTouch, apartMs]) => {
    const { world, views } = await startCrowdedAccount();
    const routes = [...readFileSync("console/app.tsx", "utf8").matchAll(/<Route path="(.*?)"/g)].map(
      ([, path]) => path,
    );
    const isVisited = (route: string) =>
      Object.values(views).some((view) => new RegExp(`^${route.replace(/:\w+/, "[^/]+")}(\\?|$)`).test(view));
    expect(routes.filter((route) => !isVisited(route))).toEqual(NOT_SCREENS);

    const page = await openConsole(world, { viewport: { width, height: 800 }, hasTouch, isMobile: hasTouch });
    // The server would take these on to another service.
    await page.route(/\/v1\/.*(telegram|mailbox)/, (route) =>
      route.request().method() === "GET" && !route.request().url().includes("mailbox-servers")
        ? route.fallback()
        : route.fulfill({ status: 400, json: { error: { code: "refused", message: "Not in this test." } } }),
    );
    const { settle, doubleClick } = await stopClock(page, { hasTouch });
    const dialog = page.getByRole("dialog");
    const tried = new Set<string>();
    const changing = new Set<string>();

    async function check(control: Locator, words: string, where: string) {
      await fillWhatIsRequired(control, world.receiver.url);
      const { presses, changes } = await doubleClick(control, apartMs);
      expect.soft([...presses.slice(1), ...changes.slice(1)], `${words} in ${where}`).toEqual([]);
      if (changes.length > 0) changing.add(words.split(" ")[0] as string);
    }

    // Backwards, as a list comes before the page of its entry, and could take the entry away.
    const screens = Object.entries(views).reverse();
    for (const [nth, [view, path]] of [...screens, ...screens].entries()) {
      const isSecondRound = nth >= screens.length;
      for (;;) {
        await goTo(page, path);
        await settle();
        const controls = controlsIn(page.locator("main"));
        const untried = (await namesOf(controls))
          .map(({ section, words }, index) => ({ index, words, where: `${view}/${section}` }))
          .filter(({ words, where }) => !tried.has(`${where}/${words}`) && (isSecondRound || !DESTROYS.test(words)));
        const next = untried.find(({ words }) => !DECIDES.test(words)) ?? untried[0];
        if (!next) break;
        tried.add(`${next.where}/${next.words}`);
        await check(controls.nth(next.index), next.words, next.where);
        const confirm = controlsIn(dialog).filter({ hasText: /\w/, hasNotText: /^(Cancel|Back)$/ });
        if (await confirm.count()) await check(confirm.last(), next.words, `its dialog, ${next.where}`);
        if (await dialog.count()) await dialog.press("Escape");
      }
    }
    // The sweep has reached the buttons that matter most.
    expect([...changing]).toEqual(
      expect.arrayContaining(["Release", "Reject", "Approve", "Close", "Clear", "Pause", "Rotate"]),
    );
  },
);

test("a list that another device has moved is held from the pointer for a moment, and never from the keyboard", async () => {
  const { world, owner, receive } = await startSendingWorld();
  const held = [];
  for (let nth = 0; nth < 9; nth++) held.push(await receive(fromStranger(nth)));
  const page = await openConsole(world);
  const { pass, settle, aimAt, takeTally, doubleClick } = await stopClock(page);
  const release = page.getByRole("button", { name: "Release", exact: true }).first();

  const click = await aimAt(release);
  await owner.rejectDelivery({ id: held[0].id });
  while (await page.getByText("Offer 0").count()) await pass(100);
  await pass(200);
  await click();
  expect([await takeTally(), await release.evaluate((button) => getComputedStyle(button).filter)]).toEqual([
    { presses: [], changes: [] },
    "opacity(0.55)",
  ]);
  await release.press("Enter");
  await settle();
  expect((await takeTally()).changes).toEqual([`POST /v1/deliveries/${held[1].id}/release`]);
  expect(await page.locator("section:focus h2").innerText()).toBe("Held mail (7)");

  // Without the guard, the same double click does release two.
  expect((await doubleClick(release, 300)).changes).toHaveLength(1);
  await page.evaluate(() => document.styleSheets[0]?.insertRule("* { pointer-events: auto !important }"));
  expect((await doubleClick(release, 300)).changes).toHaveLength(2);
});
