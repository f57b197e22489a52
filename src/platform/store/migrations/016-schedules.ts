import type { Migration } from "./schema-words.js";

export const schedules: Migration = ({ serial, int, table }) => `
  CREATE TABLE schedules (
    seq ${serial},
    id TEXT NOT NULL UNIQUE,
    account_id ${int} NOT NULL REFERENCES accounts,
    lane_id ${int} NOT NULL REFERENCES lanes, -- whose lock guards this row
    summary TEXT NOT NULL,
    body TEXT NOT NULL,
    cron TEXT NOT NULL,
    timezone TEXT NOT NULL,
    next_at ${int}, -- null while it is paused
    ticked_at ${int}, -- every tick up to this time has been sent or skipped
    handoff_id TEXT, -- the last one, which may have been deleted since
    skips ${int} NOT NULL DEFAULT 0, -- since that handoff
    created_at ${int} NOT NULL
  ) ${table};
  CREATE INDEX schedules_by_account ON schedules (account_id, seq);
`;
