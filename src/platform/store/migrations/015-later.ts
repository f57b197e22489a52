import type { Migration } from "./schema-words.js";

export const later: Migration = ({ serial, int, table }) => `
  ALTER TABLE items ADD COLUMN put_off TEXT; -- why it is kept out of its lane's inbox until its deadline
  ALTER TABLE items ADD COLUMN snoozes ${int} NOT NULL DEFAULT 0;
  DROP INDEX items_open;
  CREATE INDEX items_open ON items (lane_id, kind, seq) WHERE closed_at IS NULL AND put_off IS NULL;
  CREATE INDEX items_put_off ON items (lane_id, sender) WHERE closed_at IS NULL AND put_off IS NOT NULL;

  ALTER TABLE notes ADD COLUMN source TEXT; -- the schedule or the hook that sent it
  ALTER TABLE notes ADD COLUMN deliver_at ${int};
  ALTER TABLE deliveries ADD COLUMN deliver_at ${int};
  CREATE INDEX approvals_by_delivery ON approvals (delivery_id) WHERE delivery_id IS NOT NULL;

  CREATE TABLE later (
    seq ${serial},
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    object_id TEXT NOT NULL,
    account_id ${int} NOT NULL REFERENCES accounts,
    lane_id ${int} NOT NULL, -- the lane that can list it and call it off
    address_id TEXT,
    thread_id TEXT, -- of a follow-up: where an answer ends it
    about TEXT, -- of a mail or a follow-up: the work that the send named
    at ${int} NOT NULL,
    details TEXT NOT NULL -- JSON
  ) ${table};
  CREATE INDEX later_by_account ON later (account_id, at, seq);
  CREATE INDEX later_by_lane ON later (lane_id, at, seq);
  CREATE INDEX later_by_address ON later (address_id, kind, at) WHERE address_id IS NOT NULL;
  CREATE INDEX later_by_thread ON later (thread_id) WHERE thread_id IS NOT NULL;
  CREATE INDEX later_by_about ON later (about) WHERE about IS NOT NULL;
`;
