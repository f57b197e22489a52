import type { Agent } from "./agent.js";
import { claude } from "./claude.js";
import { codex } from "./codex.js";
import { gemini } from "./gemini.js";

export const AGENTS = { claude, codex, gemini } satisfies Record<string, Agent>;
