import type { Alert } from "../inbox/alerts.js";
import { REMINDED_EVERY } from "../inbox/alerts.js";
import { sql } from "../platform/store/sql.js";
import { DAY } from "../platform/time.js";
import type { NoteSummaryRow } from "./note-rows.js";
import { NOTE_COLUMNS } from "./note-rows.js";

/** More than a hook can have open. */
const LOOKED_AT = 50;
const FORGOTTEN_AFTER = 7 * DAY;

/** A schedule or a hook reads no results, so the owner hears of a failure in its place. The subject is the handoffs' `from`. */
export const sourceIsFailing: Alert = {
  name: "source-failing",
  paceMs: REMINDED_EVERY,
  async check({ db, now }, accountId, source) {
    const latest = await db.all<NoteSummaryRow>(sql`
      SELECT ${NOTE_COLUMNS} FROM notes WHERE account_id = ${accountId} AND source = ${source} ORDER BY seq DESC LIMIT ${LOOKED_AT}`);
    const [last] = latest
      .filter(({ closed_at, outcome }) => (closed_at ?? 0) > now - FORGOTTEN_AFTER && outcome !== "cancelled")
      .sort((a, b) => (b.closed_at ?? 0) - (a.closed_at ?? 0));
    if (last?.outcome !== "failed") return undefined;
    return {
      summary: `Work from ${source} has failed`,
      body: `${last.to_lane} closed ${last.id} as failed, and its thread has any reason that it gave. This note closes when the next such handoff is done, or after a week.`,
      link: `/threads/${last.thread_id}`,
    };
  },
};
