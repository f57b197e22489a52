import type { Output } from "../contract/operations.js";
import { counted } from "../platform/text.js";

export function showRetried({ retried, blocked }: Output<"retryWork">): string {
  const pieces = (count: number): string => counted(count, "piece of work", "pieces of work");
  const sentences = [
    retried > 0 && `Gave ${pieces(retried)} another try.`,
    blocked > 0 && `Left ${pieces(blocked)} that no try would help.`,
  ];
  return sentences.filter(Boolean).join(" ") || "Nothing has stalled.";
}
