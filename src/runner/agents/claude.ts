import { z } from "zod";
import { HOSTS } from "../hosts.js";
import type { Agent, EventReader, Spent } from "./agent.js";
import { KEY, showCall, showError, showFailedCall, showSpeech, tokens } from "./agent.js";

export const claude: Agent = {
  commandLine: ({ mcpUrl, tools }) => ({
    program: "claude",
    args: [
      ...["--mcp-config", JSON.stringify(JSON.parse(HOSTS.claude.configuration(mcpUrl, KEY))), "--strict-mcp-config"],
      // `--allowedTools` only spares a tool its prompt. `--tools` is what takes the others away.
      ...["--tools", [...new Set(tools.map((tool) => tool.replace(/\(.*/, "")))].join(",")],
      ...["--allowedTools", "mcp__wakelane", ...tools],
      ...["--permission-mode", "dontAsk"],
      // Only the partial messages count an answer's tokens before the run has ended.
      ...["--output-format", "stream-json", "--verbose", "--include-partial-messages", "-p"],
    ],
    // On SIGINT it reports its cost before it exits. On SIGTERM it does not.
    stopSignal: "SIGINT",
  }),
  formatOption: /^--output-format(=|$)/,
  newReader: () => new ClaudeReader(),
};

const block = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("tool_use"), name: z.string(), input: z.unknown() }),
  z.object({ type: z.literal("tool_result"), is_error: z.literal(true), content: z.unknown() }),
]);
const content = z.array(block.nullable().catch(null));

const usage = z.object({
  input_tokens: tokens,
  cache_read_input_tokens: tokens,
  cache_creation_input_tokens: tokens,
  output_tokens: tokens,
});

const modelUsage = z.object({
  inputTokens: tokens,
  cacheReadInputTokens: tokens,
  cacheCreationInputTokens: tokens,
  outputTokens: tokens,
});

const claudeEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal(["assistant", "user"]), message: z.object({ content }), error: z.unknown().optional() }),
  z.object({
    type: z.literal("stream_event"),
    event: z.discriminatedUnion("type", [
      z.object({ type: z.literal("message_start"), message: z.object({ usage }) }),
      z.object({ type: z.literal("message_delta"), usage }),
    ]),
  }),
  z.object({ type: z.literal("system"), subtype: z.literal("api_retry"), error: z.string() }),
  z.object({
    type: z.literal("result"),
    total_cost_usd: z.number().min(0).max(1e6).optional().catch(undefined),
    modelUsage: z.record(z.string(), modelUsage).catch({}),
    is_error: z.boolean().catch(false),
    result: z.string().catch(""),
    errors: z.array(z.string()).catch([]),
  }),
]);

/** It lists such a line among its errors whenever it is interrupted. */
const FOR_ITS_MAKERS = /^\[\w+_diagnostic\]/;

class ClaudeReader implements EventReader {
  spent: Spent | undefined;
  #input = 0;
  #output = 0;
  #lastSaid = "";

  read(unknownEvent: unknown): string {
    const event = claudeEvent.safeParse(unknownEvent).data;
    switch (event?.type) {
      case "assistant":
      case "user":
        return event.message.content.map((part) => this.#show(part, event.type, Boolean(event.error))).join("");
      case "system":
        return showError(`${event.error}. It tries again.`);
      case "stream_event":
        if (event.event.type === "message_delta") this.#output += event.event.usage.output_tokens;
        else {
          const { input_tokens, cache_read_input_tokens, cache_creation_input_tokens } = event.event.message.usage;
          this.#input += input_tokens + cache_read_input_tokens + cache_creation_input_tokens;
        }
        this.spent = { ...this.spent, input_tokens: this.#input, output_tokens: this.#output };
        return "";
      case "result": {
        // These totals take in sub-agents too, but may lack an answer that was cut short.
        let [input, output] = [0, 0];
        for (const model of Object.values(event.modelUsage)) {
          input += model.inputTokens + model.cacheReadInputTokens + model.cacheCreationInputTokens;
          output += model.outputTokens;
        }
        this.#input = Math.max(this.#input, input);
        this.#output = Math.max(this.#output, output);
        this.spent = { cost_usd: event.total_cost_usd, input_tokens: this.#input, output_tokens: this.#output };
        const errors = event.is_error ? [event.result, ...event.errors] : [];
        return errors
          .filter((error) => error && error !== this.#lastSaid && !FOR_ITS_MAKERS.test(error))
          .map(showError)
          .join("");
      }
      default:
        return "";
    }
  }

  #show(part: z.output<typeof block> | null, from: string, isError: boolean): string {
    if (part?.type === "tool_use") return showCall(part.name.replace(/^mcp__wakelane__/, ""), part.input);
    if (part?.type === "tool_result") return showFailedCall(part.content);
    if (!part || from === "user") return "";
    this.#lastSaid = part.text;
    return isError ? showError(part.text) : showSpeech(part.text);
  }
}
