import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { CommandUnknownOpts } from "@commander-js/extra-typings";
import { expect, test } from "vitest";
import { createProgram } from "../../src/cli/program.js";
import { type Operation, routeOf } from "../../src/contract/operation.js";
import { operations } from "../../src/contract/operations.js";
import { TOOLS } from "../../src/doors/mcp/tools.js";
import { loadPlans } from "../../src/platform/config/plans.js";
import { readSettings } from "../../src/platform/config/settings.js";
import { wakeBody, wakeHeaders } from "../../src/waking/transports/webhook.js";
import { blocksOf, CHECKOUT, DOCS_PAGES, read, rowsOf } from "./markdown.js";

const ALL_PAGES = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", ...DOCS_PAGES];

function firstCells(page: string) {
  return rowsOf(page).map(([first = ""]) => first);
}

test("the settings table lists exactly the settings that the server reads", () => {
  const asked = new Set<string | symbol>();
  readSettings(new Proxy({}, { get: (_, name) => void asked.add(name) }));

  const listed = firstCells("docs/operating.md").flatMap((cell) => cell.match(/WAKELANE_\w+/g) ?? []);
  expect(new Set(listed)).toEqual(asked);
});

test("the plans table has the built-in plans", () => {
  const plans = [...loadPlans(undefined)].map(([name, plan]) => [name, ...Object.values(plan)].map(String));

  expect(rowsOf("docs/operating.md")).toEqual(expect.arrayContaining(plans));
});

test("the routes table lists exactly the API's routes, with their keys, fields and client methods", () => {
  const defined = Object.entries<Operation>(operations).map(([name, operation]) => {
    const { method, path, pathFields } = routeOf(operation);
    const fields = Object.keys(operation.input.shape).filter(
      (field) => ![...pathFields, "limit", "cursor"].includes(field),
    );
    return [`${method} /v1${path}`, { key: operation.access, fields: new Set(fields), name }];
  });

  const listed = rowsOf("docs/api.md")
    .filter(([route = ""]) => /^[A-Z]+ \/v1\//.test(route))
    .map(([route, key = "", takes = "", name]) => {
      const fields = new Set(takes.replace(/\(.*?\)/g, "").match(/\w+/g));
      return [route, { key: key.toLowerCase(), fields, name }];
    });
  expect(Object.fromEntries(listed)).toEqual(Object.fromEntries(defined));
});

test("the tools table lists exactly the MCP tools, with their routes", () => {
  const defined = Object.entries(TOOLS).map(([name, { operation }]) => [
    name,
    operations[operation].route.replace(" ", " /v1"),
  ]);

  expect(rowsOf("docs/mcp.md").filter(([, route = ""]) => route.includes(" /v1/"))).toEqual(defined);
});

test("the errors table lists exactly the codes that the API can answer with", () => {
  const source = readdirSync(join(CHECKOUT, "src"), { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".ts"))
    .map((file) => read(`src/${file}`))
    .join("\n");
  const raised = [...source.matchAll(/(?:(?:Refusal|super)\(\s*(\d{3}),|(?:conflict|OwnerMustHear)\()\s*"(\w+)"/g)]
    // Only an operator command raises this one.
    .filter(([, , code]) => code !== "account_exists")
    .map(([, status = "409", code]) => `${status} ${code}`);

  const listed = rowsOf("docs/api.md").filter(([status = ""]) => /^\d{3}$/.test(status));
  expect(new Set(listed.map(([status, code]) => `${status} ${code}`))).toEqual(new Set(raised));
});

test("the command line's page lists exactly its commands", () => {
  const leavesOf = (command: CommandUnknownOpts): string[] =>
    command.commands.length === 0
      ? [command.name()]
      : command.commands.flatMap(leavesOf).map((leaf) => `${command.name()} ${leaf}`);

  const listed = firstCells("docs/cli.md").flatMap((cell) => cell.match(/^wakelane( [a-z-]+)+/g) ?? []);
  expect(new Set(listed)).toEqual(new Set(leavesOf(createProgram())));
});

test("the sample wake has the fields, their order and the headers of a real one", () => {
  const sample = JSON.parse(blocksOf("docs/wakes.md").find(({ marks }) => marks.name === "wake")?.code ?? "");
  const item = { kind: "handoff", object_id: sample.handoff_id, sender: sample.from, summary: sample.summary } as const;
  const at = Date.parse(sample.at);

  const body = JSON.stringify(wakeBody("https://wakelane.example.com", sample.lane, sample.batch_id, [item], at));

  expect(JSON.stringify(sample)).toBe(body);
  expect(firstCells("docs/wakes.md").flatMap((cell) => cell.split(", "))).toEqual(
    expect.arrayContaining(Object.keys(wakeHeaders(["secret"], sample.batch_id, at, body))),
  );
});

test("the README links to every page", () => {
  expect(DOCS_PAGES.filter((page) => !read("README.md").includes(`](${page})`))).toEqual([]);
});

test("every link between pages leads to a file, and to a heading if it names one", () => {
  const anchorsOf = (page: string) =>
    [...read(page).matchAll(/^#+ (.*)$/gm)].map(([, heading = ""]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );

  const broken = ALL_PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)]
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(join(CHECKOUT, target)) || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test("every npm script that a page names exists", () => {
  const named = ALL_PAGES.flatMap((page) => [...read(page).matchAll(/npm (?:run ([\w:]+)|(start|test))/g)]);

  expect(Object.keys(JSON.parse(read("package.json")).scripts)).toEqual(
    expect.arrayContaining(named.map(([, script, shorthand]) => script ?? shorthand)),
  );
});
