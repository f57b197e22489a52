import { accountById, planOf } from "../accounts/accounts.js";
import { laneById } from "../accounts/lanes.js";
import { type Alert, type Notice, REMINDED_EVERY, review } from "../inbox/alerts.js";
import { LimitReached } from "../inbox/limit-reached.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { row, sql } from "../platform/store/sql.js";

/** A lane's files have a quota apart from its notes, so that filling it never stops a handoff. */

const FILE_QUOTA = 2 * 2 ** 30;
const QUOTA_IN_WORDS = "2 GiB";
/** For a file's rows, so that empty files fill the quota too. */
const BYTES_PER_FILE = 4096;

export const fileQuotaIsFull: Alert = { name: "file-quota", paceMs: REMINDED_EVERY, check: describeFullQuota };

/** The file that crosses the line is still taken. */
export async function requireRoom(context: Context, lane: LaneRef): Promise<void> {
  if (!(await isFull(context, lane))) return;
  throw new LimitReached(
    `This lane's files have filled its quota of ${QUOTA_IN_WORDS}. Delete some that no note lists. The owner has been told, and can delete any.`,
    fileQuotaIsFull,
  );
}

export function charge(context: WriteContext, lane: LaneRef, size: number): Promise<void> {
  return add(context, lane, size + BYTES_PER_FILE);
}

export async function refund(context: WriteContext, lane: LaneRef, size: number): Promise<void> {
  await add(context, lane, -size - BYTES_PER_FILE);
  review(context, fileQuotaIsFull, lane.account_id, lane.id);
}

function add({ db }: WriteContext, lane: LaneRef, bytes: number): Promise<void> {
  return db.run(sql`
    INSERT INTO file_usage ${row({ lane_id: lane.id, bytes })}
    ON CONFLICT (lane_id) DO UPDATE SET bytes = file_usage.bytes + excluded.bytes`);
}

/** A plan without rate limits has no quota. */
async function isFull(context: Context, lane: LaneRef): Promise<boolean> {
  const full = await context.db.find(
    sql`SELECT 1 FROM file_usage WHERE lane_id = ${lane.id} AND bytes >= ${FILE_QUOTA}`,
  );
  return full !== undefined && planOf(context, await accountById(context, lane.account_id)).rate_limits;
}

async function describeFullQuota(context: Context, _accountId: number, laneId: string): Promise<Notice | undefined> {
  const lane = await laneById(context, Number(laneId));
  if (!(await isFull(context, lane))) return undefined;
  return {
    summary: `${lane.name} has filled its quota of files, and can store no more`,
    body:
      `Its files have reached ${QUOTA_IN_WORDS}. It can still send and close work. ` +
      "Make room by deleting files, or the threads that list them.",
    commands: [`file list --lane ${lane.name}`, "file delete ID"],
    link: `/lanes/${lane.name}`,
  };
}
