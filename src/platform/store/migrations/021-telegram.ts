import type { Migration } from "./schema-words.js";

export const telegram: Migration = ({ int, keyedTable }) => `
  CREATE TABLE telegram_bots (
    account_id ${int} PRIMARY KEY REFERENCES accounts,
    lane_id ${int} NOT NULL REFERENCES lanes, -- the owner's, whose lock guards this row and its cards
    edition ${int} NOT NULL, -- drawn anew at each setup
    api_url TEXT NOT NULL,
    token TEXT, -- sealed, and null once it may no longer be used
    username TEXT NOT NULL,
    key_id TEXT NOT NULL, -- the key that the paired person acts with
        sign_in_id TEXT, -- if it was set up in the console
    parent_key_id TEXT, -- the owner key that set it up
    code TEXT, -- sealed, and null once it is used
    code_expires_at ${int} NOT NULL,
    chat_id ${int},
    person TEXT,
    next_update ${int},
    updated_at ${int} NOT NULL DEFAULT 0, -- when next_update was set
    called_at ${int} NOT NULL DEFAULT 0,
    rests_until ${int} NOT NULL DEFAULT 0,
    is_blocked ${int} NOT NULL DEFAULT 0,
    polling_error TEXT,
    polling_failed_at ${int},
    sending_error TEXT,
    sending_failed_at ${int}
  ) ${keyedTable};

  CREATE TABLE telegram_cards (
    id TEXT PRIMARY KEY,
    account_id ${int} NOT NULL REFERENCES accounts,
    kind TEXT NOT NULL,
    object_id TEXT NOT NULL,
    round TEXT, -- which of the thing's arrivals this is, or null once that is over
    look TEXT NOT NULL DEFAULT '', -- a hash of what may change, as it was shown
    message_id ${int},
    is_bare ${int} NOT NULL DEFAULT 0, -- Telegram has refused its full text
    words TEXT, -- a remark of ours, or the owner's comment on an approval
    created_at ${int} NOT NULL,
    ended_at ${int} -- when it lost its buttons
  ) ${keyedTable};
  CREATE INDEX telegram_cards_live ON telegram_cards (account_id, kind, object_id) WHERE ended_at IS NULL;
  CREATE INDEX telegram_cards_by_time ON telegram_cards (account_id, kind, created_at);
  CREATE INDEX telegram_cards_by_message ON telegram_cards (account_id, message_id);
  CREATE INDEX telegram_cards_ended ON telegram_cards (account_id, ended_at) WHERE ended_at IS NOT NULL;
`;
