import type { Client } from "../client/client.js";
import { mayPass } from "../client/transport.js";
import type { Output } from "../contract/operations.js";
import type { Run } from "../contract/runs.js";
import type { CancelTimer, Clock } from "../platform/clock.js";
import { every } from "../platform/clock.js";
import { codeOf } from "../platform/errors.js";
import { SECOND } from "../platform/time.js";
import type { Started } from "./command.js";
import { GRACE_MS } from "./command.js";
import { ANSWER_WITHIN, pause, within } from "./patience.js";

/** We learn of a renewal only from its answer, so a longer wait would leave less of the lease for an outage. */
const WAIT_SECONDS = 2;
const LEAST_BETWEEN_RENEWALS = SECOND / 2;

export type StopReason = NonNullable<Output<"renewRun">["stop"]>;

interface Holder {
  client: Client;
  clock: Clock;
  command: Started;
  onStop(reason: StopReason): void;
  /** Comes early enough that the command is dead before the server gives the lane to another runner. */
  onLost(): void;
}

/** One renewal is always waiting at the server, so that we hear of a stop at once. */
export function keepLease({ id, lease_seconds }: Run, { client, clock, command, onStop, onLost }: Holder): CancelTimer {
  const ending = new AbortController();
  let killAt = 0;
  const renewedAt = (time: number): void => {
    killAt = time + (lease_seconds - 2) * SECOND;
    command.mayLiveFor(killAt - clock.now());
  };
  const end = (): void => {
    stopTicking();
    ending.abort();
  };
  // By the wall clock, which unlike a timer goes on while a laptop sleeps.
  const stopTicking = every(clock, SECOND, () => {
    if (clock.now() < killAt - GRACE_MS) return;
    end();
    onLost();
  });

  async function renew(): Promise<void> {
    while (!ending.signal.aborted) {
      const askedAt = clock.now();
      try {
        const { stop } = await within(
          clock,
          WAIT_SECONDS * SECOND + ANSWER_WITHIN,
          (call) => client.renewRun({ id, wait: WAIT_SECONDS }, call),
          ending.signal,
        );
        renewedAt(askedAt);
        if (stop && !ending.signal.aborted) return onStop(stop);
      } catch (error) {
        if (!mayPass(error) || codeOf(error) === "key_paused") killAt = 0;
      }
      await pause(clock, LEAST_BETWEEN_RENEWALS - Math.max(clock.now() - askedAt, 0), ending.signal);
    }
  }

  renewedAt(clock.now());
  void renew();
  return end;
}
