import { join } from "node:path";
import Database from "better-sqlite3";
import pg from "pg";
import { DAY } from "../../src/platform/time.js";

/** Fills a store by SQL, since sending so much would take minutes. The benchmark uses it too. */

type Env = Record<string, string | undefined>;

/** How many of the oldest rows differ from the rest, so that a filter must pass all the others to find them. */
const FEW = 60;
/** The filled rows are numbered from here, clear of those that the API has made. */
const FIRST = 1000;

export const THREADS = { long: "mth_long", short: "mth_short" };
/** The first is in every note and mail, and the second in the oldest few. Those mails have them as labels too. */
export const WORDS = { common: "summary", rare: "zebra" };

/** What has become of the work: the state of the oldest nine in ten of each kind, and of the rest. */
export const SHAPES = {
  "mostly closed": ["closed", "due"],
  "all due": ["due", "due"],
  "all waiting": ["waiting", "waiting"],
} as const;

export type Shape = keyof typeof SHAPES;

const lane = (name: string) => `(SELECT id FROM lanes WHERE name = '${name}')`;
const address = (local: string) => `(SELECT id FROM addresses WHERE local = '${local}')`;

/**
 * Gives the lane `agent` so many handoffs, and then as many mails. It needs the addresses `desk` and `side`. The lane `small`
 * sent the oldest few handoffs, `agent` itself the rest of the older half, and `owner` the newer half.
 */
export async function addBacklog(env: Env, rows: number, now: number) {
  const terms = (words: string) => (env.WAKELANE_DATABASE_URL ? `string_to_array(${words}, ' ')` : words);
  const [agent, at] = [lane("agent"), now - DAY];
  const facts = JSON.stringify({
    cc: [],
    attachments: [],
    from: { name: "", address: "ann@friend.test" },
    subject: "The weekly summary",
    to: [],
  });
  await runScript(
    env,
    `CREATE TEMP TABLE past AS
      WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${rows})
      SELECT ${FIRST} + i AS seq, ${FIRST + rows} + i AS mail_seq, 'note_' || (10000000 + i) AS note, 'thr_' || (10000000 + i) AS thread,
        'dlv_' || (10000000 + i) AS mail,
        CASE WHEN i <= ${FEW} THEN ${lane("small")} WHEN i <= ${rows / 2} THEN ${agent} ELSE ${lane("owner")} END AS sender,
        CASE WHEN i <= ${FEW} THEN ${address("side")} ELSE ${address("desk")} END AS address,
        CASE WHEN i <= ${FEW} THEN '${THREADS.short}' ELSE '${THREADS.long}' END AS mail_thread,
        'weekly ${WORDS.common} ' || CASE WHEN i <= ${FEW} THEN '${WORDS.rare}' ELSE 'n' || i % 1000 END AS words
      FROM n;

    INSERT INTO threads (id, account_id, hops) SELECT thread, 1, 1 FROM past;
    INSERT INTO thread_lanes (lane_id, thread_id) SELECT ${agent}, thread FROM past UNION SELECT sender, thread FROM past;
    INSERT INTO items (seq, lane_id, kind, object_id, sender, summary, landed_at, closed_at)
      SELECT seq, ${agent}, 'handoff', note, 'old', words, ${at}, ${at} FROM past;
    INSERT INTO notes (seq, id, account_id, thread_id, from_lane_id, to_lane_id, item_seq, hop, summary, created_at, body)
      SELECT seq, note, 1, thread, sender, ${agent}, seq, 1, words, ${at}, '' FROM past;
    INSERT INTO note_terms (rowid, terms) SELECT seq, ${terms("'§1 ' || words")} FROM past;

    INSERT INTO items (seq, lane_id, kind, object_id, address_id, announced_as, sender, summary, landed_at, closed_at)
      SELECT mail_seq, ${agent}, 'mail', mail, address, 'message.received', '', '', ${at}, ${at} FROM past;
    INSERT INTO deliveries (seq, id, account_id, lane_id, address_id, direction, status, thread_id, raw_id, charge, item_seq, created_at, facts)
      SELECT seq, mail, 1, ${agent}, address, 'inbound', 'delivered', mail_thread, mail, 0, mail_seq, ${at}, '${facts}' FROM past;
    INSERT INTO mail_terms (rowid, terms) SELECT seq, ${terms("'§1 ' || words")} FROM past;
    INSERT INTO delivery_labels (seq, label, address_id)
      SELECT seq, '${WORDS.common}', address FROM past UNION ALL SELECT seq, '${WORDS.rare}', address FROM past WHERE seq <= ${FIRST + FEW};

    INSERT INTO events (lane_id, position, id, type, object_id, item_seq, at)
      SELECT ${agent}, seq, 'evt_' || seq, 'handoff.received', note, seq, ${at} FROM past;
    UPDATE lanes SET last_position = ${FIRST + rows} WHERE name = 'agent';
    INSERT INTO attempts (job_id, kind, account_id, queue, lane_id, payload, attempt, outcome, status, duration_ms, at)
      SELECT 'wb_' || seq, 'wake', 1, 'wake:' || ${agent}, ${agent}, '{"object_ids":[]}', 1, 'delivered', 200, 1, ${at} FROM past;`,
  );
  if (!env.WAKELANE_DATABASE_URL) return;
  for (const table of ["items", "notes", "deliveries"])
    await runScript(env, `SELECT setval(pg_get_serial_sequence('${table}', 'seq'), max(seq)) FROM ${table}`);
}

/** Puts the backlog's items in these states. Their deadlines are a day away. */
export async function shapeBacklog(env: Env, rows: number, now: number, shape: Shape) {
  const [older, newer] = SHAPES[shape];
  const isOlder = `(seq - ${FIRST + 1}) % ${rows} < ${rows * 0.9}`;
  const update = (state: string, which: string) => `
    UPDATE items SET state = '${state}', unread = 0, run_id = NULL,
      closed_at = ${state === "closed" ? now - DAY : "NULL"}, deadline = ${state === "closed" ? "NULL" : now + DAY},
      waits_for = ${state === "waiting" ? `'${THREADS.long}'` : "NULL"}, wait_until = ${state === "waiting" ? now + DAY : "NULL"}
    WHERE seq BETWEEN ${FIRST + 1} AND ${FIRST + 2 * rows} AND ${which} AND state <> '${state}';`;
  const countOpen = (kind: string) =>
    `(SELECT count(*) FROM items WHERE lane_id = lanes.id AND closed_at IS NULL AND kind = '${kind}')`;
  const isOpen = `(SELECT CASE WHEN closed_at IS NULL THEN 1 ELSE 0 END FROM items WHERE items.seq = item_seq)`;
  await runScript(
    env,
    `${update(older, isOlder)} ${update(newer, `NOT ${isOlder}`)}
    UPDATE deliveries SET is_open = 1 - is_open WHERE is_open <> ${isOpen};
    UPDATE lanes SET open_handoffs = ${countOpen("handoff")}, open_mail = ${countOpen("mail")};`,
  );
  // Autovacuum would have done this while the rows came.
  if (env.WAKELANE_DATABASE_URL) await runScript(env, "VACUUM ANALYZE");
}

export async function runScript(env: Env, script: string) {
  if (env.WAKELANE_DATABASE_URL) {
    const client = new pg.Client(env.WAKELANE_DATABASE_URL);
    await client.connect();
    await client.query(script).finally(() => client.end());
    return;
  }
  const database = new Database(join(env.WAKELANE_DATA ?? "", "wakelane.db"));
  try {
    database.exec(`PRAGMA cache_size = -200000; BEGIN IMMEDIATE; ${script} COMMIT`);
  } finally {
    database.close();
  }
}
