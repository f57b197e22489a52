import type { Migration } from "./schema-words.js";

export const steering: Migration = ({ int }) => `
  ALTER TABLE notes ADD COLUMN outcome TEXT; -- of a closed handoff or a result; null for done
    CREATE INDEX notes_by_source ON notes (account_id, source, seq) WHERE source IS NOT NULL;
  ALTER TABLE lanes ADD COLUMN paused_at ${int};
`;
