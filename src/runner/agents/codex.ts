import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { SetupError } from "../../platform/errors.js";
import type { CommandLine } from "../command.js";
import type { Agent, EventReader, Spent } from "./agent.js";
import { showCall, showError, showFailedCall, showSpeech, tokens } from "./agent.js";
import { readSessionLog } from "./json-lines.js";

/** Codex has no list of allowed tools, only a switch for each. */
const FEATURES = [
  "shell_tool",
  "view_image",
  "apps",
  "plugins",
  "browser_use",
  "computer_use",
  "image_generation",
  "sleep_tool",
  "goals",
];
const TOOLS = [...FEATURES, "multi_agent", "web_search", "apply_patch"];

export const codex: Agent = {
  commandLine({ mcpUrl, tools }) {
    if (tools.some((tool) => !TOOLS.includes(tool)))
      throw new SetupError(`--allow-tool must be one of ${TOOLS.join(", ")} for codex.`);
    // Codex would rather have these in a file than after `-c`, but it reads none with `--ignore-user-config`.
    const settings = [
      `mcp_servers.wakelane={url=${JSON.stringify(mcpUrl)},bearer_token_env_var="WAKELANE_KEY",default_tools_approval_mode="approve",required=true}`,
      `web_search="${tools.includes("web_search") ? "live" : "disabled"}"`,
      `agents.enabled=${tools.includes("multi_agent")}`,
      'approval_policy="never"',
    ];
    return {
      program: "codex",
      args: [
        // The user's own configuration would bring their other MCP servers along.
        ...["exec", "--json", "--skip-git-repo-check", "--ignore-user-config"],
        ...["--sandbox", tools.includes("apply_patch") ? "workspace-write" : "read-only"],
        ...FEATURES.flatMap((feature) => [tools.includes(feature) ? "--enable" : "--disable", feature]),
        ...settings.flatMap((setting) => ["-c", setting]),
      ],
    };
  },
  formatOption: /^--(experimental-)?json$/,
  newReader: () => new CodexReader(),
};

/** Cached tokens are among those of the input, and reasoning among those of the output. */
const usage = z.object({ input_tokens: tokens, output_tokens: tokens });
const failure = z.object({ message: z.string() });

const item = z.discriminatedUnion("type", [
  z.object({ type: z.literal("agent_message"), text: z.string() }),
  failure.extend({ type: z.literal("error") }),
  z.object({
    type: z.literal("mcp_tool_call"),
    tool: z.string(),
    arguments: z.unknown(),
    status: z.string(),
    error: failure.nullish(),
    result: z.object({ content: z.array(z.object({ text: z.string().optional() })) }).nullish(),
  }),
  z.object({ type: z.literal("command_execution"), command: z.string(), exit_code: z.int().nullish() }),
  z.object({ type: z.literal("file_change"), changes: z.unknown() }),
  z.object({ type: z.literal("web_search"), query: z.string() }),
]);

const codexEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("thread.started"), thread_id: z.string() }),
  z.object({ type: z.literal(["item.started", "item.completed"]), item }),
  z.object({ type: z.literal("turn.completed"), usage }),
  z.object({ type: z.literal("turn.failed"), error: failure }),
  failure.extend({ type: z.literal("error") }),
]);

const loggedCount = z.object({
  payload: z.object({ type: z.literal("token_count"), info: z.object({ total_token_usage: usage }) }),
});

class CodexReader implements EventReader {
  spent: Spent | undefined;
  #thread: string | undefined;
  #lastError = "";

  read(unknownEvent: unknown): string {
    const event = codexEvent.safeParse(unknownEvent).data;
    if (event?.type === "thread.started") this.#thread = event.thread_id;
    if (event?.type === "turn.completed") this.spent = event.usage;
    if (event?.type === "item.started") return showStart(event.item);
    if (event?.type === "item.completed") return showEnd(event.item);
    if (event?.type === "turn.failed" && event.error.message !== this.#lastError) return showError(event.error.message);
    if (event?.type !== "error") return "";
    this.#lastError = event.message;
    return showError(event.message);
  }

  /** It prints no count for a turn that fails or is stopped, but it has logged one after each answer. */
  async recoverSpent(env: CommandLine["env"]): Promise<void> {
    if (!this.#thread) return;
    const sessions = join(env?.CODEX_HOME || join(env?.HOME || homedir(), ".codex"), "sessions");
    await readSessionLog(sessions, this.#thread, (entry) => {
      this.spent = loggedCount.safeParse(entry).data?.payload.info.total_token_usage ?? this.spent;
    });
  }
}

function showStart(started: z.output<typeof item>): string {
  if (started.type === "mcp_tool_call") return showCall(started.tool, started.arguments);
  return started.type === "command_execution" ? showCall("shell", started.command) : "";
}

function showEnd(ended: z.output<typeof item>): string {
  switch (ended.type) {
    case "agent_message":
      return showSpeech(ended.text);
    case "error":
      return showError(ended.message);
    case "mcp_tool_call":
      return ended.status === "failed" ? showFailedCall(ended.error?.message ?? ended.result?.content[0]?.text) : "";
    case "command_execution":
      return ended.exit_code ? showFailedCall(`exit code ${ended.exit_code}`) : "";
    case "file_change":
      return showCall("apply_patch", ended.changes);
    case "web_search":
      return showCall("web_search", ended.query);
  }
}
