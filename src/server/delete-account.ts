import { accountNamed, DELETED } from "../accounts/accounts.js";
import { rawSweep } from "../mail/raw-store.js";
import { DEFAULT_PLAN } from "../platform/config/plans.js";
import type { Services } from "../platform/runtime/context.js";
import { readContext, transact } from "../platform/runtime/context.js";
import { Pacer } from "../platform/runtime/pacer.js";
import { eachRowOf } from "../platform/store/each-row.js";
import type { Sql } from "../platform/store/sql.js";
import { raw, sql } from "../platform/store/sql.js";

/** While a step holds SQLite's write lock, a running server can only wait. So steps are short, and far apart. */
const ROWS_AT_A_TIME = 1000;
const LONGEST_STEP_MS = 6;
const SHARE = 1 / 4;
/** SQLite merges pages of a search index for each row that leaves it. It does so at the commit, after the step is timed. */
const INDEXED_ROWS_AT_A_TIME = 64;

type Rows = [table: string, key: string, condition: Sql, atATime?: number];

/**
 * Removes all that an account has, while the server may be running. If it is cut short, running it again finishes it.
 * The rows of the account and its lanes stay, emptied, so that their ids are never given to another.
 */
export async function deleteAccount(services: Services, slug: string): Promise<number> {
  const { id } = await accountNamed(readContext(services), slug);
  await transact(services, async ({ db, now }) => {
    await db.lock("keys", id);
    await db.run(sql`UPDATE keys SET revoked_at = ${now} WHERE account_id = ${id} AND revoked_at IS NULL`);
    await db.run(sql`UPDATE accounts SET password_hash = NULL, domain = NULL WHERE id = ${id}`);
  });

  const pacer = new Pacer(SHARE);
  /** Resolves to the number of rows that it found. */
  async function changeAll(change: Sql, [table, key, condition, most = ROWS_AT_A_TIME]: Rows): Promise<number> {
    let found = 0;
    for await (const rows of eachRowOf(services.store.reader, table, key.split(" "), condition)) {
      found += rows.length;
      while (rows.length > 0)
        rows.splice(0, await pacer.step(id, () => changeSome(services, change, rows.slice(0, most))));
    }
    return found;
  }

  let deleted = 0;
  // Until a round finds nothing, as a request or a job that was under way may add a row behind us.
  for (let before = -1; deleted > before; ) {
    before = deleted;
    for (const rows of rowsOfAccount(id)) deleted += await changeAll(sql`DELETE FROM ${raw(rows[0])}`, rows);
  }

  await changeAll(sql`UPDATE lanes SET name = ${DELETED} || id`, ["lanes", "id", sql`account_id = ${id}`]);
  await transact(services, ({ db }) =>
    db.run(sql`UPDATE accounts SET slug = ${DELETED} || id, plan = ${DEFAULT_PLAN} WHERE id = ${id}`),
  );
  return deleted;
}

/** Changes as many of `rows` as it has time for, and resolves to that number. One row can hold a megabyte. */
function changeSome(services: Services, change: Sql, rows: Sql[]): Promise<number> {
  return transact(services, async ({ db }) => {
    const endsAt = performance.now() + LONGEST_STEP_MS;
    let done = 0;
    for (const row of rows) {
      await db.run(sql`${change} WHERE ${row}`);
      done++;
      if (performance.now() > endsAt) break;
    }
    return done;
  });
}

/** First what would cause more work, and each table before the one that says whose its rows are. */
function rowsOfAccount(id: number): Rows[] {
  const own = sql`account_id = ${id}`;
  const through = (table: string, match: string): Sql =>
    sql`EXISTS (SELECT 1 FROM ${raw(table)} WHERE ${raw(match)} AND ${raw(table)}.account_id = ${id})`;
  const ofLanes = through("lanes", "lanes.id = lane_id");
  const ofAddresses = through("addresses", "addresses.id = address_id");
  const ofMailboxes = through("mailboxes", "mailboxes.id = mailbox_id");
  // One copy of a mail may serve recipients in several accounts.
  const isShared = sql`EXISTS (SELECT 1 FROM deliveries WHERE raw_id = raw_chunks.raw_id AND account_id <> ${id})`;
  return [
    ["sign_in_links", "seq", own],
    ["telegram_bots", "account_id", own],
    ["telegram_cards", "id", own],
    ["hook_marks", "hook_id mark", through("hooks", "hooks.id = hook_id")],
    ["hooks", "seq", own],
    ["hook_calls", "seq", own],
    ["wake_targets", "lane_id", ofLanes],
    ["schedules", "seq", own],
    ["subscriptions", "seq", own],
    ["callbacks", "seq", own],
    // A sweep is the only record of chunks that no delivery refers to.
    ["jobs", "id", sql`${own} AND kind <> ${rawSweep.name}`],
    ["later", "seq", own],
    ["mailbox_positions", "mailbox_id role", ofMailboxes],
    ["mailbox_marks", "mailbox_id role mark", ofMailboxes],
    ["mailbox_leftovers", "mailbox_id uid", ofMailboxes],
    ["mailboxes", "seq", own],
    ["answers", "address_id mark", ofAddresses],
    ["address_lists", "address_id entry list", ofAddresses],
    ["message_ids", "address_id message_id", ofAddresses],
    ["expectations", "address_id domain", ofAddresses],
    ["delivery_labels", "seq label", ofAddresses],
    ["key_addresses", "key_id address_id", ofAddresses],
    ["addresses", "seq", own],
    ["oauth_records", "seq", through("keys", "keys.id = grant_id")],
    [
      "raw_chunks",
      "raw_id position",
      sql`${through("deliveries", "deliveries.raw_id = raw_chunks.raw_id")} AND NOT ${isShared}`,
    ],
    ["raw_chunks", "raw_id position", through("files", "files.raw_id = raw_chunks.raw_id")],
    ["listings", "note_seq object_id", through("notes", "notes.seq = note_seq")],
    ["files", "seq", own],
    ["file_usage", "lane_id", ofLanes],
    ["delivery_texts", "seq", through("deliveries", "deliveries.seq = delivery_texts.seq")],
    ["mail_terms", "rowid", through("deliveries", "deliveries.seq = mail_terms.rowid"), INDEXED_ROWS_AT_A_TIME],
    ["note_terms", "rowid", through("notes", "notes.seq = note_terms.rowid"), INDEXED_ROWS_AT_A_TIME],
    ...["deliveries", "send_recipients", "suppressions", "approvals", "notes", "pins", "attempts", "keys"].map(
      (table) => [table, "seq", own] as [string, string, Sql],
    ),
    ...["items", "events", "idempotency_keys"].map((table) => [table, "seq", ofLanes] as [string, string, Sql]),
    ["threads", "id", own],
    ["thread_lanes", "lane_id thread_id", ofLanes],
    ["note_usage", "lane_id to_lane_id", ofLanes],
    ["runners", "lane_id", ofLanes],
    ["runs", "seq", own],
    ["spending", "seq", own],
    ["budgets", "lane_id", ofLanes],
    ["alerts", "account_id cause", own],
    ["outages", "endpoint_id", ofLanes],
    ["wake_usage", "account_id month shard", own],
    ["mail_usage", "account_id quota", own],
  ];
}
