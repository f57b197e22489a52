import type { Migration } from "./schema-words.js";

export const reopening: Migration = ({ int }) => `
  ALTER TABLE notes ADD COLUMN round ${int} NOT NULL DEFAULT 0; -- how often the handoff had been reopened
    ALTER TABLE items ADD COLUMN gist TEXT; -- what a push says of it
    ALTER TABLE deliveries ADD COLUMN dropped_plans TEXT; -- JSON: its entries in later, when it was rejected
  DROP INDEX notes_one_result;
  CREATE UNIQUE INDEX notes_one_result ON notes (result_of, from_lane_id, round) WHERE result_of IS NOT NULL;
`;
