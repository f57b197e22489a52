import type { Migration } from "./schema-words.js";

export const runs: Migration = () => "SELECT 1;";
