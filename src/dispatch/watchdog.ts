import type { Clock } from "../base/clock.js";
import { SECOND } from "../base/time.js";

const STUCK_AFTER = 15 * SECOND;

/** Tells a dispatcher that is idle or busy from one whose use of the store hangs or keeps failing. */
export class Watchdog {
  readonly #sorts = { scan: new Effort(), write: new Effort() };

  constructor(private readonly clock: Clock) {}

  async watch<T>(sort: "scan" | "write", work: Promise<T>): Promise<T> {
    const effort = this.#sorts[sort];
    // After a long rest, an old failure says nothing.
    if (effort.underWay++ === 0 && this.clock.now() > effort.failedAt + STUCK_AFTER) effort.since = this.clock.now();
    try {
      const result = await work;
      effort.since = this.clock.now();
      effort.failedAt = Number.NEGATIVE_INFINITY;
      return result;
    } catch (error) {
      effort.failedAt = this.clock.now();
      throw error;
    } finally {
      effort.underWay--;
    }
  }

  isStuck(): boolean {
    const longAgo = this.clock.now() - STUCK_AFTER;
    return Object.values(this.#sorts).some(
      ({ underWay, failedAt, since }) => (underWay > 0 || failedAt > longAgo) && since <= longAgo,
    );
  }
}

class Effort {
  underWay = 0;
  /** When it last succeeded, or began after a rest. */
  since = 0;
  failedAt = Number.NEGATIVE_INFINITY;
}
