import type { Migration } from "./schema-words.js";

export const hooks: Migration = () => "SELECT 1;";
