import { once } from "node:events";
import { hostname } from "node:os";
import type { Client } from "../client/client.js";
import type { CallOptions } from "../client/transport.js";
import { mayPass, WakelaneError } from "../client/transport.js";
import { describeWork, INSTRUCTIONS, wakeText } from "../contract/instructions.js";
import type { Arguments, Output } from "../contract/operations.js";
import type { Run } from "../contract/runs.js";
import type { CancelTimer, Clock } from "../platform/clock.js";
import { every } from "../platform/clock.js";
import { codeOf, messageOf } from "../platform/errors.js";
import { randomHex } from "../platform/ids.js";
import { SECOND } from "../platform/time.js";
import type { CommandLine, Started } from "./command.js";
import { GRACE_MS, startCommand } from "./command.js";

/** How long the server holds a request for work. A connection that is silent for longer is dead. */
const WAIT_SECONDS = 20;
const ANSWER_WITHIN = 4 * SECOND;
const RENEW_EVERY = 5 * SECOND;
const FIRST_BACKOFF = SECOND / 4;
const LONGEST_BACKOFF = 10 * SECOND;

export type RunnerEvent =
  | { event: "connected"; runs_as_server: boolean }
  | { event: "disconnected"; cause: string }
  | { event: "capped"; until: string }
  | { event: "lease_lost"; run: string }
  | { event: "started"; run: string; work: string }
  | {
      event: "ended";
      run: string;
      exit_code: number | null;
      duration_ms: number;
      error: string | null;
      next_attempt_at: string | null;
    };

export interface RunnerOptions {
  client: Client;
  clock: Clock;
  command: CommandLine;
  /** Where the command's standard output goes. */
  output: 1 | 2;
  timeoutMs: number;
  maxPerHour: number;
  tell(event: RunnerEvent): void;
}

type Ended = NonNullable<Arguments<"finishRun">["ended"]>;

/** Asks the server for runs, and runs the command for each. Which work is due, and when, is the server's to say. */
export class Runner {
  readonly #stopping = new AbortController();
  #interrupt: ((why: Ended, signal: NodeJS.Signals) => void) | undefined;
  #isConnected: boolean | undefined;
  #isNew = true;
  #cappedUntil: string | null = null;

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
    const { client, maxPerHour, tell } = this.options;
    const asking = {
      id: `run_${randomHex(20)}`,
      max_per_hour: maxPerHour,
      user: `${process.getuid?.()}@${hostname()}`,
    };
    const { signal } = this.#stopping;
    for (let failures = 0; !signal.aborted; ) {
      // After a gap, the first request does not wait, so that we can say at once that the server is there.
      const wait = this.#isConnected ? WAIT_SECONDS : 0;
      try {
        const { run, runs_as_server, capped_until } = await this.#within(
          wait * SECOND + ANSWER_WITHIN,
          (call) => client.startRun({ ...asking, wait, catch_up: this.#isNew }, call),
          signal,
        );
        if (!this.#isConnected) tell({ event: "connected", runs_as_server });
        if (capped_until && capped_until !== this.#cappedUntil) tell({ event: "capped", until: capped_until });
        this.#cappedUntil = capped_until;
        this.#isConnected = true;
        this.#isNew = false;
        failures = 0;
        if (run) return run;
      } catch (error) {
        if (signal.aborted) break;
        if (!mayPass(error)) throw error;
        if (this.#isConnected !== false) tell({ event: "disconnected", cause: messageOf(error) });
        this.#isConnected = false;
        await this.#pause(
          Math.min(FIRST_BACKOFF * 2 ** failures++, LONGEST_BACKOFF) * (0.5 + Math.random() / 2),
          signal,
        );
      }
    }
    return undefined;
  }

  async #carryOut(run: Run): Promise<void> {
    const { clock, command, output, timeoutMs, tell } = this.options;
    const startedAt = clock.now();
    tell({ event: "started", run: run.id, work: describeWork(run.work) });
    const prompt = `${wakeText(run.lane, run.work)}\n\n${INSTRUCTIONS}\n`;
    const started = startCommand(
      clock,
      { ...command, env: { ...command.env, WAKELANE_LANE: run.lane } },
      prompt,
      output,
    );

    let ended: Ended | undefined;
    this.#interrupt = (why, signal) => {
      ended ??= why;
      started.stop(signal);
    };
    const cancelTimeout = clock.after(timeoutMs, () => this.#interrupt?.("timed_out", "SIGTERM"));
    const stopRenewing = this.#keepLease(run, started);
    const result = await started.ended;
    this.#interrupt = undefined;
    cancelTimeout();
    stopRenewing();

    const exit_code = result instanceof Error ? null : result;
    const duration_ms = clock.now() - startedAt;
    const verdict = await this.#report(run, {
      id: run.id,
      exit_code,
      ended: ended ?? (exit_code === null ? "not_started" : "exited"),
    });
    tell({ event: "ended", run: run.id, exit_code, duration_ms, ...verdict });
  }

  /** If it cannot, the command is dead before the server gives the lane to another runner. */
  #keepLease({ id, lease_seconds }: Run, command: Started): CancelTimer {
    const { client, clock, tell } = this.options;
    let askedAt = clock.now();
    let killAt = 0;
    const renewedAt = (time: number): void => {
      killAt = time + (lease_seconds - 2) * SECOND;
      command.mayLiveFor(killAt - clock.now());
    };
    renewedAt(askedAt);

    // By the wall clock, which unlike a timer goes on while a laptop sleeps.
    const stopTicking = every(clock, SECOND, () => {
      const now = clock.now();
      if (now >= killAt - GRACE_MS) {
        stopTicking();
        tell({ event: "lease_lost", run: id });
        this.#interrupt?.("stopped", "SIGTERM");
      } else if (now >= askedAt + RENEW_EVERY) {
        askedAt = now;
        this.#within(ANSWER_WITHIN, (call) => client.renewRun({ id }, call)).then(
          () => renewedAt(now),
          (error: unknown) => {
            if (!mayPass(error) || codeOf(error) === "key_paused") killAt = 0;
          },
        );
      }
    });
    return stopTicking;
  }

  /** Tried for as long as the lease could last. After that, the server has ended the run by itself. */
  async #report({ lease_seconds }: Run, ending: Arguments<"finishRun">): Promise<Output<"finishRun">> {
    const { client, clock } = this.options;
    for (const until = clock.now() + lease_seconds * SECOND; ; await this.#pause(SECOND, this.#stopping.signal)) {
      try {
        return await this.#within(ANSWER_WITHIN, (call) => client.finishRun(ending, call));
      } catch (error) {
        const givesUp = !mayPass(error) || clock.now() >= until || this.#stopping.signal.aborted;
        if (givesUp)
          return { error: `The server was not told how it ended: ${messageOf(error)}`, next_attempt_at: null };
      }
    }
  }

  #within<T>(ms: number, call: (options: CallOptions) => Promise<T>, alsoEndedBy?: AbortSignal): Promise<T> {
    const request = new AbortController();
    const end = (): void => request.abort(new WakelaneError(0, "unreachable", "The server has stopped answering."));
    const cancel = this.options.clock.after(ms, end);
    alsoEndedBy?.addEventListener("abort", end);
    return call({ signal: request.signal }).finally(() => {
      cancel();
      alsoEndedBy?.removeEventListener("abort", end);
    });
  }

  #pause(ms: number, signal: AbortSignal): Promise<unknown> {
    return this.#within(ms, (call) => once(call.signal as AbortSignal, "abort"), signal);
  }
}
