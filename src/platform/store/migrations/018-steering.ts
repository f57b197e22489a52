import type { Migration } from "./schema-words.js";

export const steering: Migration = ({ int }) => `
  ALTER TABLE notes ADD COLUMN outcome TEXT; -- of a closed handoff or a result; null for done
  ALTER TABLE lanes ADD COLUMN paused_at ${int};
`;
