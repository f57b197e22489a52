import type { Migration } from "./schema-words.js";

export const steering: Migration = ({ int }) => `
  ALTER TABLE notes ADD COLUMN outcome TEXT; -- of a closed handoff or a result; null for done
  CREATE INDEX notes_by_source ON notes (account_id, source, seq) WHERE source IS NOT NULL;
  CREATE INDEX notes_failed_by_source ON notes (account_id, source, seq) WHERE source IS NOT NULL AND outcome = 'failed';
  CREATE INDEX notes_by_about ON notes (about, seq) WHERE about IS NOT NULL;
  CREATE INDEX approvals_by_about ON approvals (about, seq) WHERE about IS NOT NULL;
  ALTER TABLE lanes ADD COLUMN paused_at ${int};
`;
