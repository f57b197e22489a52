import type { Migration } from "./schema-words.js";

export const hooks: Migration = ({ serial, int, table, keyedTable }) => `
  CREATE TABLE hooks (
    seq ${serial},
    id TEXT NOT NULL UNIQUE,
    account_id ${int} NOT NULL REFERENCES accounts,
    lane_id ${int} NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    conditions TEXT NOT NULL, -- JSON
    secret TEXT NOT NULL, -- sealed
    old_secret TEXT, -- sealed
    old_secret_until ${int},
    needs_secret ${int} NOT NULL,
    created_at ${int} NOT NULL,
    last_call_at ${int},
    last_handoff_at ${int} NOT NULL DEFAULT 0,
    owed_ms ${int} NOT NULL DEFAULT 0, -- how long after that it has its whole burst again
    bad_calls ${int} NOT NULL DEFAULT 0, -- in a row
    last_bad_at ${int} NOT NULL DEFAULT 0,
    mended_at ${int} NOT NULL DEFAULT 0, -- when a good call last ended the alert about bad ones
    turned_away_at ${int} NOT NULL DEFAULT 0, -- when a good call was last refused
    instructions TEXT NOT NULL,
    UNIQUE (account_id, name)
  ) ${table};

  CREATE TABLE hook_calls (
    seq ${serial},
    id TEXT NOT NULL UNIQUE,
    account_id ${int} NOT NULL,
    hook_id TEXT NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT,
    event TEXT,
    mark TEXT,
    file_id TEXT,
    size ${int} NOT NULL,
    handoff_id TEXT,
    at ${int} NOT NULL
  ) ${table};
  CREATE INDEX hook_calls_by_hook ON hook_calls (hook_id, seq);
  CREATE INDEX hook_calls_by_outcome ON hook_calls (hook_id, outcome, seq, size);
  CREATE INDEX hook_calls_by_mark ON hook_calls (mark) WHERE mark IS NOT NULL;
  CREATE INDEX hook_calls_by_file ON hook_calls (file_id) WHERE file_id IS NOT NULL;

  -- One for each call that was taken. They outlast the log, as some signatures never grow old.
  CREATE TABLE hook_marks (
    hook_id TEXT NOT NULL,
    mark TEXT NOT NULL,
    PRIMARY KEY (hook_id, mark)
  ) ${keyedTable};

  ALTER TABLE files ADD COLUMN hook_id TEXT;
  CREATE INDEX files_by_hook ON files (hook_id, seq) WHERE hook_id IS NOT NULL;
  CREATE INDEX items_from_hooks ON items (lane_id, sender) WHERE closed_at IS NULL AND substr(sender, 1, 5) = 'hook:';
  CREATE INDEX items_from_hooks_by_time ON items (lane_id, landed_at) WHERE substr(sender, 1, 5) = 'hook:';
  ALTER TABLE runners ADD COLUMN max_per_hour ${int}; -- as its last run was asked for
`;
