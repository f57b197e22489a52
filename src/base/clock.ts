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

/** Calls back every `intervalMs`, until it is cancelled. */
export function every(clock: Clock, intervalMs: number, callback: () => void): CancelTimer {
  const tick = (): void => {
    cancel = clock.after(intervalMs, tick);
    callback();
  };
  let cancel = clock.after(intervalMs, tick);
  return () => cancel();
}
