import type { Migration } from "./schema-words.js";

export const runs: Migration = ({ serial, int, bytes, table }) => `
  ALTER TABLE runners ADD COLUMN stop TEXT; -- why the run under way was told to stop

  CREATE TABLE runs (
    seq ${serial},
    id TEXT NOT NULL,
    asked_as TEXT NOT NULL, -- the id that its runner chose, which an earlier run may have had
    account_id ${int} NOT NULL REFERENCES accounts,
    lane_id ${int} NOT NULL REFERENCES lanes,
    at ${int} NOT NULL,
    ended_at ${int},
    status TEXT NOT NULL,
    exit_code ${int},
    error TEXT,
    briefing TEXT NOT NULL, -- JSON: its work, or for a run from before this table, its batch
    micro_usd ${int},
    input_tokens ${int},
    output_tokens ${int},
    printed ${int} NOT NULL DEFAULT 0,
    output ${bytes} -- the end of what it printed; last, so that a list need not read past it
  ) ${table};
  CREATE UNIQUE INDEX runs_by_id ON runs (account_id, id);
  CREATE INDEX runs_by_account ON runs (account_id, seq);
  CREATE INDEX runs_by_lane ON runs (lane_id, seq);

  CREATE TABLE spending (
    seq ${serial},
    account_id ${int} NOT NULL REFERENCES accounts,
    lane_id ${int} NOT NULL REFERENCES lanes,
    at ${int} NOT NULL, -- the start of a UTC day
    runs ${int} NOT NULL,
    micro_usd ${int},
    input_tokens ${int},
    output_tokens ${int}
  ) ${table};
  CREATE UNIQUE INDEX spending_by_lane ON spending (lane_id, at);

  CREATE TABLE budgets (
    lane_id ${int} PRIMARY KEY REFERENCES lanes,
    micro_usd ${int},
    tokens ${int},
    set_at ${int} NOT NULL
  ) ${table};

  INSERT INTO runs (id, asked_as, account_id, lane_id, at, ended_at, status, exit_code, error, briefing)
  SELECT job_id, job_id, account_id, lane_id, at, at + coalesce(duration_ms, 0),
    CASE WHEN error IS NULL THEN 'succeeded' WHEN error LIKE '%in the middle of the run.' THEN 'stopped' ELSE 'failed' END,
    status, error, '{"batch":' || payload || '}'
  FROM attempts WHERE seq IN (
    SELECT max(seq) FROM attempts WHERE substr(job_id, 1, 4) = 'run_' AND NOT EXISTS (
      SELECT 1 FROM runners WHERE runners.lane_id = attempts.lane_id AND run_id = job_id)
    GROUP BY account_id, job_id)
  ORDER BY seq;
  INSERT INTO runs (id, asked_as, account_id, lane_id, at, status, briefing)
  SELECT run_id, run_id, account_id, lane_id, started_at, 'running', coalesce(briefing, '{}')
  FROM runners JOIN lanes ON lanes.id = lane_id WHERE run_id IS NOT NULL
  ON CONFLICT DO NOTHING;
  INSERT INTO spending (account_id, lane_id, at, runs)
  SELECT account_id, lane_id, at - at % 86400000, count(*) FROM runs GROUP BY 1, 2, 3 ORDER BY 3;
`;
