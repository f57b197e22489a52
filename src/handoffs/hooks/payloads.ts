import { ownerLane } from "../../accounts/lanes.js";
import { erase } from "../../files/deleting.js";
import type { JobKind } from "../../jobs/job.js";
import { enqueue, laneJob } from "../../jobs/outbox.js";
import type { StagedRaw } from "../../mail/raw-store.js";
import { newId } from "../../platform/ids.js";
import type { WriteContext } from "../../platform/runtime/context.js";
import { countWithin } from "../../platform/store/paging.js";
import { insertInto, sql } from "../../platform/store/sql.js";
import { DAY, MINUTE } from "../../platform/time.js";
import { type HookRow, hookById, laneOf } from "./hook-rows.js";

/** A hook's files are the owner's, so a lane can read only those that a handoff lists. */

/** For those that no open work needs. */
const KEPT = { forMs: 30 * DAY, files: 3000, bytes: 256 * 2 ** 20 };
const ERASED_AT_A_TIME = 100;
/** Small files are pruned many at a time. A larger one cannot wait, or a storm of them would overshoot the limit. */
const LARGEST_TO_WAIT = 64 * 1024;

export interface Label {
  filename: string;
  content_type: string;
  size: number;
}

export async function keepFile(context: WriteContext, hook: HookRow, label: Label, raw: StagedRaw): Promise<string> {
  const { db, now } = context;
  const id = newId("file");
  const owner = await ownerLane(context, hook.account_id);
  await raw.keep(context);
  const place = { id, digest: id, account_id: hook.account_id, lane_id: owner.id, hook_id: hook.id, raw_id: raw.id };
  await db.run(insertInto("files", { ...place, ...label, created_at: now, stored_at: now }));
  await schedulePruning(context, hook, label.size > LARGEST_TO_WAIT ? now : now + MINUTE);
  return id;
}

export function schedulePruning(context: WriteContext, hook: HookRow, at: number): Promise<void> {
  return enqueue(context, laneJob(payloadPruning, laneOf(hook), hook.id, hook.id), at);
}

const IS_NEEDED = sql`(
  EXISTS (SELECT 1 FROM hook_calls WHERE file_id = files.id AND outcome = 'held') OR EXISTS (
    SELECT 1 FROM listings JOIN notes ON notes.seq = listings.note_seq JOIN items ON items.seq = notes.item_seq
    WHERE listings.object_id = files.id AND items.closed_at IS NULL))`;

/** It outlives its hook, until the last of the files has gone. */
export const payloadPruning: JobKind<string> = {
  name: "hook_pruning",
  async prepare(context, { payload: hookId }) {
    const { db, now } = context;
    const ofHook = sql`FROM files WHERE hook_id = ${hookId}`;
    const isListed = sql`EXISTS (SELECT 1 FROM listings WHERE object_id = files.id)`;
    // What an agent has worked on comes before what was filtered out.
    const spare = await db.all<{ id: string; size: number; created_at: number; is_listed: number }>(sql`
      SELECT id, size, created_at, CASE WHEN ${isListed} THEN 1 ELSE 0 END AS is_listed ${ofHook} AND NOT ${IS_NEEDED}
      ORDER BY is_listed DESC, seq DESC`);
    const hasLog = (await hookById(context, hookId)) !== undefined;
    const wanted = spare.filter((file) => file.created_at + KEPT.forMs > now && (hasLog || file.is_listed));
    const sizes = wanted.map(({ size }) => size);
    const kept = new Set(wanted.slice(0, Math.min(KEPT.files, countWithin(sizes, KEPT.bytes))));
    const doomed = spare.filter((file) => !kept.has(file)).map(({ id }) => id);

    for (const id of doomed.slice(0, ERASED_AT_A_TIME).sort()) {
      await db.lock("file", id);
      // An agent may have passed it on meanwhile.
      if (await db.find(sql`SELECT 1 FROM files WHERE id = ${id} AND NOT ${IS_NEEDED}`)) await erase(context, id);
    }
    if (doomed.length > ERASED_AT_A_TIME) return { action: "postpone", until: now };
    return (await db.find(sql`SELECT 1 ${ofHook} LIMIT 1`))
      ? { action: "postpone", until: now + DAY }
      : { action: "finish" };
  },
};
