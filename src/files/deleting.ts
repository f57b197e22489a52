import type { Caller } from "../accounts/caller.js";
import { laneById } from "../accounts/lanes.js";
import type { Input, Output } from "../contract/operations.js";
import type { JobKind } from "../jobs/job.js";
import { enqueue } from "../jobs/outbox.js";
import { sweepRaw } from "../mail/raw-store.js";
import { Refusal } from "../platform/errors.js";
import type { WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { sql } from "../platform/store/sql.js";
import { DAY } from "../platform/time.js";
import { type FileRow, findFile } from "./file-rows.js";
import { refund } from "./quota.js";

/** A file lasts as long as a note lists it. It is listed and deleted under its lock. */

const UNLISTED_KEPT_FOR = 7 * DAY;

export async function deleteFile(
  context: WriteContext,
  caller: Caller,
  { id }: Input<"deleteFile">,
): Promise<Output<"deleteFile">> {
  await findFile(context, caller, id);
  if (caller.isOwner) await erase(context, id);
  else if (!(await eraseUnlessListed(context, id)))
    throw new Refusal(403, "owner_only", "A note lists this file, so only the owner can delete it.");
  return { deleted: true };
}

/** One that was uploaded again since it was listed is wanted for something else, so it gets the time that any upload has. */
export async function release(context: WriteContext, id: string, listedAt: number): Promise<void> {
  const file = await context.db.find<FileRow>(sql`SELECT lane_id, stored_at FROM files WHERE id = ${id}`);
  const isWanted = file && file.stored_at > listedAt && file.stored_at + UNLISTED_KEPT_FOR > context.now;
  if (isWanted) await scheduleExpiry(context, await laneById(context, file.lane_id), id, file.stored_at);
  else await eraseUnlessListed(context, id);
}

/** Resolves to false if a note lists it. */
async function eraseUnlessListed(context: WriteContext, id: string): Promise<boolean> {
  await context.db.lock("file", id);
  if (await context.db.find(sql`SELECT 1 FROM listings WHERE object_id = ${id} LIMIT 1`)) return false;
  await erase(context, id);
  return true;
}

export async function erase(context: WriteContext, id: string): Promise<void> {
  const file = await context.db.find<FileRow>(
    sql`DELETE FROM files WHERE id = ${id} RETURNING lane_id, raw_id, size, hook_id`,
  );
  if (!file) return;
  const lane = await laneById(context, file.lane_id);
  if (file.hook_id === null) await refund(context, lane, file.size);
  await sweepRaw(context, lane, file.raw_id);
}

export function scheduleExpiry(context: WriteContext, lane: LaneRef, id: string, storedAt: number): Promise<void> {
  const job = { id: `expire:${id}`, kind: fileExpiry.name, queue: `sweep:${lane.account_id}`, payload: id };
  return enqueue(context, { ...job, account_id: lane.account_id, lane_id: lane.id }, storedAt + UNLISTED_KEPT_FOR);
}

export const fileExpiry: JobKind<string> = {
  name: "file_expiry",
  async prepare(context, { payload: id }) {
    const file = await context.db.find<FileRow>(sql`SELECT stored_at FROM files WHERE id = ${id}`);
    const until = (file?.stored_at ?? 0) + UNLISTED_KEPT_FOR;
    if (until > context.now) return { action: "postpone", until };
    await eraseUnlessListed(context, id);
    return { action: "finish" };
  },
};
