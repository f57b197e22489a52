import { hostname } from "node:os";
import type { Writable } from "node:stream";
import { isDeepStrictEqual } from "node:util";
import type { Client } from "../client/client.js";
import { mayPass } from "../client/transport.js";
import { describeWork, INSTRUCTIONS, wakeText } from "../contract/instructions.js";
import type { Output } from "../contract/operations.js";
import type { Run } from "../contract/runs.js";
import type { Clock } from "../platform/clock.js";
import { messageOf } from "../platform/errors.js";
import { randomHex } from "../platform/ids.js";
import { SECOND } from "../platform/time.js";
import type { Agent, Spent } from "./agents/agent.js";
import type { CommandLine } from "./command.js";
import { startCommand } from "./command.js";
import type { StopReason } from "./lease.js";
import { keepLease } from "./lease.js";
import { ANSWER_WITHIN, pause, within } from "./patience.js";
import type { Ending } from "./reporter.js";
import { Reporter } from "./reporter.js";
import { eventTranscript, plainTranscript } from "./transcript.js";

/** How long the server holds a request for work. */
const WAIT_SECONDS = 20;
/** A run that is cancelled or paused must be dead within two seconds. */
const SHORT_GRACE_MS = SECOND;
const FIRST_BACKOFF = SECOND / 4;
const LONGEST_BACKOFF = 10 * SECOND;

/** Why no run starts. */
type Hindrance = { event: "capped"; until: string } | { event: "over_budget"; until: string } | { event: "paused" };

export type RunnerEvent =
  | { event: "connected"; runs_as_server: boolean }
  | { event: "disconnected"; cause: string }
  | Hindrance
  | { event: "resumed" }
  | { event: "lease_lost"; run: string }
  | { event: "stopping"; run: string; reason: StopReason }
  | { event: "started"; run: string; work: string }
  | {
      event: "ended";
      run: string;
      exit_code: number | null;
      duration_ms: number;
      spent: Spent | null;
      error: string | null;
      next_attempt_at: string | null;
    };

export interface RunnerOptions {
  client: Client;
  clock: Clock;
  command: CommandLine;
  /** The host that the command starts, if it is one whose events we can read. */
  agent?: Agent | undefined;
  /** It is taken out of the output that the server gets. */
  key: string;
  /** Where the command's output is shown. */
  stdout: Writable;
  stderr: Writable;
  timeoutMs: number;
  maxPerHour: number;
  tell(event: RunnerEvent): void;
}

/** Asks the server for runs, and runs the command for each. Which work is due, and when, is the server's to say. */
export class Runner {
  readonly #stopping = new AbortController();
  #interrupt: ((why: Ending["ended"], signal: NodeJS.Signals, graceMs?: number) => void) | undefined;
  #isConnected: boolean | undefined;
  #isNew = true;
  #hindrance: Hindrance | undefined;

  constructor(private readonly options: RunnerOptions) {}

  /** Resolves once it has been stopped. Rejects if the server refuses it for good. */
  async work(): Promise<void> {
    for (let run = await this.#nextRun(); run; run = await this.#nextRun()) await this.#carryOut(run);
  }

  /** The command gets the signal too. */
  stop(signal: NodeJS.Signals): void {
    this.#stopping.abort();
    this.#interrupt?.("stopped", signal);
  }

  async #nextRun(): Promise<Run | undefined> {
    const { client, clock, maxPerHour, tell } = this.options;
    const asking = {
      id: `run_${randomHex(20)}`,
      max_per_hour: maxPerHour,
      user: `${process.getuid?.()}@${hostname()}`,
    };
    const { signal } = this.#stopping;
    for (let failures = 0, isFirst = true; !signal.aborted; ) {
      // After a run or a gap, the first request does not wait, so that we can say at once how things stand.
      const wait = this.#isConnected && !isFirst ? WAIT_SECONDS : 0;
      try {
        const answer = await within(
          clock,
          wait * SECOND + ANSWER_WITHIN,
          (call) => client.startRun({ ...asking, wait, catch_up: this.#isNew }, call),
          signal,
        );
        if (!this.#isConnected) tell({ event: "connected", runs_as_server: answer.runs_as_server });
        this.#isConnected = true;
        this.#isNew = false;
        failures = 0;
        isFirst = false;
        this.#tellIfNew(answer.run ? undefined : hindranceIn(answer));
        if (answer.run) return answer.run;
      } catch (error) {
        if (signal.aborted) break;
        if (!mayPass(error)) throw error;
        if (this.#isConnected !== false) tell({ event: "disconnected", cause: messageOf(error) });
        this.#isConnected = false;
        await pause(
          clock,
          Math.min(FIRST_BACKOFF * 2 ** failures++, LONGEST_BACKOFF) * (0.5 + Math.random() / 2),
          signal,
        );
      }
    }
    return undefined;
  }

  #tellIfNew(hindrance: Hindrance | undefined): void {
    if (isDeepStrictEqual(hindrance, this.#hindrance)) return;
    if (this.#hindrance?.event === "paused") this.options.tell({ event: "resumed" });
    if (hindrance) this.options.tell(hindrance);
    this.#hindrance = hindrance;
  }

  async #carryOut(run: Run): Promise<void> {
    const { client, clock, command, agent, key, stdout, stderr, timeoutMs, tell } = this.options;
    const startedAt = clock.now();
    tell({ event: "started", run: run.id, work: describeWork(run.work) });
    const reader = agent?.newReader();
    const reporter = new Reporter(client, clock, run, reader);
    const keep = (text: string): void => reporter.add(text);
    const started = startCommand(
      clock,
      { ...command, env: { ...command.env, WAKELANE_LANE: run.lane } },
      `${wakeText(run.lane, run.work)}\n\n${INSTRUCTIONS}\n`,
      [
        reader
          ? eventTranscript({ terminal: stdout, key, keep }, reader)
          : plainTranscript({ terminal: stdout, key, keep }),
        plainTranscript({ terminal: stderr, key, keep }),
      ],
    );

    let ended: Ending["ended"];
    this.#interrupt = (why, signal, graceMs) => {
      ended ??= why;
      started.stop(signal, graceMs);
    };
    const cancelTimeout = clock.after(timeoutMs, () => this.#interrupt?.("timed_out", "SIGTERM"));
    const stopRenewing = keepLease(run, {
      client,
      clock,
      command: started,
      onStop: (reason) => {
        this.#interrupt?.("stopped", "SIGTERM", SHORT_GRACE_MS);
        tell({ event: "stopping", run: run.id, reason });
      },
      onLost: () => {
        this.#interrupt?.("stopped", "SIGTERM");
        tell({ event: "lease_lost", run: run.id });
      },
    });
    const exit_code = await started.ended;
    this.#interrupt = undefined;
    cancelTimeout();
    stopRenewing();

    const duration_ms = clock.now() - startedAt;
    // If the host has kept no log either, the cost stays unknown.
    if (!reader?.spent) await reader?.recoverSpent?.(command.env).catch(() => {});
    ended ??= exit_code === null ? "not_started" : "exited";
    const verdict = await reporter.finish({ exit_code, ended }, this.#stopping.signal);
    tell({ event: "ended", run: run.id, exit_code, duration_ms, spent: reader?.spent ?? null, ...verdict });
  }
}

function hindranceIn(answer: Output<"startRun">): Hindrance | undefined {
  if (answer.paused) return { event: "paused" };
  if (answer.over_budget_until) return { event: "over_budget", until: answer.over_budget_until };
  return answer.capped_until ? { event: "capped", until: answer.capped_until } : undefined;
}
