// Lets `npm start` and `npm test` work on a fresh clone: installs and builds, but only what is out of date.
import { execSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const run = (command) => execSync(command, { stdio: "inherit" });

if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  console.log("Installing. Where SQLite has to be compiled, this takes a minute or two.");
  run("npm ci --include=dev");
}

const sources = ["src", "console"].flatMap((folder) =>
  readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
);
if (sources.some((source) => changedAt(source) > changedAt("dist/cli/main.js"))) run("npm run build");
