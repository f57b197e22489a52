import { z } from "zod";
import type { Arguments } from "../../contract/operations.js";
import type { CommandLine } from "../command.js";

/** What each agent host's file supplies, and what those files share. */

export type Spent = NonNullable<Arguments<"finishRun">["spent"]>;

export interface AgentSetting {
  mcpUrl: string;
  /** The host's own tools that the user has allowed, by the host's names for them. */
  tools: string[];
  /** Empty and private, for as long as the runner lives. */
  folder: string;
}

/** Follows the events of one run. */
export interface EventReader {
  /** Gives the text that people see for the event. An event that it does not know has none. */
  read(event: unknown): string;
  /** So far. */
  readonly spent: Spent | undefined;
  /** For a host that has ended without saying what it spent. */
  recoverSpent?(env: CommandLine["env"]): Promise<void>;
}

export interface Agent {
  /** With our tools and no others. The key reaches it through WAKELANE_KEY alone. */
  commandLine(setting: AgentSetting): CommandLine;
  /** Its options that choose what it prints. In plain text, a model's words could pose as an event. */
  formatOption: RegExp;
  newReader(): EventReader;
}

// biome-ignore lint/suspicious/noTemplateCurlyInString: the host fills it in from its environment.
export const KEY = "${WAKELANE_KEY}";

const LONGEST_DETAIL = 300;

/** A count that is missing or absurd must not cost us the rest of its event. */
export const tokens = z.int().min(0).max(1e10).catch(0);

export const showSpeech = (text: string): string => (text.trim() ? `${text.trimEnd()}\n` : "");
export const showCall = (tool: string, input: unknown): string => `> ${tool} ${inBrief(input)}`.trimEnd().concat("\n");
export const showFailedCall = (error: unknown): string => `  failed: ${inBrief(error)}\n`;
export const showError = (message: string): string => `Error: ${message}\n`;

function inBrief(value: unknown): string {
  const text = (typeof value === "string" ? value : (JSON.stringify(value) ?? "")).replace(/\s+/g, " ");
  return text.length > LONGEST_DETAIL ? `${text.slice(0, LONGEST_DETAIL).toWellFormed()}…` : text;
}
