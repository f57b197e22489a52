import { type Caller, OWNER_LANE } from "../accounts/caller.js";
import { spendDailyCap } from "../accounts/daily-cap.js";
import { laneNamed } from "../accounts/lanes.js";
import type { Note } from "../api/handoffs.js";
import type { Input } from "../api/operations.js";
import { conflict } from "../base/errors.js";
import type { WriteContext } from "../core/context.js";
import { viewNote } from "./note-rows.js";
import { storePlainNote } from "./notes.js";
import { lockThread, setHops, startThread } from "./threads.js";
import { writeNote } from "./write-note.js";

const MOST_HOPS = 20;

export async function sendHandoff(context: WriteContext, caller: Caller, input: Input<"sendHandoff">): Promise<Note> {
  const accountId = caller.account.id;
  const lane = await laneNamed(context, accountId, input.to);
  const thread = input.thread_id ? await lockThread(context, caller, input.thread_id) : undefined;
  const hopsSoFar = thread?.hops ?? 0;
  // Ahead of the cap, so that a send which must wait for its lane does not hold up the key's others.
  await context.db.lock("lane", lane.id);
  if (hopsSoFar === 0) await spendDailyCap(context, caller);

  // A person in the loop is what the limit is there to ensure, so theirs starts the count again.
  const hop = caller.isOwner ? 1 : hopsSoFar + 1;
  if (hop > MOST_HOPS && lane.name !== OWNER_LANE) {
    throw conflict(
      "hop_limit_reached",
      `This thread has had its ${MOST_HOPS} hops. Hand it to "${OWNER_LANE}", whose next handoff starts the count again.`,
    );
  }
  const threadId = thread ? await setHops(context, thread.id, hop) : await startThread(context, accountId, hop);
  const { summary, body } = input;
  return viewNote(
    await writeNote(context, { accountId, threadId, from: caller.lane, to: { lane, hop }, summary, body: body ?? "" }),
  );
}

export function storeNote(context: WriteContext, caller: Caller, input: Input<"storeNote">): Promise<Note> {
  return input.to ? sendHandoff(context, caller, { ...input, to: input.to }) : storePlainNote(context, caller, input);
}
