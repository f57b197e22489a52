import { accountById, planOf } from "../accounts/accounts.js";
import type { Caller } from "../accounts/caller.js";
import { approvalsWait } from "../approvals/alert.js";
import type { Input, Output } from "../contract/operations.js";
import { countOpenItems } from "../inbox/items.js";
import { pageOfDeliveries } from "../mail/delivery-pages.js";
import { viewSummary } from "../mail/delivery-rows.js";
import { mailIsHeld } from "../mail/receiving/decide.js";
import type { Context } from "../platform/runtime/context.js";
import { oldestFirst, toAwaitedPage } from "../platform/store/paging.js";
import { among, given, sql } from "../platform/store/sql.js";
import { DAY, isoTime, startOfDay } from "../platform/time.js";
import { dailyCounts } from "../waking/daily-counts.js";
import { stateOfLane } from "../waking/lane-state.js";

/** Figures from several domains at once, for the owner. */

const DAYS_SHOWN = 14;
const MAIL_SHOWN = 5;

export async function getOverview(context: Context, caller: Caller): Promise<Output<"getOverview">> {
  const { account, lane } = caller;
  const { db, now } = context;
  const firstDay = startOfDay(now) - (DAYS_SHOWN - 1) * DAY;
  const counts = await dailyCounts(context, account.id, firstDay);
  const days = Array.from({ length: DAYS_SHOWN }, (_, index) => {
    const { delivered = 0, calls = 0 } = counts.find(({ day }) => day === firstDay / DAY + index) ?? {};
    return { day: isoTime(firstDay + index * DAY).slice(0, 10), delivered, failed: calls - delivered };
  });
  const digests = await db.all<{ id: string }>(sql`
    SELECT items.object_id AS id FROM alerts JOIN items ON items.seq = alerts.item_seq
    WHERE alerts.account_id = ${account.id} AND alerts.cause ${among([approvalsWait.name, mailIsHeld.name])} AND items.closed_at IS NULL`);
  const waiting = {
    approvals: await db.count(sql`FROM approvals WHERE account_id = ${account.id} AND status = 'pending'`),
    held_mail: await db.count(sql`FROM deliveries WHERE account_id = ${account.id} AND status = 'held'`),
    handoffs: (await countOpenItems(context, lane, "handoff")) - digests.length,
    mail: await countOpenItems(context, lane, "mail"),
  };
  // As a lane would ask, since the owner's own lists hold every lane's mail.
  const mail = await pageOfDeliveries(
    context,
    { ...caller, isOwner: false },
    { open: true, oldest_first: true, limit: MAIL_SHOWN },
  );
  const stored = await accountById(context, account.id);
  const plan = planOf(context, stored);
  return {
    waiting,
    oldest_mail: mail.slice(0, MAIL_SHOWN).map((each) => viewSummary(context, each)),
    has_password: stored.password_hash !== null,
    offers_overage: plan.wakes_per_month !== null && plan.overage !== "none",
    digests: digests.map(({ id }) => id),
    days,
  };
}

export async function listLaneStates(
  context: Context,
  caller: Caller,
  input: Input<"listLaneStates">,
): Promise<Output<"listLaneStates">> {
  const lanes = await context.db.all<{ seq: number; name: string }>(sql`
    SELECT id AS seq, name FROM lanes WHERE account_id = ${caller.account.id} ${given(input.name, (name) => sql`AND name = ${name}`)}
    ${oldestFirst(sql`id`, input)}`);
  return toAwaitedPage(lanes, input, ({ seq, name }) =>
    stateOfLane(context, { id: seq, account_id: caller.account.id, name }),
  );
}
