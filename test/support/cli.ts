import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

export const WAKELANE = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

type Env = Record<string, string | undefined>;

/** Starts the built program with nothing from this shell's own settings. `prefix` runs it through another command. */
export function startProgram(args: string[], env: Env, { input = "", prefix = [] as string[] } = {}) {
  const [command, ...rest] = [...prefix, process.execPath, WAKELANE, ...args] as [string, ...string[]];
  const child = spawn(command, rest, { env: { PATH: process.env.PATH, ...env } });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
      child.emit("output");
    });
  }
  child.stdin.on("error", () => {}).end(input);
  const ended = once(child, "close").then(([code, signal]) => ({ code, signal, ...output }));
  const kill = (signal: NodeJS.Signals) => {
    child.kill(signal);
    return ended;
  };
  onTestFinished(async () => void (await kill("SIGKILL")));

  /** Resolves to the match, once the program has printed it. */
  async function printed(pattern: RegExp) {
    for (;;) {
      const match = pattern.exec(output.stdout + output.stderr);
      if (match) return match;
      const hasEnded = await Promise.race([once(child, "output").then(() => false), ended]);
      if (hasEnded) throw new Error(`It ended without printing ${pattern}:\n${output.stdout}${output.stderr}`);
    }
  }
  return { child, output, ended, kill, printed };
}

export function wakelane(args: string[], env: Env, input = "") {
  return startProgram(args, env, { input }).ended;
}

/** Runs a command that must succeed, and parses what it prints. */
export async function wakelaneJson(args: string[], env: Env) {
  const { code, stdout, stderr } = await wakelane([...args, "--json"], env);
  if (code !== 0) throw new Error(`wakelane ${args.join(" ")} exited with ${code}: ${stderr}`);
  return JSON.parse(stdout);
}

/** `wakelane serve` in a process of its own, on a free port unless `env` names one. */
export async function serve(env: Env, options: { prefix?: string[] } = {}) {
  const program = startProgram(
    ["serve"],
    { WAKELANE_PORT: "0", WAKELANE_SMTP_PORT: "0", WAKELANE_ALLOW_TARGETS: "127.0.0.1", ...env },
    options,
  );
  const [, url] = await program.printed(/is ready at (\S+)/);
  return { ...program, url: url as string };
}
