import type { Client } from "../client/client.js";
import { mayPass } from "../client/transport.js";
import type { Arguments, Output } from "../contract/operations.js";
import type { Run } from "../contract/runs.js";
import type { Clock } from "../platform/clock.js";
import { messageOf } from "../platform/errors.js";
import { SECOND } from "../platform/time.js";
import type { EventReader, Spent } from "./agents/agent.js";
import { ANSWER_WITHIN, pause, within } from "./patience.js";
import { UnsentOutput } from "./unsent-output.js";

const BETWEEN_SENDS = SECOND / 4;
/** After this long, it matters more that the server hears of the run's end than that it has the last of the output. */
const LAST_OUTPUT_WITHIN = 10 * SECOND;

export type Ending = Pick<Arguments<"finishRun">, "ended" | "exit_code">;

/** Tells the server what one run prints and spends, and how it ends. The command never waits for it. */
export class Reporter {
  readonly #unsent = new UnsentOutput();
  readonly #finishing = new AbortController();
  #sentSpent: Spent | undefined;
  #sending: Promise<void> | undefined;

  constructor(
    private readonly client: Client,
    private readonly clock: Clock,
    private readonly run: Run,
    private readonly reader: EventReader | undefined,
  ) {}

  /** With no text, it still sends what has been spent since. */
  add(text: string): void {
    this.#unsent.add(text);
    if (this.#hasNews && !this.#finishing.signal.aborted) this.#sending ??= this.#keepSending();
  }

  /** Tried for as long as the lease could last. After that, the server has ended the run by itself. */
  async finish(ending: Ending, hurry: AbortSignal): Promise<Output<"finishRun">> {
    const { client, clock, run } = this;
    this.#finishing.abort();
    await this.#sending;
    for (const since = clock.now(); ; await pause(clock, SECOND, hurry)) {
      const mayTryAgain = (error: unknown, ms: number): boolean =>
        mayPass(error) && clock.now() < since + ms && !hurry.aborted;
      try {
        if (!this.#unsent.isEmpty) await this.#send();
      } catch (error) {
        if (mayTryAgain(error, LAST_OUTPUT_WITHIN)) continue;
      }
      try {
        const input = { id: run.id, spent: this.reader?.spent, ...ending };
        return await within(clock, ANSWER_WITHIN, (call) => client.finishRun(input, call));
      } catch (error) {
        if (!mayTryAgain(error, run.lease_seconds * SECOND))
          return { error: `The server was not told how it ended: ${messageOf(error)}`, next_attempt_at: null };
      }
    }
  }

  get #hasNews(): boolean {
    return !this.#unsent.isEmpty || this.reader?.spent !== this.#sentSpent;
  }

  async #keepSending(): Promise<void> {
    const { signal } = this.#finishing;
    while (this.#hasNews && !signal.aborted) {
      const rest = await this.#send(signal).then(
        () => BETWEEN_SENDS,
        () => SECOND,
      );
      await pause(this.clock, rest, signal);
    }
    this.#sending = undefined;
  }

  async #send(endedBy?: AbortSignal): Promise<void> {
    const { client, clock, run } = this;
    const spent = this.reader?.spent;
    await this.#unsent.sendWith((part) =>
      within(clock, ANSWER_WITHIN, (call) => client.addRunOutput({ id: run.id, spent, ...part }, call), endedBy),
    );
    this.#sentSpent = spent;
  }
}
