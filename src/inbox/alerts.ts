import { ownerLane } from "../accounts/lanes.js";
import { dueAt, JOBS_CHANGED } from "../jobs/outbox.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import { announce, beforeCommit } from "../platform/runtime/context.js";
import { sql } from "../platform/store/sql.js";
import { DAY } from "../platform/time.js";

/** What the owner is told. It is made anew from the store whenever the alert is reviewed. */
export interface Notice {
  /** Another summary is news, so it holds nothing that merely counts up. */
  summary: string;
  body: string;
  /** The console's view of it, as a path. */
  link?: string;
  /** What does the same as that page. The console leaves these out. */
  commands?: string[];
  /** What a push says in place of the summary. Anyone may read a push who knows its topic. */
  gist?: string;
}

/** The pace for a cause that goes on and on, such as an outage behind which more work piles up. */
export const REMINDED_EVERY = DAY;

/** An alert is a condition. It is open exactly while `check` finds its cause, and nothing else opens or closes it. */
export interface Alert {
  name: string;
  /** How long to wait before the owner is told again, if that is longer than their quiet period. */
  paceMs?: number;
  /** Undefined if the cause is not there. `subject` tells apart the alerts of this name in one account. */
  check(context: Context, accountId: number, subject: string): Promise<Notice | undefined>;
}

/**
 * Says that an alert's cause may have come or gone. It is checked once, when the transaction's work is done. With `isNews`,
 * a further thing has joined the cause, and the owner hears again.
 */
export function review(
  context: WriteContext,
  alert: Alert,
  accountId: number,
  subject: string | number = "",
  { isNews = false } = {},
): void {
  beforeCommit(context, `alert:${accountId}:${alert.name}:${subject}`, isNews, async (news) =>
    announce(context, {
      type: "alert.reviewed",
      lane: await ownerLane(context, accountId),
      object_id: String(subject),
      alert,
      isNews: news.includes(true),
    }),
  );
}

/** The job, one for each open alert, that checks it again from time to time. */
export const ALERT = "alert";

/**
 * Has the account's open alerts of this name checked just after the commit. It is for a frequent change that can only end a
 * cause, as it costs one statement while none is open.
 */
export function recheck(context: WriteContext, alert: Alert, accountId: number): void {
  // Last, because an alert's own job takes the owner's lane before its row.
  context.db.runLast(sql`UPDATE jobs SET ${dueAt(context, context.now)} WHERE queue = ${alertQueue(alert, accountId)}`);
  context.db.signal(JOBS_CHANGED);
}

export function alertQueue({ name }: Pick<Alert, "name">, accountId: number): string {
  return `${ALERT}:${accountId}:${name}`;
}
