import type { TestProject } from "vitest/node";
import { startPostgres } from "./postgres.js";
import { findInitdb } from "./programs.js";

declare module "vitest" {
  interface ProvidedContext {
    /** Undefined in the SQLite run, and null if PostgreSQL is not installed. */
    postgresUrl?: string | null;
  }
}

export default async function setUp(project: TestProject) {
  const initdb = findInitdb();
  if (!initdb) console.warn("PostgreSQL was not found (no initdb on PATH), so its run of the suite is skipped.");
  const postgres = initdb ? await startPostgres(initdb) : undefined;
  project.provide("postgresUrl", postgres?.url ?? null);
  return () => postgres?.stop();
}
