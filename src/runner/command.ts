import type { ChildProcess } from "node:child_process";
import { spawn } from "node:child_process";
import { accessSync, closeSync, constants as files, statSync } from "node:fs";
import { constants, homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import type { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import type { CancelTimer, Clock } from "../platform/clock.js";
import { codeOf, messageOf, SetupError } from "../platform/errors.js";
import { SECOND } from "../platform/time.js";
import { openPipes } from "./pipes.js";
import type { Transcript } from "./transcript.js";

/** Between asking a command to stop and killing it. */
export const GRACE_MS = 5 * SECOND;
/** A process that has left the command's group can hold its pipes open for ever. */
const LAST_OUTPUT_MS = SECOND / 4;
/** More than a pipe holds, so anything beyond it comes from such a process. */
const LARGEST_REST_BYTES = 2 * 1024 * 1024;

/** Node cannot run TypeScript, so this names the built file from `src` and from `dist` alike. */
const GUARD = fileURLToPath(new URL("../../dist/runner/guard.js", import.meta.url));

export interface CommandLine {
  program: string;
  args: string[];
  env?: Record<string, string | undefined>;
  cwd?: string;
  /** What asks it to stop, in place of any other signal. */
  stopSignal?: NodeJS.Signals;
}

export interface Started {
  /** Resolves after the last of its output: to its exit code, as a shell would give it, or to null if it could not start. */
  ended: Promise<number | null>;
  /** Signals it and all that it has started. What has not ended after the grace is killed. */
  stop(signal: NodeJS.Signals, graceMs?: number): void;
  /** Unless this is said again in time, it is killed then, whatever has become of us. */
  mayLiveFor(ms: number): void;
}

/** With no shell, and in a process group of its own, so that its end leaves no child at work. */
export function startCommand(
  clock: Clock,
  { program, args, env, cwd, stopSignal }: CommandLine,
  input: string,
  transcripts: [stdout: Transcript, stderr: Transcript],
): Started {
  const pipes = openPipes();
  let child: ChildProcess | undefined;
  // Node throws some failures to start, and emits others.
  const exited = new Promise<number>((resolve, reject) => {
    const outputs = transcripts.map((_, index) => pipes[index]?.writer ?? "pipe");
    child = spawn(program, args, { env, cwd, detached: true, stdio: ["pipe", ...outputs] })
      .on("error", reject)
      .on("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal as NodeJS.Signals]));
    // A command need not read its prompt.
    child.stdin?.on("error", () => {}).end(input);
  });
  for (const { writer } of pipes) closeSync(writer);
  const readRests = [child?.stdout, child?.stderr].map((socket, index) =>
    follow(clock, pipes[index]?.reader ?? socket, transcripts[index] as Transcript),
  );

  const pid = child?.pid;
  const guard = pid
    ? spawn(process.execPath, [GUARD, String(pid)], { env: {}, detached: true, stdio: ["pipe", "ignore", "ignore"] })
    : undefined;
  guard?.on("error", () => {}).stdin.on("error", () => {});
  let hasEnded = false;
  const signalGroup = (signal: NodeJS.Signals): void => {
    try {
      if (pid && !hasEnded) process.kill(-pid, signal);
    } catch {
      // All of it has ended already.
    }
  };

  const kills: CancelTimer[] = [];
  const ended = exited
    .catch((error: unknown) => {
      void transcripts[1].add(Buffer.from(whyNotStarted(program, error)));
      return null;
    })
    .finally(() => {
      signalGroup("SIGKILL");
      hasEnded = true;
      for (const cancel of kills) cancel();
      guard?.kill("SIGKILL");
      return Promise.all(readRests.map((readRest) => readRest()));
    });
  return {
    ended,
    mayLiveFor: (ms) => void guard?.stdin.write(`${ms}\n`),
    stop(signal, graceMs = GRACE_MS) {
      if (hasEnded) return;
      signalGroup(stopSignal ?? signal);
      kills.push(clock.after(graceMs, () => signalGroup("SIGKILL")));
    },
  };
}

/** Reads at the terminal's pace, as if the command wrote to it. Gives the function that reads the rest, once the command has ended. */
function follow(clock: Clock, source: Readable | null | undefined, transcript: Transcript): () => Promise<void> {
  if (!source) return async () => transcript.end();
  const closed = new Promise((resolve) => source.on("error", () => {}).on("close", resolve));
  let restBytes: number | undefined;
  source.on("data", (chunk: Buffer) => {
    const shown = transcript.add(chunk);
    if (restBytes === undefined) {
      source.pause();
      void shown.then(() => source.resume());
    } else {
      restBytes += chunk.length;
      if (restBytes > LARGEST_REST_BYTES) source.destroy();
    }
  });
  return async () => {
    restBytes = 0;
    source.resume();
    // After one more turn of the event loop, so that a busy machine does not cut off what is in the pipe.
    const cancel = clock.after(LAST_OUTPUT_MS, () => setImmediate(() => source.destroy()));
    await closed;
    cancel();
    transcript.end();
  };
}

function whyNotStarted(program: string, error: unknown): string {
  const causes: Record<string, string> = {
    ENOENT: "it is not there, or the interpreter on its first line or its working folder is not",
    EACCES: "this user may not execute it",
  };
  return `wakelane: ${program} could not be started: ${causes[codeOf(error) ?? ""] ?? messageOf(error)}.\n`;
}

/** Looked for at the start, and not hours later when the first work lands. */
export function findExecutable(program: string): string {
  // Claude Code installs itself here. A login shell has it on PATH, but a service does not.
  const ownPrograms = join(homeFolder(), ".local/bin");
  const isPath = program.includes("/");
  const folders = isPath ? ["."] : [...(process.env.PATH ?? "").split(delimiter), ownPrograms];
  for (const path of folders.map((folder) => resolve(folder, program))) {
    try {
      accessSync(path, files.X_OK);
      if (statSync(path).isFile()) return path;
    } catch {
      // Not in this folder.
    }
  }
  const hint = /\s/.test(program) ? " There is no shell: give the program and its arguments as separate words." : "";
  const where = isPath ? "" : ` on PATH or in ${ownPrograms}`;
  throw new SetupError(`The command "${program}" was not found${where}, or cannot be executed.${hint}`);
}

/** A container may run us without HOME, as a user whom the system does not know. */
function homeFolder(): string {
  try {
    return homedir();
  } catch {
    return "/";
  }
}
