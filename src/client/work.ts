import { setMaxListeners } from "node:events";
import type { Arguments } from "../contract/operations.js";
import { type Piece, WORKER_CLAIM_PREFIX, WORKER_LEASE_SECONDS } from "../contract/workers.js";
import type { Client } from "./client.js";
import { pause, randomId, waitAfter } from "./retrying.js";
import { type CallOptions, mayPass, WakelaneError } from "./transport.js";

/** An agent's loop. The server decides what is due and what becomes of it: see `waking/workers`. */

export type WorkResult = Pick<Arguments<"finishWork">, "result" | "files" | "outcome">;

/** A string or a `WorkResult` that it returns is a handoff's result. To return nothing closes the piece without one. */
export type WorkHandler = (piece: Piece, signal: AbortSignal) => unknown;

export interface WorkOptions {
  /** How many pieces at once. 1 unless given. */
  concurrency?: number;
  /** Stops the loop. It takes no more work, and resolves once it holds none. */
  signal?: AbortSignal;
  /** How long handlers may go on after a stop, before they are aborted. 5 unless given. */
  graceSeconds?: number;
  /** How soon the piece of a loop that has died goes to another. 60 unless given. */
  leaseSeconds?: number;
  /** Hears of a handler's errors, and once of each outage. Unless given, they are printed. */
  onError?: (error: unknown, piece?: Piece) => void;
}

type Ending = Omit<Arguments<"finishWork">, "claim_id">;

const SECOND = 1000;
/** Short enough for the usual proxy. */
const WAIT_SECONDS = 20;
/** An answer that is this late is taken for a dead connection. */
const ANSWER_WITHIN = 15 * SECOND;
/** How long a loop that is stopping waits for an aborted handler, and then for the server. */
const LAST_WAIT = 2 * SECOND;
const OUR_ID = /^[a-z]+_[0-9a-f]{16,}$/;

/** Hands each piece of the lane's work to `handler`, until `options.signal` stops it. Rejects if the key is refused for good. */
export async function work(client: Client, handler: WorkHandler, options: WorkOptions = {}): Promise<void> {
  const { concurrency = 1, graceSeconds = 5 } = options;
  if (typeof handler !== "function") throw new TypeError("handler must be a function.");
  if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > 1000)
    throw new RangeError("concurrency must be a whole number from 1 to 1,000.");
  if (!(graceSeconds >= 0 && graceSeconds <= 86_400)) throw new RangeError("graceSeconds must be from 0 to 86,400.");
  await new Loop(client, handler, options).run(concurrency, graceSeconds * SECOND);
}

class Loop {
  /** The stages of a stop: no more work is taken, handlers are aborted, they are no longer waited for, nor is the server. */
  readonly #stopping = new AbortController();
  readonly #aborting = new AbortController();
  readonly #abandoning = new AbortController();
  readonly #leaving = new AbortController();
  readonly #leaseSeconds: number;
  #isInOutage = false;
  #fatal: unknown;

  constructor(
    private readonly client: Client,
    private readonly handler: WorkHandler,
    private readonly options: WorkOptions,
  ) {
    this.#leaseSeconds = options.leaseSeconds ?? WORKER_LEASE_SECONDS;
  }

  async run(concurrency: number, graceMs: number): Promise<void> {
    const stopping = this.#stopping.signal;
    const ended = new AbortController();
    const unfollow = follow(this.#stopping, this.options.signal);
    stopping.addEventListener("abort", () => void this.#windDown(graceMs, ended.signal));
    // Each piece in hand listens to these.
    setMaxListeners(0, this.#aborting.signal, this.#abandoning.signal, this.#leaving.signal);
    const inHand = new Set<Promise<void>>();
    let onFreeSlot = (): void => {};

    while (!stopping.aborted) {
      const claim_id = WORKER_CLAIM_PREFIX + randomId();
      const piece = await this.#take(claim_id);
      if (!piece) continue;
      const serving: Promise<void> = this.#serve(claim_id, piece).finally(() => {
        inHand.delete(serving);
        onFreeSlot();
      });
      inHand.add(serving);
      if (inHand.size >= concurrency) await new Promise<void>((resolve) => (onFreeSlot = resolve));
    }
    await Promise.all(inHand);
    unfollow();
    ended.abort();
    if (this.#fatal) throw this.#fatal;
  }

  async #windDown(graceMs: number, ended: AbortSignal): Promise<void> {
    await pause(this.#fatal ? 0 : graceMs, ended);
    this.#aborting.abort(this.#fatal ?? new WakelaneError(0, "stopped", "The loop is stopping."));
    await pause(LAST_WAIT, ended);
    this.#abandoning.abort();
    await pause(LAST_WAIT, ended);
    this.#leaving.abort();
  }

  async #take(claim_id: string): Promise<Piece | null> {
    const stopping = this.#stopping.signal;
    const asking = { claim_id, wait: WAIT_SECONDS, lease_seconds: this.#leaseSeconds };
    try {
      const { piece } = await this.#persist(stopping, WAIT_SECONDS * SECOND + ANSWER_WITHIN, (call) =>
        this.client.takeWork(asking, call),
      );
      if (!stopping.aborted) return piece;
    } catch (error) {
      if (!stopping.aborted) this.#fail(error);
    }
    // The server may have claimed a piece for us just as we hung up.
    await this.client
      .finishWork({ claim_id, ended: "stopped" }, { signal: AbortSignal.timeout(LAST_WAIT) })
      .catch(() => {});
    return null;
  }

  async #serve(claim_id: string, piece: Piece): Promise<void> {
    const [handling, holding, abandoning] = [new AbortController(), new AbortController(), new AbortController()];
    const unfollows = [
      follow(handling, this.#aborting.signal),
      follow(abandoning, this.#abandoning.signal),
      follow(holding, this.#leaving.signal),
    ];
    let isHandled = false;
    // Our own close ends the claim too, which is no reason to abort what a handler has left running.
    const renewing = this.#keep(claim_id, holding, (reason) => isHandled || handling.abort(reason));
    const abandoned = new Promise<Ending>((resolve) =>
      abandoning.signal.addEventListener("abort", () => resolve({ ended: "stopped" })),
    );
    const ending = await Promise.race([this.#handle(piece, handling.signal), abandoned]);
    isHandled = true;
    await this.#finish(claim_id, piece, ending, holding.signal);
    holding.abort();
    await renewing;
    for (const unfollow of unfollows) unfollow();
  }

  async #handle(piece: Piece, signal: AbortSignal): Promise<Ending> {
    try {
      const returned = await this.handler(piece, signal);
      // A handler that was aborted may have returned early, with its work half done.
      return signal.aborted ? { ended: "stopped" } : resultOf(piece, returned);
    } catch (error) {
      if (signal.aborted) return { ended: "stopped" };
      this.#report(error, piece);
      return { ended: "threw" };
    }
  }

  /** Renews the claim until `holding` is aborted. If the claim is lost first, it aborts that and the handler. */
  async #keep(claim_id: string, holding: AbortController, abortHandler: (reason: unknown) => void): Promise<void> {
    const leaseMs = this.#leaseSeconds * SECOND;
    const wait = Math.min(WAIT_SECONDS, Math.floor(this.#leaseSeconds / 3));
    const lose = (reason: unknown): void => {
      abortHandler(reason);
      holding.abort();
    };
    const lapse = (): void =>
      lose(new WakelaneError(0, "claim_lost", "The server could not be reached before the claim ran out."));
    let timer = setTimeout(lapse, leaseMs);
    // After a failure it does not wait, so that we know of the new lease before the old one ends.
    let mayWait = true;
    try {
      while (!holding.signal.aborted) {
        let askedAt = 0;
        const { stop } = await this.#persist(holding.signal, wait * SECOND + leaseMs / 6, (call) => {
          const renewal = { claim_id, wait: mayWait ? wait : 0, lease_seconds: this.#leaseSeconds };
          [askedAt, mayWait] = [performance.now(), false];
          return this.client.renewWork(renewal, call);
        });
        mayWait = true;
        if (stop === "claim_lost")
          return lose(
            new WakelaneError(409, stop, "This work was cancelled, moved, snoozed or closed, or its claim ran out."),
          );
        // The claim still holds, and is given back once the handler has stopped.
        if (stop) abortHandler(new WakelaneError(409, stop, "The owner has paused this lane."));
        clearTimeout(timer);
        timer = setTimeout(lapse, askedAt + leaseMs - performance.now());
        if (stop) await pause(wait * SECOND, holding.signal);
      }
    } catch (error) {
      if (!holding.signal.aborted) this.#fail(error);
      lose(error);
    } finally {
      clearTimeout(timer);
    }
  }

  async #finish(claim_id: string, piece: Piece, ending: Ending, holding: AbortSignal): Promise<void> {
    try {
      await this.#persist(holding, 4 * ANSWER_WITHIN, (call) => this.client.finishWork({ claim_id, ...ending }, call));
    } catch (error) {
      if (holding.aborted) return;
      this.#report(error, piece);
      // The server refuses this result, as for its size.
      if (!ending.ended) await this.#finish(claim_id, piece, { ended: "threw" }, holding);
    }
  }

  /** Repeats a call through any outage, until it is answered or `signal` is aborted. */
  async #persist<T>(signal: AbortSignal, withinMs: number, call: (options: CallOptions) => Promise<T>): Promise<T> {
    for (let failures = 0; ; failures++) {
      signal.throwIfAborted();
      const attempt = new AbortController();
      const unfollow = follow(attempt, signal);
      const timer = setTimeout(
        () => attempt.abort(new WakelaneError(0, "unreachable", "The server did not answer in time.")),
        withinMs,
      );
      try {
        const answer = await call({ signal: attempt.signal });
        this.#isInOutage = false;
        return answer;
      } catch (error) {
        if (signal.aborted || !mayPass(error)) throw error;
        if (!this.#isInOutage) this.#report(error);
        this.#isInOutage = true;
        await pause(waitAfter(error, failures), signal);
      } finally {
        clearTimeout(timer);
        unfollow();
      }
    }
  }

  #fail(error: unknown): void {
    this.#fatal ??= error;
    this.#stopping.abort();
  }

  #report(error: unknown, piece?: Piece): void {
    try {
      if (this.options.onError) this.options.onError(error, piece);
      else if (piece) console.error(`wakelane: ${piece.id} failed:`, error);
      else console.error(`wakelane: ${(error as Error).message} The loop keeps trying.`);
    } catch (thrown) {
      this.#fail(thrown);
    }
  }
}

function resultOf({ type }: Piece, returned: unknown): WorkResult {
  if (typeof returned === "string") return { result: returned };
  const fields = Object(returned);
  // An arrow function returns the answer to its last call, and a note too has `files` and an `outcome`.
  if ("thread_id" in fields && !("result" in fields)) return {};
  const { result, files, outcome } = fields as WorkResult;
  const isEmpty = fields.constructor === Object && Object.keys(fields).length === 0;
  const isData = !isEmpty && !OUR_ID.test(fields.id) && !["result", "files", "outcome"].some((name) => name in fields);
  // It was meant as the answer, and the sender would be told that there is none.
  if (type === "handoff" && isData)
    throw new TypeError(
      "A handler must return a string, { result, files, outcome }, or nothing. Use JSON.stringify for data.",
    );
  return { result, files, outcome };
}

/** Aborts `controller` when `signal` is aborted, and returns a way to end that. On Node 20, `AbortSignal.any` leaks. */
function follow(controller: AbortController, signal: AbortSignal | undefined): () => void {
  const abort = (): void => controller.abort(signal?.reason);
  if (signal?.aborted) abort();
  signal?.addEventListener("abort", abort);
  return () => signal?.removeEventListener("abort", abort);
}
