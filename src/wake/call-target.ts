import type { Context } from "../core/context.js";
import type { LaneRef } from "../core/events.js";
import type { CarriedItem } from "../inbox/items.js";
import type { CallResult } from "../net/call-result.js";
import { presetCall } from "./preset-call.js";
import { presetOf } from "./presets/index.js";
import type { Target } from "./target-rows.js";
import { webhookCall } from "./webhook.js";

/** The call in the target's own format. It is timed and signed when it is made, not when it is prepared. */
export function callTarget(
  context: Context,
  lane: LaneRef,
  target: Target,
  batchId: string,
  items: Omit<CarriedItem, "seq" | "closed_at">[],
): () => Promise<CallResult> {
  const preset = presetOf(target);
  return preset
    ? presetCall(context, preset, lane, target, batchId, items)
    : webhookCall(context, lane, target, batchId, items);
}
