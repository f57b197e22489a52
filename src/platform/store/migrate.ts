import { SetupError } from "../errors.js";
import { VERSION } from "../version.js";
import { handoffsAndWakes } from "./migrations/001-handoffs-and-wakes.js";
import { mail } from "./migrations/002-mail.js";
import { sendingAndApprovals } from "./migrations/003-sending-and-approvals.js";
import { signIn } from "./migrations/004-sign-in.js";
import { mcp } from "./migrations/005-mcp.js";
import { lastMile } from "./migrations/006-last-mile.js";
import { mailCharges } from "./migrations/007-mail-charges.js";
import { relays } from "./migrations/008-relays.js";
import { noteQuota } from "./migrations/009-note-quota.js";
import { itemStates } from "./migrations/010-item-states.js";
import { growth } from "./migrations/011-growth.js";
import { desks } from "./migrations/012-desks.js";
import { mailboxes } from "./migrations/013-mailboxes.js";
import { files } from "./migrations/014-files.js";
import { later } from "./migrations/015-later.js";
import { schedules } from "./migrations/016-schedules.js";
import { hooks } from "./migrations/017-hooks.js";
import { steering } from "./migrations/018-steering.js";
import { runs } from "./migrations/019-runs.js";
import { reopening } from "./migrations/020-reopening.js";
import { telegram } from "./migrations/021-telegram.js";
import { type Migration, SCHEMA_WORDS } from "./migrations/schema-words.js";
import { byDialect, sql } from "./sql.js";
import type { Reader, Store } from "./store.js";

/** A store's format is the number of these that it has had. Append only: a released one never changes. */
const MIGRATIONS: Migration[] = [
  handoffsAndWakes,
  mail,
  sendingAndApprovals,
  signIn,
  mcp,
  lastMile,
  mailCharges,
  relays,
  noteQuota,
  itemStates,
  growth,
  desks,
  mailboxes,
  files,
  later,
  schedules,
  hooks,
  steering,
  runs,
  reopening,
  telegram,
];

export const LATEST_FORMAT: number = MIGRATIONS.length;

export async function migrate(store: Store): Promise<void> {
  if ((await readFormat(store.reader)) === MIGRATIONS.length) return;
  await store.write(async (db) => {
    // Several nodes may start at once. All but the first find the work done.
    await db.lock("schema", "migrations");
    await db.runScript("CREATE TABLE IF NOT EXISTS migrations (number INTEGER PRIMARY KEY, version TEXT NOT NULL)");
    const format = await readFormat(db);
    if (format > 0 && format < LATEST_FORMAT && store.dialect === "postgres") await refuseBesideOlderNodes(db);
    for (const [index, migration] of MIGRATIONS.entries()) {
      if (index < format) continue;
      await db.runScript(migration(SCHEMA_WORDS[store.dialect]));
      await db.run(sql`INSERT INTO migrations (number, version) VALUES (${index + 1}, ${VERSION})`);
    }
  });
}

/** They would go on writing rows of the old format. Each node's listening connection names the format that it writes. */
async function refuseBesideOlderNodes(db: Reader): Promise<void> {
  const older = await db.count(sql`
    FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'wakelane %'
      AND split_part(application_name, ' ', 3) <> ${String(LATEST_FORMAT)}`);
  if (older > 0) throw stillRunning();
}

export function stillRunning(): SetupError {
  return new SetupError(
    "This version must change the store's format, and an older Wakelane is still running on it. Stop that first. The store was not changed.",
  );
}

/** 0 for an empty store. Refuses one that a later version has written. */
export async function readFormat(db: Reader): Promise<number> {
  const exists = await db.find(
    byDialect({
      sqlite: sql`SELECT 1 FROM sqlite_schema WHERE name = 'migrations'`,
      postgres: sql`SELECT 1 FROM pg_tables WHERE tablename = 'migrations' AND schemaname = current_schema()`,
    }),
  );
  if (!exists) return 0;
  const latest = await db.find<{ number: number; version: string }>(
    sql`SELECT number, version FROM migrations ORDER BY number DESC LIMIT 1`,
  );
  if (latest && latest.number > MIGRATIONS.length) {
    throw new SetupError(
      `The store was written by a newer Wakelane (${latest.version}, format ${latest.number}), and this one ` +
        `(${VERSION}) reads up to format ${MIGRATIONS.length}. Upgrade Wakelane. The store was not changed.`,
    );
  }
  return latest?.number ?? 0;
}
