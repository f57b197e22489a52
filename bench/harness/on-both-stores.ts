import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { newPostgresStore } from "../contenders/wakelane.js";
import type { RunOptions } from "./rounds.js";

/** Runs `measure` against a new server on each store that takes part. Resolves to its rows, by the store's name. */
export async function onBothStores<Row>(
  { only }: RunOptions,
  measure: (storeSettings: Record<string, string>) => Promise<Row>,
) {
  const table: Record<string, Row> = {};
  const folder = await mkdtemp(join(tmpdir(), "wakelane-bench-"));
  try {
    if (!only || only.includes("sqlite")) table.SQLite = await measure({ WAKELANE_DATA: folder });
    if (!only || only.includes("postgres")) table.PostgreSQL = await measure(await newPostgresStore());
  } finally {
    await rm(folder, { recursive: true });
  }
  return table;
}
