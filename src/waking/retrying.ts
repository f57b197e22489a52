import type { Caller } from "../accounts/caller.js";
import { laneNamed } from "../accounts/lanes.js";
import type { Input, Output } from "../contract/operations.js";
import { itemBehind } from "../inbox/asks.js";
import type { Item } from "../inbox/item.js";
import { BLOCKED, GIVEN_UP } from "../inbox/item.js";
import { lockItems } from "../inbox/items.js";
import { move } from "../inbox/move.js";
import { stalledItemsPage } from "../inbox/open-items.js";
import { conflict, notFound } from "../platform/errors.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import { transact } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { sql } from "../platform/store/sql.js";
import { ITEMS_PER_STEP } from "./runs/verdict.js";
import { canBeCalledFor, waysOf } from "./ways.js";

/** The owner has mended something, and gives stalled work one more try, however its lane is woken. */

type Tally = Output<"retryWork">;

export async function retryWork(context: Context, caller: Caller, input: Input<"retryWork">): Promise<Tally> {
  const lane = await laneNamed(context, caller.account.id, input.lane);
  const { id } = input;
  if (id)
    return transact(context.services, async (writing) => retry(writing, lane, [await lockStalled(writing, lane, id)]));

  const total = { retried: 0, blocked: 0 };
  for (const stall of [...BLOCKED, ...GIVEN_UP]) {
    for (let cursor: string | undefined = "0"; cursor !== undefined; ) {
      const page = stalledItemsPage(lane, stall, { limit: ITEMS_PER_STEP, cursor }, sql`state = 'stalled'`);
      const step = await transact(context.services, async (writing) => {
        await writing.db.lock("lane", lane.id);
        const items = await writing.db.all<Item>(sql`SELECT * ${page}`);
        return { last: items[ITEMS_PER_STEP], ...(await retry(writing, lane, items)) };
      });
      total.retried += step.retried;
      total.blocked += step.blocked;
      cursor = step.last && String(step.last.seq);
    }
  }
  return total;
}

async function lockStalled(context: WriteContext, lane: LaneRef, id: string): Promise<Item> {
  const [item] = await lockItems(context, lane, sql`seq = ${itemBehind(id)}`);
  if (!item) throw notFound(`work ${id} in the lane "${lane.name}"`);
  if (item.state !== "stalled")
    throw conflict("nothing_to_retry", `${id} has not stalled. Ask why to see where it stands.`);
  return item;
}

async function retry(context: WriteContext, lane: LaneRef, stalled: Item[]): Promise<Tally> {
  if (stalled.length === 0) return { retried: 0, blocked: 0 };
  const ways = await waysOf(context, lane);
  // Otherwise its alert would close, and open again a quarter of an hour later.
  const mayHelp = (item: Item): boolean =>
    item.reason !== "paused" &&
    item.reason !== "no_allowance" &&
    (item.reason !== "unreached" || canBeCalledFor(ways, item));
  const { length } = await move(context, lane, stalled.filter(mayHelp), { type: "unblocked", announce: true });
  return { retried: length, blocked: stalled.length - length };
}
