import type { Alert } from "../inbox/alerts.js";
import { publicUrl } from "../platform/config/settings.js";
import { sql } from "../platform/store/sql.js";
import { counted } from "../platform/text.js";

export const approvalsWait: Alert = {
  name: "approvals",
  async check({ db, services }, accountId) {
    const pending = sql`FROM approvals WHERE account_id = ${accountId} AND status = 'pending'`;
    const newest = await db.find<{ id: string; lane: string; delivery_id: string | null }>(
      sql`SELECT id, delivery_id, (SELECT name FROM lanes WHERE lanes.id = lane_id) AS lane ${pending} ORDER BY seq DESC LIMIT 1`,
    );
    return (
      newest && {
        summary: "An agent waits for your approval",
        gist: `The lane "${newest.lane}" ${newest.delivery_id ? "wants to send a mail" : "asks for your approval"}`,
        commands: ["approvals"],
        link: `/approvals/${newest.id}`,
        body:
          `${counted(await db.count(pending), "approval")} in all, which ${publicUrl(services.settings)}/approvals lists. ` +
          "Each is rejected after 7 days. This note closes when none is left.",
      }
    );
  },
};
