import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startReader } from "../docs/examples.js";

const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
const manifest = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));

const folder = mkdtempSync(join(tmpdir(), "wakelane-package-"));
const project = join(folder, "project");
const installed = join(project, "node_modules/wakelane");

function run(program: string, args: string[], { cwd = project, env = {} } = {}) {
  return promisify(execFile)(program, args, { cwd, env: { PATH: process.env.PATH, HOME: folder, ...env } });
}

function link(dependency: string) {
  const path = join(project, "node_modules", dependency);
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(join(CHECKOUT, "node_modules", dependency), path);
}

/** Packs a copy without `prepare`: npm 10 runs it in spite of --ignore-scripts, and it would rebuild dist/. */
async function pack() {
  const copy = join(folder, "checkout");
  const filter = (path: string) => !["node_modules", ".git"].includes(relative(CHECKOUT, path));
  cpSync(CHECKOUT, copy, { recursive: true, filter });
  const scripts = { ...manifest.scripts, prepare: undefined };
  writeFileSync(join(copy, "package.json"), JSON.stringify({ ...manifest, scripts }));
  await run("npm", ["pack", "--ignore-scripts", "--offline", "--no-update-notifier"], { cwd: copy });
  return join(copy, `wakelane-${manifest.version}.tgz`);
}

beforeAll(async () => {
  mkdirSync(installed, { recursive: true });
  await run("tar", ["-xzf", await pack(), "--strip-components=1", "-C", installed]);
  for (const dependency of Object.keys(manifest.dependencies)) link(dependency);
  mkdirSync(join(project, "node_modules/.bin"));
  symlinkSync(join(installed, manifest.bin.wakelane), join(project, "node_modules/.bin/wakelane"));
});

afterAll(() => rmSync(folder, { recursive: true, force: true }));

test("the package holds the build and the manual, and nothing else", () => {
  expect(readdirSync(installed).sort()).toEqual([
    "CHANGELOG.md",
    "LICENSE",
    "README.md",
    "dist",
    "docs",
    "package.json",
  ]);
});

test("its command serves, and its client talks to that server", async () => {
  const reader = await startReader({ PATH: `${join(project, "node_modules/.bin")}:${process.env.PATH}` });
  await reader.follow([{ language: "sh", marks: { until: "is ready at" }, code: "wakelane serve" }]);
  const created = await run("wakelane", ["account", "create", "acme", "--json"], { env: reader.env });
  writeFileSync(
    join(project, "send.mjs"),
    `import { createClient } from "wakelane/client";
    const client = createClient({ url: process.env.WAKELANE_URL, key: process.argv[2] });
    await client.sendHandoff({ to: "owner", summary: "From the package" });
    console.log(JSON.stringify(await client.listHandoffs()));`,
  );

  const { stdout } = await run("node", ["send.mjs", JSON.parse(created.stdout).owner_key], { env: reader.env });

  expect(JSON.parse(stdout).data).toMatchObject([{ summary: "From the package", status: "open" }]);
});

test("wakelane/client loads no server code", async () => {
  writeFileSync(
    join(project, "hooks.mjs"),
    `import { appendFileSync } from "node:fs";
    export function load(url, context, next) {
      appendFileSync("loaded.txt", url + "\\n");
      return next(url, context);
    }`,
  );
  writeFileSync(
    join(project, "load.mjs"),
    `import { register } from "node:module";
    register("./hooks.mjs", import.meta.url);
    await import("wakelane/client");`,
  );

  await run("node", ["load.mjs"]);

  const urls = readFileSync(join(project, "loaded.txt"), "utf8").trim().split("\n");
  const parts = urls.map((url) => /.*node_modules\/(wakelane\/dist\/[^/]+|[^/]+)/.exec(url)?.[1] ?? url);
  expect(new Set(parts)).toEqual(
    new Set([
      "wakelane/dist/client",
      "wakelane/dist/contract",
      "wakelane/dist/platform",
      "zod",
      "croner",
      "node:crypto",
      "node:events",
    ]),
  );
});

test("wakelane/client gives a TypeScript project real types", async () => {
  const compilerOptions = { strict: true, module: "nodenext", target: "es2022", types: [], noEmit: true };
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["consumer.mts"] }));
  writeFileSync(
    join(project, "consumer.mts"),
    `import { createClient, type Note, verifyWake } from "wakelane/client";
    const client = createClient({ url: "", key: "" });
    export const sent: Note = await client.sendHandoff({ to: "assistant", summary: "Hello" });
    export const verified: boolean = verifyWake("secret", new Headers(), "{}");
    // @ts-expect-error: summary is required.
    await client.sendHandoff({ to: "assistant" });
    // @ts-expect-error: lists have no bodies.
    (await client.listHandoffs()).data[0].body;`,
  );

  const checked = await run(join(CHECKOUT, "node_modules/.bin/tsc"), ["-p", "."]).catch((failure) => failure);

  expect(checked).toEqual({ stdout: "", stderr: "" });
});
