import type { Contender } from "./contender.js";
import { relay } from "./relay.js";
import { wakelaneOnSqlite } from "./wakelane.js";

export { relay, wakelaneOnSqlite };

/** A contender listed here gets a row in each wake scenario. */
export const CONTENDERS: Contender[] = [relay, wakelaneOnSqlite];
