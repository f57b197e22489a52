import type { RunRecord } from "../contract/runs.js";
import { counted } from "../platform/text.js";
import { SECOND } from "../platform/time.js";

/** How a run reads, in a terminal and in the console. */

// biome-ignore lint/suspicious/noControlCharactersInRegex: colours and cursor moves (ECMA-48 §5.4).
const CONTROL_SEQUENCE = /\x1b\[[0-?]*[ -/]*[@-~]/g;

/** Without colours, and with each redrawing of a line on a line of its own. */
export function plainOutput(output: string): string {
  return output.replace(CONTROL_SEQUENCE, "").replace(/\r\n?/g, "\n");
}

export function showOmitted(bytes: number): string {
  return `[${counted(bytes, "byte")} of output ${bytes === 1 ? "is" : "are"} no longer kept]`;
}

export function showDuration({ started_at, ended_at }: RunRecord): string | null {
  if (ended_at === null) return null;
  const seconds = Math.max(0, Math.round((Date.parse(ended_at) - Date.parse(started_at)) / SECOND));
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function showWork({ work: { handoffs, mail, decisions } }: RunRecord): string {
  return Object.entries({ handoff: handoffs, mail, decision: decisions })
    .filter(([, { count }]) => count > 0)
    .map(([noun, { count }]) => counted(count, noun))
    .join(", ");
}
