import { execSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";

rmSync("dist", { recursive: true, force: true });
execSync("tsc -p tsconfig.build.json", { stdio: "inherit" });
execSync("vite build console --logLevel warn", { stdio: "inherit" });
chmodSync("dist/cli/main.js", 0o755);
