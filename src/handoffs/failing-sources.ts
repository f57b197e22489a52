import type { Alert, Notice } from "../inbox/alerts.js";
import { REMINDED_EVERY } from "../inbox/alerts.js";
import type { Context } from "../platform/runtime/context.js";
import { type Sql, sql } from "../platform/store/sql.js";
import { DAY } from "../platform/time.js";
import type { NoteSummaryRow } from "./note-rows.js";
import { NOTE_COLUMNS } from "./note-rows.js";

const LOOKED_AT = 20;
const FORGOTTEN_AFTER = 7 * DAY;

/** A schedule or a hook reads no results, so the owner hears of a failure in its place. The subject is the handoffs' `from`. */
export const sourceIsFailing: Alert = {
  name: "source-failing",
  paceMs: REMINDED_EVERY,
  async check(context, accountId, source) {
    const isFromIt = sql`account_id = ${accountId} AND source = ${source}`;
    const notice = await (source.startsWith("hook:") ? failedCalls : failedRun)(context, isFromIt, source);
    return notice && { summary: `Work from ${source} has failed`, ...notice };
  },
};

type Failure = Omit<Notice, "summary"> | undefined;

/** A schedule's next run does the same job again, so only its last counts. */
async function failedRun(context: Context, isFromIt: Sql, source: string): Promise<Failure> {
  const id = source.replace("schedule:", "");
  if (!(await context.db.find(sql`SELECT 1 FROM schedules WHERE id = ${id}`))) return undefined;
  const last = (await closedLately(context, isFromIt)).find(({ outcome }) => outcome !== "cancelled");
  if (last?.outcome !== "failed") return undefined;
  return {
    body: `The schedule is “${last.summary}”. ${whoFailed(last)} This note closes when the next such handoff is done, or after a week.`,
    link: `/threads/${last.thread_id}`,
    commands: [`thread ${last.thread_id}`, `schedule run ${id}`],
  };
}

/** Each call to a hook is a job of its own, which no other call makes up for. */
async function failedCalls(context: Context, isFromIt: Sql): Promise<Failure> {
  const [last, ...earlier] = await closedLately(context, sql`${isFromIt} AND outcome = 'failed'`);
  if (!last) return undefined;
  const others = earlier.length > 0 ? ` Before it, these failed too: ${earlier.map(({ id }) => id).join(", ")}.` : "";
  return {
    body: `${whoFailed(last)}${others} Reopen a handoff to have it tried again. This note closes when all are reopened, or a week after the last.`,
    link: `/threads/${last.thread_id}`,
  };
}

function whoFailed({ to_lane, id }: NoteSummaryRow): string {
  return `${to_lane} closed ${id} as failed, and its thread has any reason that it gave.`;
}

/** The last to be closed comes first. */
async function closedLately({ db, now }: Context, condition: Sql): Promise<NoteSummaryRow[]> {
  const latest = await db.all<NoteSummaryRow>(
    sql`SELECT ${NOTE_COLUMNS} FROM notes WHERE ${condition} ORDER BY seq DESC LIMIT ${LOOKED_AT}`,
  );
  return latest
    .filter(({ closed_at }) => (closed_at ?? 0) > now - FORGOTTEN_AFTER)
    .sort((a, b) => (b.closed_at ?? 0) - (a.closed_at ?? 0));
}
