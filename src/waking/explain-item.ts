import { OWNER_LANE } from "../accounts/caller.js";
import { laneById } from "../accounts/lanes.js";
import type { Outcome } from "../contract/handoffs.js";
import type { Explanation } from "../contract/work.js";
import { describeAsk } from "../inbox/asks.js";
import type { Comeback, Item, ItemState, Stall } from "../inbox/item.js";
import { isGivenUp } from "../inbox/item.js";
import { STALLS } from "../inbox/stalls.js";
import { KEPT_OPEN_FOR } from "../inbox/transitions.js";
import { asClause, timeInWords } from "../inbox/wording.js";
import type { Context } from "../platform/runtime/context.js";
import { sql } from "../platform/store/sql.js";
import { hasLookedSinceWake } from "./deadlines.js";
import { prospectOf } from "./prospect.js";
import type { Ways } from "./ways.js";
import { waysOf } from "./ways.js";

/** Why an item has not been handled, from its stored state. Only for one that is owed a wake do we ask its endpoints. */

export type Reason = Pick<Explanation, "state" | "why">;

const COMEBACKS: Record<Comeback, (detail: string | null) => string> = {
  claim_lapsed: (at) => `A claim on it ran out at ${timeInWords(Date.parse(at ?? ""))}.`,
  key_revoked: () => "The key that had claimed it was revoked.",
  lane_paused: () => "Its claim ended while the lane was paused.",
  run_failed: (error) => `Its last run failed: ${asClause(error)}.`,
  answered: () => "What it waited for has been answered, or has ended.",
  ask_closed: (ask) => `It waited for ${ask}, which was closed without an answer.`,
  wait_over: (ask) => `It waited for ${ask}, and no answer came in time.`,
  time_came: () => "It was set for later, and its time has come.",
  snooze_over: () => "It was snoozed, and is back.",
};

export async function explainItem(context: Context, item: Item): Promise<Reason> {
  if (item.state === "closed")
    return { state: "closed", why: `It was ${await howItEnded(context, item)} at ${timeInWords(item.closed_at)}.` };
  const lane = await laneById(context, item.lane_id);
  if (item.put_off !== null) {
    const how = item.put_off === "snoozed" ? "snoozed until" : "set for";
    return {
      state: item.put_off,
      why: `It is ${how} ${timeInWords(item.deadline)}, and reaches the inbox of ${lane.name} then.`,
    };
  }
  if (lane.name === OWNER_LANE) return { state: "with_owner", why: "It waits for the owner." };
  const ways = await waysOf(context, lane);
  const isHeldByPause = ways.isPaused && !isGivenUp(item) && item.state !== "claimed" && item.state !== "waiting";
  if (isHeldByPause) return { state: "paused", why: `${STALLS.paused.why(lane.name, item)}.` };
  const { state, why } = await present(context, ways, item);
  const isBack = (item.state === "due" || item.state === "woken") && item.reason !== null && item.reason in COMEBACKS;
  const past = isBack ? `${COMEBACKS[item.reason as Comeback](item.detail)} ` : "";
  const needsKey = state === "never_read" || state === "no_runner";
  const obstacle = needsKey && ways.workingKeys === 0 ? "; it has no key that works" : "";
  return { state, why: `${past}${why}${obstacle}.` };
}

async function howItEnded({ db }: Context, { object_id }: Item): Promise<string> {
  const handoff = await db.find<{ outcome: Outcome | null }>(
    sql`SELECT outcome FROM notes WHERE id = ${object_id} AND result_of IS NULL`,
  );
  return { done: "closed", failed: "closed as failed", cancelled: "cancelled" }[handoff?.outcome ?? "done"];
}

async function present(context: Context, ways: Ways, item: Item): Promise<Reason> {
  const lane = ways.lane.name;
  if (item.waits_for !== null) {
    const until = timeInWords(item.wait_until);
    return {
      state: "waiting",
      why: `${lane} is waiting for ${await describeAsk(context, item.waits_for)}, until ${until} at most`,
    };
  }
  const when = timeInWords(item.deadline);
  switch (item.state as Exclude<ItemState, "closed" | "waiting">) {
    case "claimed":
      return item.run_id === null
        ? { state: "claimed", why: `${lane} has claimed it until ${when}` }
        : { state: "running", why: `A run has had it since ${timeInWords(ways.runner?.started_at ?? null)}` };
    case "later":
      if (ways.overBudget && item.reason === "run_failed")
        return {
          state: "over_budget",
          why: `It is still open after its last run: ${asClause(item.detail)}. ${ways.overBudget.why}`,
        };
      return item.reason === "answered"
        ? {
            state: "waking",
            why: `${lane} is woken for the answer that it waited for, and at ${when} for this, unless it reads it first`,
          }
        : {
            state: "runs_failing",
            why: `It is still open after its last run, and the next is at ${when}: ${asClause(item.detail)}`,
          };
    case "woken":
      return item.unread ? notYetRead(ways, item) : wasRead(lane, item);
    case "due": {
      const prospect = await prospectOf(context, ways, item);
      return prospect.stall === "unreached" && !item.unread ? wasRead(lane, item) : prospect;
    }
    case "stalled": {
      const stall = item.reason as Stall;
      // What stands in the way of these can change its words while the stall goes on.
      if (stall === "unreached" || stall === "no_allowance") return prospectOf(context, ways, item);
      return { state: STALLS[stall].state(item), why: STALLS[stall].why(lane, item) };
    }
  }
}

function notYetRead(ways: Ways, item: Item): Reason {
  const toldAt = timeInWords((item.woken_at ?? 0) + KEPT_OPEN_FOR);
  const isListening = ways.isWatched && ways.workingKeys > 0 && hasLookedSinceWake(ways, item);
  const patience = isListening
    ? `; the lane is listening, so the owner is told only if it is still open at ${toldAt}`
    : "";
  return { state: "never_read", why: STALLS.unread.why(ways.lane.name, item) + patience };
}

function wasRead(lane: string, { read_at }: Item): Reason {
  return { state: "read", why: `${lane} read it at ${timeInWords(read_at)}, and has not closed it` };
}
