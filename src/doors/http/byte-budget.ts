import type { Clock } from "../../platform/clock.js";
import { Refusal } from "../../platform/errors.js";
import { SECOND } from "../../platform/time.js";

const MIB = 2 ** 20;

/** A request that needs no more than this is never refused. */
export const ALWAYS_ADMITTED = 256 * 1024;

/**
 * Each share leaves room in the next for the largest mail, so no one caller can shut the others out. They are
 * this small because a send takes several times its size while it is parsed, composed and stored.
 */
const SHARES = [
  { most: 40 * MIB, of: (holder: Holder) => holder.lane },
  { most: 68 * MIB, of: (holder: Holder) => holder.account },
  { most: 96 * MIB, of: () => undefined },
];

/** A client that takes longer than this to move that many bytes has stalled. */
const STALLED_AFTER = 10 * SECOND;
const LEAST_PROGRESS = 256 * 1024;
const RETRY_AFTER_SECONDS = 2;

/** Callers without a key have neither, and so share one lane's room, unless their route names a holder. */
export interface Holder {
  lane: number | string | undefined;
  account: number | string | undefined;
}

/** The memory that large requests and answers take at one node, together. */
export class ByteBudget {
  readonly #claims = new Set<Claim>();

  constructor(readonly clock: Clock) {}

  /** Makes room at the cost of clients that have stalled, if it must. Refuses if even that is too little. */
  admit(claim: Claim, bytes: number): void {
    for (const { most, of } of SHARES) {
      const others = [...this.#claims].filter((other) => other !== claim && of(other.holder) === of(claim.holder));
      const stalled = others.filter((other) => other.hasStalled());
      let excess = totalOf(others) + bytes - most;
      // What is larger than a share may still have it alone.
      if (excess > totalOf(stalled) && stalled.length < others.length) throw busy();
      for (const other of stalled) {
        if (excess <= 0) break;
        excess -= other.bytes;
        other.evict();
      }
    }
    this.#claims.add(claim);
  }

  forget(claim: Claim): void {
    this.#claims.delete(claim);
  }
}

/** One request's part of the budget. */
export class Claim {
  bytes = 0;
  /** Set while the pace is the client's. */
  #waiting: { since: number; moved: number } | undefined;
  #isOver = false;

  constructor(
    private readonly budget: ByteBudget,
    readonly holder: Holder,
    private readonly disconnect: () => void,
  ) {}

  /** Throws a 429 if there is no room to grow. */
  resize(bytes: number): void {
    if (this.#isOver) return;
    if (bytes <= ALWAYS_ADMITTED) this.budget.forget(this);
    else if (bytes > this.bytes) this.budget.admit(this, bytes);
    this.bytes = bytes;
  }

  waitForClient(): void {
    this.#waiting = { since: this.budget.clock.now(), moved: 0 };
  }

  stopWaiting(): void {
    this.#waiting = undefined;
  }

  noteProgress(bytes: number): void {
    if (!this.#waiting) return;
    this.#waiting.moved += bytes;
    if (this.#waiting.moved >= LEAST_PROGRESS) this.waitForClient();
  }

  hasStalled(): boolean {
    return this.#waiting !== undefined && this.budget.clock.now() - this.#waiting.since >= STALLED_AFTER;
  }

  evict(): void {
    this.end();
    this.disconnect();
  }

  end(): void {
    this.#isOver = true;
    this.budget.forget(this);
  }
}

function totalOf(claims: Claim[]): number {
  return claims.reduce((sum, { bytes }) => sum + bytes, 0);
}

function busy(): Refusal {
  const message = `Too many large requests and downloads are under way. Nothing was done. Try again in ${RETRY_AFTER_SECONDS} seconds, with fewer at once.`;
  return new Refusal(429, "rate_limited", message, {}, RETRY_AFTER_SECONDS);
}
