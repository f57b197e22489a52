import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Database from "better-sqlite3";
import pg from "pg";
import { test as anyTest, inject, onTestFinished } from "vitest";

const postgresUrl = inject("postgresUrl");

export const onPostgres = postgresUrl !== undefined;

/** For tests that run on both stores. */
export const test = anyTest.skipIf(postgresUrl === null);

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "wakelane-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The settings that name a new, empty store of the kind that this run tests. */
export async function newStore(): Promise<Record<string, string>> {
  const WAKELANE_DATA = temporaryFolder();
  if (!postgresUrl) return { WAKELANE_DATA };
  const name = `test_${randomBytes(8).toString("hex")}`;
  await onDatabase(`${postgresUrl}/postgres`, `CREATE DATABASE ${name}`);
  onTestFinished(async () => void (await onDatabase(`${postgresUrl}/postgres`, `DROP DATABASE ${name} WITH (FORCE)`)));
  return {
    WAKELANE_DATA,
    WAKELANE_DATABASE_URL: `${postgresUrl}/${name}`,
    WAKELANE_MASTER_KEY: randomBytes(32).toString("base64"),
  };
}

/** Runs a statement behind the product's back, to cause a fault or to see what is on disk. */
export async function inStore(env: Record<string, string | undefined>, statement: string) {
  if (env.WAKELANE_DATABASE_URL) return onDatabase(env.WAKELANE_DATABASE_URL, statement);
  const database = new Database(join(env.WAKELANE_DATA ?? "", "wakelane.db"));
  try {
    const prepared = database.prepare(statement);
    return prepared.reader ? prepared.all() : prepared.run() && [];
  } finally {
    database.close();
  }
}

async function onDatabase(url: string, statement: string) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(statement).finally(() => client.end())).rows;
}
