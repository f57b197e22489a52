import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { findProgram } from "./programs.js";

export const nginx = findProgram("nginx", ["/usr/sbin"]);

/** Serves one site's configuration from a folder, until the test ends. */
export async function runNginx(folder: string, site: string) {
  const temporaryPaths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${use};`);
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; pid nginx.pid; error_log stderr notice; events {}
    http { access_log off; ${temporaryPaths.join(" ")} ${site} }`,
  );
  const child = spawn(nginx as string, ["-p", folder, "-c", "nginx.conf", "-e", "stderr"]);
  const closed = once(child, "close");
  onTestFinished(async () => {
    child.kill();
    await closed;
  });
  await new Promise<void>((resolve, reject) => {
    let log = "";
    child.stderr.on("data", (chunk) => {
      log += chunk;
      if (log.includes("start worker process")) resolve();
    });
    child.on("close", () => reject(new Error(`nginx did not start:\n${log}`)));
  });
}
