import { DAY } from "../../src/platform/time.js";
import { runScript } from "../../test/support/backlog.js";

const CLEAR_OF_REAL_ROWS = 1000;

/**
 * Writes into a store the rows that so many handoffs leave behind, since sending them would take minutes.
 * They go round the lanes. All were woken, and nine in ten closed.
 */
export async function addHistory(env: Record<string, string>, lanes: number, handoffs: number) {
  const { randomHex, terms } = dialectOf(env);
  const ifClosed = (then: unknown, otherwise: unknown) =>
    `CASE WHEN i <= ${handoffs * 0.9} THEN ${then} ELSE ${otherwise} END`;
  const at = Date.now() - DAY;
  await runScript(
    env,
    `${upTo(lanes)} INSERT INTO lanes (id, account_id, name, last_position, open_handoffs, created_at)
      SELECT i + 1, 1, 'old-' || i, ${handoffs / lanes}, ${handoffs / lanes / 10}, ${at} FROM n;
    INSERT INTO keys (id, account_id, lane_id, hash, created_at) SELECT 'key_' || id, 1, id, ${randomHex}, ${at} FROM lanes WHERE id > 1;
    INSERT INTO wake_targets (lane_id, kind, url, quiet_seconds, updated_at) SELECT id, 'webhook', 'http://127.0.0.1:9/', 0, ${at} FROM lanes WHERE id > 1;

    CREATE TEMP TABLE past AS ${upTo(handoffs)}
      SELECT i, 'note_' || ${randomHex} AS id, 'thr_${at.toString(16)}' || (1000000000000 + i) AS thread, 'wb_${at.toString(16)}' || (1000000000000 + i) AS batch,
        2 + (i - 1) % ${lanes} AS lane, 2 + i * 7919 % ${lanes} AS sender, 'Draft the weekly summary for ' || i AS summary
      FROM n;
    INSERT INTO threads (id, account_id, hops) SELECT thread, 1, 1 FROM past;
    INSERT INTO thread_lanes (lane_id, thread_id) SELECT lane, thread FROM past UNION SELECT sender, thread FROM past;
    INSERT INTO items (seq, lane_id, kind, object_id, sender, summary, landed_at, woken_at, first_woken_at, read_at, unread, closed_at, state, deadline)
      SELECT i, lane, 'handoff', id, 'old', summary, ${at}, ${at}, ${at}, ${at}, 0,
        ${ifClosed(at, "NULL")}, ${ifClosed("'closed'", "'woken'")}, ${ifClosed("NULL", at + 2 * DAY)} FROM past;
    INSERT INTO notes (seq, id, account_id, thread_id, from_lane_id, to_lane_id, item_seq, hop, summary, created_at, body)
      SELECT i, id, 1, thread, sender, lane, i, 1, summary, ${at}, '' FROM past;
    INSERT INTO note_terms (rowid, terms) SELECT i, ${terms} FROM past;
    INSERT INTO events (lane_id, position, id, type, object_id, item_seq, at)
      SELECT lane, 1 + (i - 1) / ${lanes}, 'evt_' || i, 'handoff.received', id, i, ${at} FROM past;
    INSERT INTO attempts (job_id, kind, account_id, queue, lane_id, payload, attempt, outcome, status, duration_ms, at)
      SELECT batch, 'wake', 1, 'wake:' || lane, lane, '{"object_ids":["' || id || '"]}', 1, 'delivered', 200, 1, ${at} FROM past;
    INSERT INTO jobs (id, kind, account_id, lane_id, queue, payload, attempts, failures, due_at)
      SELECT 'deadlines:' || id, 'deadlines', 1, id, 'deadlines:' || id, 'null', 0, 0, ${at + 2 * DAY} FROM lanes WHERE id > 1;`,
  );
  await catchUp(env, { lanes: "id", items: "seq", notes: "seq" });
}

/** Writes the rows of so many reminders that a lane has set for itself. They are spread over 300 days, from tomorrow on. */
export async function addReminders(env: Record<string, string>, laneName: string, reminders: number) {
  const { randomHex, terms } = dialectOf(env);
  const now = Date.now();
  const lane = `(SELECT id FROM lanes WHERE name = '${laneName}')`;
  await runScript(
    env,
    `CREATE TEMP TABLE coming AS ${upTo(reminders)}
      SELECT ${CLEAR_OF_REAL_ROWS} + i AS i, 'note_' || ${randomHex} AS id, 'thr_${now.toString(16)}' || (1000000000000 + i) AS thread, ${lane} AS lane,
        'Chase the invoice ' || i AS summary, ${now + DAY} + i * 7919 % ${reminders} * ${Math.floor((300 * DAY) / reminders)} AS at
      FROM n;
    INSERT INTO threads (id, account_id, hops) SELECT thread, 1, 1 FROM coming;
    INSERT INTO thread_lanes (lane_id, thread_id) SELECT lane, thread FROM coming;
    INSERT INTO items (seq, lane_id, kind, object_id, sender, summary, since, landed_at, state, put_off, deadline)
      SELECT i, lane, 'handoff', id, '${laneName}', summary, ${now}, at, 'later', 'scheduled', at FROM coming;
    INSERT INTO notes (seq, id, account_id, thread_id, from_lane_id, to_lane_id, item_seq, hop, summary, created_at, deliver_at, body)
      SELECT i, id, 1, thread, lane, lane, i, 1, summary, ${now}, at, '' FROM coming;
    INSERT INTO note_terms (rowid, terms) SELECT i, ${terms} FROM coming;
    INSERT INTO later (id, kind, object_id, account_id, lane_id, at, details) SELECT id, 'handoff', id, 1, lane, at, 'null' FROM coming;
    INSERT INTO jobs (id, kind, account_id, lane_id, queue, payload, attempts, failures, due_at)
      SELECT 'deadlines:' || id, 'deadlines', 1, id, 'deadlines:' || id, 'null', 0, 0, ${now + DAY} FROM lanes WHERE id = ${lane}
      ON CONFLICT DO NOTHING;`,
  );
  await catchUp(env, { items: "seq", notes: "seq" });
}

function upTo(count: number) {
  return `WITH RECURSIVE n(i) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i < ${count})`;
}

function dialectOf(env: Record<string, string>) {
  return env.WAKELANE_DATABASE_URL
    ? { randomHex: "left(md5(random()::text), 16)", terms: "string_to_array('§1 ' || lower(summary), ' ')" }
    : { randomHex: "lower(hex(randomblob(8)))", terms: "'§1 ' || summary" };
}

/** Does what PostgreSQL would have done while the rows came. `keys` names the serial column of each table. */
async function catchUp(env: Record<string, string>, keys: Record<string, string>) {
  if (!env.WAKELANE_DATABASE_URL) return;
  for (const [table, key] of Object.entries(keys))
    await runScript(env, `SELECT setval(pg_get_serial_sequence('${table}', '${key}'), max(${key})) FROM ${table}`);
  for (const upkeep of ["VACUUM ANALYZE", "CHECKPOINT"]) await runScript(env, upkeep);
}
