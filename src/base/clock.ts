export type CancelTimer = () => void;

/** The only source of time and timers, so that a test can cross a quiet period or a month at once. */
export interface Clock {
  /** Milliseconds since 1970-01-01 UTC. */
  now(): number;
  after(delayMs: number, callback: () => void): CancelTimer;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  after(delayMs, callback) {
    const timer = setTimeout(callback, delayMs);
    return () => clearTimeout(timer);
  },
};
