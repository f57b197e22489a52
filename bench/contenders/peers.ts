import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { newDatabase, startRedis } from "../harness/databases.js";
import { peakMemoryOf, startServerProcess } from "../harness/server-process.js";
import type { Contender, Setup } from "./contender.js";

const PEERS = fileURLToPath(new URL("../peers/", import.meta.url));

/** The ceiling: the same HTTP in and the same signed call out, with nothing in between. */
export const relay: Contender = {
  name: "Relay with no store",
  start: (setup) => startGlued(fileURLToPath(new URL("relay-server.ts", import.meta.url)), setup),
};

export const bullmq: Contender = {
  name: "BullMQ on Redis",
  async start(setup) {
    const redis = await startRedis(setup.folder);
    const server = await startPeer("bullmq-server.ts", setup, {
      REDIS_PORT: String(redis.port),
    });
    return {
      ...server,
      peakMemoryMb: () => server.peakMemoryMb() + peakMemoryOf(redis.pid),
      stop: () => server.stop().finally(redis.stop),
    };
  },
};

export const pgBoss: Contender = {
  name: "pg-boss on PostgreSQL",
  start: async (setup) => startPeer("pg-boss-server.ts", setup, { DATABASE_URL: await newDatabase() }),
};

/** The peers have a package of their own, which keeps them out of Wakelane's dependencies. */
function startPeer(file: string, setup: Setup, env: Record<string, string>) {
  if (!existsSync(join(PEERS, "node_modules")))
    execFileSync("npm", ["ci", "--ignore-scripts"], { cwd: PEERS, stdio: "inherit" });
  return startGlued(join(PEERS, file), setup, env);
}

async function startGlued(file: string, { target, nodeFlags }: Setup, env = {}) {
  // Compiled ahead, so that no peer is charged for a TypeScript loader's memory.
  const outfile = file.replace(/\.ts$/, ".built.mjs");
  await build({ entryPoints: [file], outfile, bundle: true, packages: "external", format: "esm", platform: "node" });
  const server = await startServerProcess([...nodeFlags, outfile], {
    TARGET_URL: target.url,
    TARGET_SECRET: target.secret,
    ...env,
  });
  return { ...server, key: "unchecked" };
}
