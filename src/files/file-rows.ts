import type { Caller } from "../accounts/caller.js";
import { laneFilter } from "../accounts/lanes.js";
import type { StoredFile } from "../contract/files.js";
import type { Input, Output } from "../contract/operations.js";
import { isListedFor } from "../mail/passed-on.js";
import { notFound } from "../platform/errors.js";
import type { Context } from "../platform/runtime/context.js";
import { type Page, type PageRequest, pageAlong, toPage, type Walk } from "../platform/store/paging.js";
import { type Sql, sql } from "../platform/store/sql.js";
import { isoTime } from "../platform/time.js";

export interface FileRow {
  seq: number;
  id: string;
  account_id: number;
  lane_id: number;
  lane: string;
  raw_id: string;
  filename: string;
  content_type: string;
  charset: string | null;
  size: number;
  created_at: number;
  stored_at: number;
  /** Set on what a hook brought. Such a file is the owner's, counts against no lane's quota, and expires with its call. */
  hook_id: string | null;
}

export const FILE_COLUMNS = sql`files.*, (SELECT name FROM lanes WHERE lanes.id = files.lane_id) AS lane`;

export function isFileId(id: string): boolean {
  return id.startsWith("file_");
}

/** The owner reads all files. A lane reads its own, and those that its threads list. */
export async function findFile({ db }: Context, caller: Caller, id: string): Promise<FileRow> {
  const mayRead = caller.isOwner
    ? sql`account_id = ${caller.account.id}`
    : sql`(lane_id = ${caller.lane.id} OR ${isListedFor(caller, sql`files.id`)})`;
  const file = await db.find<FileRow>(sql`SELECT ${FILE_COLUMNS} FROM files WHERE id = ${id} AND ${mayRead}`);
  if (!file)
    throw notFound(
      `file ${id}`,
      isFileId(id)
        ? "A file goes with its last note, after 7 days without one, or when it is deleted. A hook's payload is kept for up to 30 days."
        : "A file's id starts with file_.",
    );
  return file;
}

export async function listFiles(
  context: Context,
  caller: Caller,
  input: Input<"listFiles">,
): Promise<Output<"listFiles">> {
  const { data, next_cursor } = await pageOfFiles(context, caller, input, sql`hook_id IS NULL`);
  return { data: data.map(viewFile), next_cursor };
}

export async function pageOfFiles(
  context: Context,
  caller: Caller,
  input: PageRequest & { lane?: string | undefined },
  where?: Sql,
): Promise<Page<FileRow>> {
  const lane = await laneFilter(context, caller, input.lane);
  const walk: Walk = lane
    ? { table: "files", index: "files_by_lane", key: ["lane_id", lane.id] }
    : { table: "files", index: "files_by_account", key: ["account_id", caller.account.id] };
  const files = await context.db.all<FileRow>(sql`SELECT ${FILE_COLUMNS} ${pageAlong({ where, ...walk }, input)}`);
  return toPage(files, input, (file) => file);
}

export function viewFile({ id, filename, content_type, size, lane, created_at }: FileRow): StoredFile {
  return { id, filename, content_type, size, lane, created_at: isoTime(created_at) };
}
