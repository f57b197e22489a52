import { expect } from "vitest";
import { startWorld, test } from "../support/world.js";

const NOTES = {
  cpp: "Port the parser to C++, please",
  c: "Plan c is the last resort",
  percent: "Coverage is at 100%",
  and: 'She said "salt AND pepper"',
  accents: "Café menu for Zoë",
  japanese: "週次レポートを作成する",
  russian: "Отчёт за неделю",
  address: "Write to bob@example.com about file_name.txt",
};

test("a query is text: every word must occur, and nothing in it is syntax", async () => {
  const world = await startWorld();
  for (const [name, body] of Object.entries(NOTES)) await world.owner.storeNote({ summary: `n${name}`, body });
  await (await world.addAccount("other")).storeNote({ summary: "Another account's parser" });

  for (const [q, ...expected] of [
    ["PARSER", "cpp"],
    ["please port", "cpp"],
    ["parser resort"],
    ["parser OR resort"],
    ["c++", "cpp"],
    ["%", "percent"],
    ["100%", "percent"],
    ["AND", "and"],
    ['"salt', "and"],
    ['"', "and"],
    ["pepper?", "and"],
    ["cafe zoe", "accents"],
    ["レポート", "japanese"],
    ["ОТЧЁТ", "russian"],
    ["bob@example.com", "address"],
    ["file_name", "address"],
    ["naddress", "address"],
    ["pars*"],
    ["terms: NEAR(a b) '; DROP TABLE notes; -- \\ {} §1"],
    ["\u200b"],
    ["\0"],
  ] as [string, ...string[]][]) {
    const { data } = await world.owner.listNotes({ q });
    expect(
      data.map(({ summary }) => summary.slice(1)),
      q,
    ).toEqual(expected);
  }
});

test("the end of the largest body is searchable, also if it is all different words or one long one", async () => {
  const { owner } = await startWorld();
  const words = Array.from({ length: 50_000 }, (_, index) => index.toString(36)).join(" ");
  await owner.storeNote({ summary: "many", body: `${words} needle` });
  await owner.storeNote({ summary: "long", body: `${"x".repeat(260_000)} needle` });
  expect((await owner.listNotes({ q: "needle" })).data).toHaveLength(2);
});
