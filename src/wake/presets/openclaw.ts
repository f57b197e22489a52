import { MINUTE, SECOND } from "../../base/time.js";
import type { Preset } from "./preset.js";
import { bearer, on429, SAVED_PROMPT } from "./preset.js";

export const openclaw: Preset = {
  label: "OpenClaw",
  exampleUrl: "https://HOST/hooks/agent",
  // Not `/hooks/wake`, which takes its text as a trusted system event and has no idempotency key.
  path: /\/agent$/,
  secret: "token",
  setup:
    "Set hooks.enabled and hooks.token, add Wakelane as an MCP server, and put this prompt in the agent's AGENTS.md.",
  prompt: SAVED_PROMPT,
  request: ({ secret, text, id }) => ({
    headers: { ...bearer(secret), "idempotency-key": id },
    body: JSON.stringify({ message: text, name: "Wakelane", deliver: false }),
  }),
  // It may take 15 seconds to admit a run.
  deadlineMs: 20 * SECOND,
  objection: ({ json }) => (json.ok === false ? "OpenClaw did not admit the run." : undefined),
  slowDown: on429,
  dropsRepeatsForMs: 5 * MINUTE,
};
