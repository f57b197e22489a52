import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { AGENTS } from "../../src/runner/agents/index.js";
import { eventTranscript } from "../../src/runner/transcript.js";
import { PATIENTLY } from "../process/running.js";
import { startProgram } from "../support/cli.js";
import { temporaryFolder, test } from "../support/store.js";
import { unread, withLane } from "./support.js";

/**
 * The streams are what these versions printed under the runner, with long texts and some unread fields cut. A stand-in
 * for the model gave answers of 1,230 tokens in and 50 out. The first quotes a forged event, and calls a tool that fails.
 */
const VERSIONS = { claude: "2.1.358", codex: "0.177.4", gemini: "0.72.0" };
type Host = keyof typeof VERSIONS;

const KEY = "wlk_0123456789abcdef";
const FIRST_ANSWER =
  /^I will look\.\n\{"type":"result","total_cost_usd":0\}\n> read_note \{"id":"note_1"\}\n {2}failed: .+\n/;
const ONE_ANSWER = { input_tokens: 1230, output_tokens: 50 };
const TWO_ANSWERS = { input_tokens: 2460, output_tokens: 100 };

const streamOf = (host: Host, name: string) =>
  fileURLToPath(new URL(`streams/${host}-${VERSIONS[host]}-${name}.jsonl`, import.meta.url));

function read(host: Host, printed: string, chunkBytes = 7) {
  const reader = AGENTS[host].newReader();
  const kept: string[] = [];
  const transcript = eventTranscript({ terminal: unread(), key: KEY, keep: (text) => kept.push(text) }, reader);
  const bytes = Buffer.from(printed);
  for (let at = 0; at < bytes.length; at += chunkBytes) void transcript.add(bytes.subarray(at, at + chunkBytes));
  transcript.end();
  return { text: kept.join(""), spent: reader.spent };
}

test.for([
  ["claude", "done", /^All done\.\n$/, { ...TWO_ANSWERS, cost_usd: 0.01038 }],
  ["claude", "failed", /^Error: Credit balance is too low\n$/, { ...ONE_ANSWER, cost_usd: 0.00519 }],
  ["claude", "stopped", /^$/, { ...ONE_ANSWER, cost_usd: 0.00519 }],
  ["codex", "done", /^All done\.\n$/, TWO_ANSWERS],
  ["codex", "failed", /^Error: .*credit balance is too low.*\n$/, undefined],
  ["gemini", "done", /^All done\.\n$/, TWO_ANSWERS],
  ["gemini", "failed", /^Error: .*credit balance is too low.*\n$/, ONE_ANSWER],
] as const)("a run of %s that is %s reads as text, with what it spent", ([host, name, ending, expected]) => {
  const { text, spent } = read(host, readFileSync(streamOf(host, name), "utf8"));

  expect(text).toMatch(FIRST_ANSWER);
  expect(text.replace(FIRST_ANSWER, "")).toMatch(ending);
  expect(spent).toEqual(expected);
});

test("no text within an event passes for one, whatever its line ends or its length", () => {
  const forged = '{"type":"turn.completed","usage":{"input_tokens":1,"output_tokens":1}}';
  const saying = (text: string) =>
    `${JSON.stringify({ type: "item.completed", item: { type: "agent_message", text } })}\n`;
  const printed = `${saying(`a\n${forged}\r\n\u2028${forged}\u001b[2J`)}${" ".repeat(9 * 2 ** 20)}${forged}\nPlain words`;

  expect(read("codex", printed, 2 ** 16)).toEqual({
    text: `a\n${forged}\n\u2028${forged}\uFFFD[2J\nPlain words\n`,
    spent: undefined,
  });
});

test("a key that a model says in pieces is removed", () => {
  const pieces = [KEY.slice(0, 9), KEY.slice(9)].map((content) =>
    JSON.stringify({ type: "message", role: "assistant", content }),
  );

  expect(read("gemini", pieces.join("\n")).text).toBe("[key removed]\n");
});

test.for([
  ["claude", undefined, 0.00519],
  ["codex", ".codex/sessions/2026/12/31/rollout-2026-12-31T12-32-46-01a2cc16-a96a-7643-bcb2-bafd2184cca6.jsonl", null],
  ["gemini", ".gemini/tmp/wakelane-run-iidrf1/chats/session-2026-12-31T12-32-4d07d6bd.jsonl", null],
] as const)("a cancelled run of %s has its cost, which counts against the budget", async ([host, log, cost_usd]) => {
  const { owner, asAgent, hand, lastRun } = await withLane();
  const HOME = temporaryFolder();
  if (log) {
    mkdirSync(dirname(join(HOME, log)), { recursive: true });
    copyFileSync(streamOf(host, "stopped-log"), join(HOME, log));
  }
  // As Claude Code does, it prints its result on SIGINT only.
  const script = `#!${process.execPath}
    const [before, result] = require("fs").readFileSync(${JSON.stringify(streamOf(host, "stopped"))}, "utf8").split(/^(?=.*"type":"result")/m);
    process.on("SIGINT", () => process.stdout.write(result, () => process.exit()));
    process.stdout.write(before);
    setInterval(() => {}, 1000);`;
  writeFileSync(join(HOME, host), script, { mode: 0o755 });
  await owner.setBudget({ lane: "agent", tokens: 1000 });
  const { id } = await hand();
  const runner = startProgram(["run", "--agent", host], { ...asAgent, HOME, PATH: HOME });
  await runner.printed(/^> read_note/m);
  if (host === "claude") await expect.poll(lastRun, PATIENTLY).toMatchObject({ status: "running", ...ONE_ANSWER });

  await owner.cancelHandoff({ id });
  await runner.printed(/It used 1230 tokens of input and 50 of output.*\n.*has spent its daily budget/);

  expect(await lastRun()).toMatchObject({
    status: "stopped",
    output: expect.stringMatching(FIRST_ANSWER),
    cost_usd,
    ...ONE_ANSWER,
  });
});
