import type { Migration } from "./schema-words.js";

export const schedules: Migration = () => "SELECT 1;";
