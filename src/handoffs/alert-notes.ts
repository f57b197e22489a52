import { laneById } from "../accounts/lanes.js";
import type { Alert, Notice } from "../inbox/alerts.js";
import { ALERT, alertQueue } from "../inbox/alerts.js";
import { lockItems } from "../inbox/items.js";
import { move } from "../inbox/move.js";
import type { JobKind } from "../jobs/job.js";
import { enqueue, laneJob } from "../jobs/outbox.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { assignments, row, sql } from "../platform/store/sql.js";
import type { Flag } from "../platform/store/store.js";
import { MINUTE } from "../platform/time.js";
import { rewriteNotice, writeNotice } from "./server-notes.js";

/** An open alert reaches the owner as one handoff from the server, which says what is true now and closes with its cause. */

/** Some causes go with the time alone, as an allowance does at the end of a month. */
const CHECKED_EVERY = 10 * MINUTE;

const NEVER = Number.POSITIVE_INFINITY;

interface AlertRow {
  is_open: Flag;
  /** When the owner is to hear the news that has had to wait, if there is any. */
  tell_at: number | null;
  /** The note, which the owner may have closed while the cause goes on. */
  item_seq: number | null;
  /** The notice in JSON, as it last was. Null for a note from before this was kept. */
  said: string | null;
  told_at: number;
}

interface Subject {
  alert: Alert;
  subject: string;
}

export async function reviewAlert(
  context: WriteContext,
  owner: LaneRef,
  which: Subject,
  isNews: boolean,
  quietMs: number,
): Promise<void> {
  const nextAt = await bringUpToDate(context, owner, which, isNews, quietMs);
  const cause = causeOf(which);
  const job = laneJob({ name: ALERT }, owner, `${owner.account_id}:${cause}`, cause);
  if (nextAt !== null) await enqueue(context, { ...job, queue: alertQueue(which.alert, owner.account_id) }, nextAt);
}

/** Checks an open alert again, and delivers news that had to wait. */
export function alertJob(
  alerts: Alert[],
  quietMsOf: (context: Context, owner: LaneRef) => Promise<number>,
): JobKind<string> {
  return {
    name: ALERT,
    async prepare(context, { lane_id, payload: cause }) {
      const [name = "", ...subject] = cause.split(":");
      const alert = alerts.find((each) => each.name === name) ?? { name, check: async () => undefined };
      const owner = await laneById(context, lane_id);
      const which = { alert, subject: subject.join(":") };
      const until = await bringUpToDate(context, owner, which, false, await quietMsOf(context, owner));
      return until === null ? { action: "finish" } : { action: "postpone", until };
    },
  };
}

/** Resolves to when it must be looked at again, or to null if it is closed. */
async function bringUpToDate(
  context: WriteContext,
  owner: LaneRef,
  which: Subject,
  isNews: boolean,
  quietMs: number,
): Promise<number | null> {
  const { db, now } = context;
  // Before the check, so that of two transactions that each end half of a cause, the second sees both.
  await db.lock("lane", owner.id);
  const notice = await which.alert.check(context, owner.account_id, which.subject);
  const key = { account_id: owner.account_id, cause: causeOf(which) };
  const isThis = sql`account_id = ${key.account_id} AND cause = ${key.cause}`;
  const before = await db.find<AlertRow>(sql`SELECT * FROM alerts WHERE ${isThis}`);
  const [note] = before?.item_seq
    ? await lockItems(context, owner, sql`seq = ${before.item_seq} AND closed_at IS NULL`)
    : [];
  if (!notice) {
    if (note) await move(context, owner, [note], { type: "closed" });
    if (before?.is_open)
      await db.run(sql`UPDATE alerts SET is_open = 0, tell_at = NULL, item_seq = NULL WHERE ${isThis}`);
    return null;
  }

  const said = JSON.stringify(notice);
  const last: Notice = JSON.parse(before?.said ?? said);
  const toldAt = Math.min(before?.told_at ?? 0, now);
  const furtherThingAt = toldAt + Math.max(quietMs, which.alert.paceMs ?? 0);
  const isAnotherMatter = !before?.is_open || last.summary !== notice.summary;
  const tellAt = Math.min(
    isAnotherMatter ? toldAt + quietMs : NEVER,
    isNews || before?.tell_at ? furtherThingAt : NEVER,
    before?.tell_at ?? NEVER,
  );
  const tells = tellAt <= now;
  let itemSeq = before?.item_seq ?? null;
  if (note && (tells || said !== JSON.stringify(last))) await rewriteNotice(context, owner, note, notice, tells);
  else if (tells) itemSeq = (await writeNotice(context, owner, notice, ALERT)).item_seq;

  const after = {
    is_open: true,
    tell_at: tells || tellAt === NEVER ? null : tellAt,
    item_seq: itemSeq,
    said,
    told_at: tells ? now : toldAt,
  };
  await db.run(
    sql`INSERT INTO alerts ${row({ ...key, ...after })} ON CONFLICT (account_id, cause) DO UPDATE SET ${assignments(after)}`,
  );
  return Math.min(after.tell_at ?? NEVER, now + CHECKED_EVERY);
}

function causeOf({ alert, subject }: Subject): string {
  return subject ? `${alert.name}:${subject}` : alert.name;
}
