import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import type { CommandLine } from "../command.js";
import { HOSTS } from "../hosts.js";
import type { Agent, EventReader, Spent } from "./agent.js";
import { KEY, showCall, showError, showFailedCall, tokens } from "./agent.js";
import { readSessionLog } from "./json-lines.js";

export const gemini: Agent = {
  /** It reads servers from its working folder's settings only, so it starts in ours, and is given the user's if it has tools. */
  commandLine({ mcpUrl, tools, folder }) {
    const policy = join(folder, "policy.toml");
    const rule = (toolName: unknown, decision: string, priority: number): string =>
      `[[rule]]\ntoolName = ${JSON.stringify(toolName)}\ndecision = "${decision}"\npriority = ${priority}\n`;
    mkdirSync(join(folder, ".gemini"));
    writeFileSync(join(folder, ".gemini/settings.json"), HOSTS.gemini.configuration(mcpUrl, KEY));
    writeFileSync(policy, rule("*", "deny", 998) + rule(["mcp_wakelane_*", ...tools], "allow", 999));
    return {
      program: "gemini",
      args: [
        ...["--allowed-mcp-server-names", "wakelane", "--policy", policy, "--extensions", "none"],
        ...(tools.length > 0 ? ["--include-directories", process.cwd()] : []),
        ...["--output-format", "stream-json", "-p", "Begin."],
      ],
      cwd: folder,
      env: { GEMINI_CLI_TRUST_WORKSPACE: "true" },
    };
  },
  formatOption: /^(--output-format|--outputFormat|-o)(=|$)/,
  newReader: () => new GeminiReader(),
};

const failure = z.object({ message: z.string() });

const geminiEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("init"), session_id: z.string() }),
  z.object({ type: z.literal("message"), role: z.literal("assistant"), content: z.string().min(1) }),
  z.object({ type: z.literal("tool_use"), tool_name: z.string(), parameters: z.unknown() }),
  z.object({ type: z.literal("tool_result"), error: failure }),
  failure.extend({ type: z.literal("error") }),
  z.object({
    type: z.literal("result"),
    error: failure.optional(),
    stats: z.object({ input_tokens: tokens, total_tokens: tokens }).optional(),
  }),
]);

const loggedAnswer = z.object({ id: z.string(), tokens: z.object({ input: tokens, total: tokens }) });

/** Its own count of output leaves out the model's thinking, which is billed as output. */
const spentOf = (input: number, total: number): Spent => ({
  input_tokens: input,
  output_tokens: Math.max(total - input, 0),
});

class GeminiReader implements EventReader {
  spent: Spent | undefined;
  #session: string | undefined;
  #isInMidLine = false;

  read(unknownEvent: unknown): string {
    const event = geminiEvent.safeParse(unknownEvent).data;
    if (!event) return "";
    // What the model says comes in pieces.
    const lineEnd = this.#isInMidLine ? "\n" : "";
    this.#isInMidLine = event.type === "message" && !event.content.endsWith("\n");
    switch (event.type) {
      case "init":
        this.#session = event.session_id;
        return lineEnd;
      case "message":
        return event.content;
      case "tool_use":
        return lineEnd + showCall(event.tool_name.replace(/^mcp_wakelane_/, ""), event.parameters);
      case "tool_result":
        return lineEnd + showFailedCall(event.error.message);
      case "error":
        return lineEnd + showError(event.message);
      case "result":
        if (event.stats) this.spent = spentOf(event.stats.input_tokens, event.stats.total_tokens);
        return lineEnd + (event.error ? showError(event.error.message) : "");
    }
  }

  /** It prints no count when it is stopped, but it has logged each answer with its own, often more than once. */
  async recoverSpent(env: CommandLine["env"]): Promise<void> {
    if (!this.#session) return;
    const sessions = join(env?.GEMINI_CLI_HOME || env?.HOME || homedir(), ".gemini/tmp");
    const counted = new Set<string>();
    let [input, total] = [0, 0];
    await readSessionLog(sessions, this.#session.slice(0, 8), (entry) => {
      const answer = loggedAnswer.safeParse(entry).data;
      if (!answer || counted.has(answer.id)) return;
      counted.add(answer.id);
      input += answer.tokens.input;
      total += answer.tokens.total;
      this.spent = spentOf(input, total);
    });
  }
}
