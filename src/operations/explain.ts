import type { Caller } from "../accounts/caller.js";
import { findApproval } from "../approvals/approval-rows.js";
import type { ItemKind } from "../contract/item-kinds.js";
import { kindOfId } from "../contract/item-kinds.js";
import type { Input } from "../contract/operations.js";
import type { Explanation } from "../contract/work.js";
import { findHandoff } from "../handoffs/inbox.js";
import { timelineOf } from "../inbox/item.js";
import { itemAt } from "../inbox/items.js";
import { laterEntries } from "../inbox/later.js";
import { asClause, timeInWords } from "../inbox/wording.js";
import { inReach } from "../mail/addresses/address-rows.js";
import { factsOf, findDelivery } from "../mail/delivery-rows.js";
import { asHeldNow } from "../mail/receiving/held-now.js";
import { HELD_REASONS } from "../mail/receiving/held-reasons.js";
import { recipientsOfSend } from "../mail/sending/outcomes.js";
import { whyQueued } from "../mail/sending/send-log.js";
import { notFound } from "../platform/errors.js";
import type { Context } from "../platform/runtime/context.js";
import { sql } from "../platform/store/sql.js";
import type { Reason } from "../waking/explain-item.js";
import { explainItem } from "../waking/explain-item.js";
import { explainRun } from "../waking/runs/read-runs.js";

/** Why something has not been handled. For each kind, this finds the item behind an id, or says why there is none. */
const FINDERS: Record<ItemKind, (context: Context, caller: Caller, id: string) => Promise<number | Reason>> = {
  handoff: async (context, caller, id) => (await findHandoff(context, caller, id)).item_seq,
  decision: async (context, caller, id) =>
    (await findApproval(context, caller, id)).item_seq ?? {
      state: "with_owner",
      why: "It waits for the owner's decision.",
    },
  async mail(context, caller, id) {
    const stored = await findDelivery(context, caller, id);
    const delivery = caller.isOwner ? await asHeldNow(context, stored) : stored;
    const { item_seq, status, held_code, approval_id } = delivery;
    if (item_seq !== null) return item_seq;
    if (status === "held" && held_code)
      return { state: "held", why: `It is held for the owner: ${asClause(HELD_REASONS[held_code].split(". ")[0])}.` };
    if (status === "rejected")
      return { state: "rejected", why: delivery.deliver_at ? "It was rejected or called off." : "It was rejected." };
    if (status === "awaiting_approval")
      return { state: "with_owner", why: `It waits for the owner's approval, ${approval_id}.` };
    if (status === "scheduled")
      return {
        state: "scheduled",
        why: `It is set to leave at ${timeInWords(delivery.deliver_at)}, and is judged again then.`,
      };
    if (status === "queued") return { state: "sending", why: await whyQueued(context, delivery) };
    // A bounce has a stranger's words, so only a reason of ours is given.
    const ours =
      delivery.deliver_at !== null &&
      (await recipientsOfSend(context, id)).length === 0 &&
      factsOf(delivery).recipients?.[0]?.reason;
    return {
      state: "closed",
      why: `Sending it is over: its status is ${status}${ours ? `, as ${asClause(ours)}` : ""}.`,
    };
  },
};

export async function explain(context: Context, caller: Caller, { id }: Input<"explain">): Promise<Explanation> {
  if (id.startsWith("fup_")) return explainFollowUp(context, caller, id);
  if (id.startsWith("run_")) return explainRun(context, caller, id);
  const kind = kindOfId(id);
  if (!kind) throw notFound(`handoff, mail or approval ${id}`, "Their ids start with note_, dlv_ and apr_.");
  const found = await FINDERS[kind](context, caller, id);
  if (typeof found !== "number") return { id, ...found, timeline: null };
  const item = await itemAt(context, found);
  return { id, ...(await explainItem(context, item)), timeline: timelineOf(item), stalled: item.state === "stalled" };
}

async function explainFollowUp(context: Context, caller: Caller, id: string): Promise<Explanation> {
  const [entry] = await laterEntries(context, sql`id = ${id} AND ${inReach(caller, "later")}`);
  if (!entry) throw notFound(`follow-up ${id} that is yet to come`, "It has come, been called off, or had its answer.");
  const why = `It comes at ${timeInWords(entry.at)}, unless a person has answered ${entry.object_id} by then.`;
  return { id, state: "scheduled", why, timeline: null };
}
