import type { RunOptions } from "../harness/rounds.js";
import { bullmq, pgBoss, relay } from "./peers.js";
import { wakelaneOnPostgres, wakelaneOnSqlite } from "./wakelane.js";

/** A contender listed here gets a row in each wake scenario. */
export const CONTENDERS = { relay, bullmq, sqlite: wakelaneOnSqlite, "pg-boss": pgBoss, postgres: wakelaneOnPostgres };

export function contendersOf({ only }: RunOptions) {
  return Object.entries(CONTENDERS).flatMap(([name, contender]) => (!only || only.includes(name) ? [contender] : []));
}
