import type { Caller } from "../accounts/caller.js";
import { type ApprovalRow, approvalById, findApproval, viewApproval } from "../approvals/approval-rows.js";
import { decide, lockPending, requirePending, WITHDRAWN } from "../approvals/decisions.js";
import type { Approval } from "../contract/approvals.js";
import type { Input } from "../contract/operations.js";
import { itemAt } from "../inbox/items.js";
import { closeItem } from "../inbox/move.js";
import { markRead } from "../inbox/reading.js";
import { comesNoEarlier, conversationAround, draftInReach, mailNewerThan } from "../mail/conversation.js";
import { showSend, withCorrection } from "../mail/sending/decided-sends.js";
import { invalid, notFound, Refusal } from "../platform/errors.js";
import { type Context, transact, type WriteContext } from "../platform/runtime/context.js";

/** These show or correct the mail behind an approval, so they stand above both domains. */

export async function getApproval(context: Context, caller: Caller, { id }: Input<"getApproval">): Promise<Approval> {
  const approval = await findApproval(context, caller, id);
  const shown = await inFull(context, caller, approval);
  const { item_seq, lane_id } = approval;
  if (item_seq !== null && lane_id === caller.lane.id) {
    await transact(context.services, async (writing) => {
      await markRead(writing, caller.lane, [item_seq]);
      // A loop that holds it closes it when its handler is done, so that a crash does not lose it.
      if ((await itemAt(writing, item_seq)).claim_id === null) await closeItem(writing, caller.lane, item_seq);
    });
  }
  return shown;
}

export async function approve(context: Context, caller: Caller, input: Input<"approve">): Promise<Approval> {
  const approval = await findApproval(context, caller, input.id);
  const isCorrected = typeof input.subject === "string" || typeof input.text === "string";
  requirePending(approval, context.now);
  if (isCorrected && !approval.delivery_id)
    throw invalid("subject and text must be left out: this is a question, and no mail. Answer it in comment.");

  const commit = (correct?: (writing: WriteContext) => Promise<unknown>): Promise<void> =>
    transact(context.services, async (writing) => {
      const pending = await lockPending(writing, approval);
      await requireSeen(writing, caller, pending, input.seen);
      await correct?.(writing);
      await decide(writing, pending, {
        status: "approved",
        comment: input.comment,
        allowRecipients: input.allow_recipient,
      });
    });
  await (isCorrected && approval.delivery_id ? withCorrection(context, approval.delivery_id, input, commit) : commit());
  // As decided: carrying it out may already have failed, which the next reading will show.
  return inFull(context, caller, { ...(await approvalById(context, approval.id)), status: "approved", reason: null });
}

export async function reject(context: Context, caller: Caller, { id, comment }: Input<"reject">): Promise<Approval> {
  const approval = await findApproval(context, caller, id);
  await transact(context.services, async (writing) =>
    decide(writing, await lockPending(writing, approval), { status: "rejected", comment }),
  );
  return inFull(context, caller, await approvalById(context, id));
}

export async function withdrawApproval(
  context: Context,
  caller: Caller,
  { id }: Input<"withdrawApproval">,
): Promise<Approval> {
  const approval = await findApproval(context, caller, id);
  if (approval.lane_id !== caller.lane.id)
    throw notFound(`approval ${id} that "${caller.lane.name}" asked for`, "The owner can reject it instead.");
  if (approval.reason !== WITHDRAWN)
    await transact(context.services, async (writing) =>
      decide(writing, await lockPending(writing, approval), { status: "rejected", reason: WITHDRAWN }),
    );
  return inFull(context, caller, await approvalById(context, id));
}

/** Mail lands under the lock that the decision holds, so none can slip in behind this. */
async function requireSeen(
  context: WriteContext,
  caller: Caller,
  { delivery_id }: ApprovalRow,
  seen: string | null | undefined,
): Promise<void> {
  const newer_mail = delivery_id ? await mailNewerThan(context, caller, delivery_id) : [];
  const newest = newer_mail.at(-1);
  if (newest === undefined || (seen && (await comesNoEarlier(context, seen, newest)))) return;
  const message = `Mail has reached this thread since the draft was written. Read it, and if the draft still fits, approve with seen set to ${newest}.`;
  throw new Refusal(409, "thread_changed", message, { newer_mail });
}

export async function inFull(context: Context, caller: Caller, approval: ApprovalRow): Promise<Approval> {
  const { delivery_id, body } = approval;
  const draft = delivery_id ? await draftInReach(context, caller, delivery_id) : undefined;
  return {
    ...(await viewApproval(context, caller, approval)),
    body,
    message: delivery_id && draft ? await showSend(context, delivery_id) : null,
    // A lane reads its threads by itself, and without the held mail.
    conversation: draft && caller.isOwner ? await conversationAround(context, draft) : [],
  };
}
