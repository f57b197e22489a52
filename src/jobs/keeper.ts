import type { CancelTimer } from "../platform/clock.js";
import { type Context, readContext, type Services } from "../platform/runtime/context.js";
import { SECOND } from "../platform/time.js";
import { Leases } from "./leases.js";

/** A connection that stays open, such as to a mailbox, is held by one server at a time, under a lease. */

const LOOKS_EVERY_MS = 5 * SECOND;

export interface Connections {
  /** Starts the name of each lease, and is signalled when `wanted` may have changed. */
  topic: string;
  /** One whose edition changes is ended and begun anew. */
  wanted(context: Context): Promise<{ id: string; edition: number }[]>;
  /** Keeps it going until the signal fires. If it ends before that and is still wanted, it is begun again. */
  hold(services: Services, id: string, signal: AbortSignal): Promise<void>;
}

interface Held {
  edition: number;
  /** When its lease ends. */
  until: number;
  stop: AbortController;
}

export class Keeper {
  readonly #held = new Map<string, Held>();
  readonly #ending = new Set<Promise<void>>();
  readonly #leases: Leases;
  #isDue = false;
  #isStopped = false;
  #looking: Promise<void> | undefined;
  #cancelTimer: CancelTimer | undefined;
  #stopListening: (() => void) | undefined;

  constructor(
    private readonly services: Services,
    private readonly connections: Connections,
  ) {
    this.#leases = new Leases(services, connections.topic);
  }

  start(): void {
    this.#stopListening = this.services.store.onSignal(this.connections.topic, () => this.#nudge());
    this.#nudge();
  }

  /** Resolves when it has looked at the leases, and rests. The connections themselves go on. */
  async idle(): Promise<void> {
    await this.#looking;
  }

  /** Its leases are free at once, as the other servers can see that this one has gone. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#stopListening?.();
    this.#cancelTimer?.();
    await this.idle();
    for (const id of this.#held.keys()) this.#letGo(id);
    await Promise.all(this.#ending);
  }

  #nudge(): void {
    this.#cancelTimer?.();
    this.#isDue = true;
    this.#looking ??= this.#lookWhileDue();
  }

  async #lookWhileDue(): Promise<void> {
    const { services, connections } = this;
    while (this.#isDue && !this.#isStopped) {
      this.#isDue = false;
      await this.#look().catch((error: unknown) =>
        services.log.error({ err: error }, `could not look after the ${connections.topic}`),
      );
    }
    this.#looking = undefined;
    if (!this.#isStopped) this.#cancelTimer = services.clock.after(LOOKS_EVERY_MS, () => this.#nudge());
  }

  async #look(): Promise<void> {
    // First, as the store may fail us. Another server may hold these by now, and after a laptop's sleep they are dead.
    for (const [id, { until }] of this.#held) if (until <= this.services.clock.now()) this.#letGo(id);

    const wanted = await this.connections.wanted(readContext(this.services));
    const editions = new Map(wanted.map(({ id, edition }) => [id, edition]));
    for (const [id, { edition }] of this.#held) if (editions.get(id) !== edition) this.#letGo(id);

    const ours = await this.#leases.claim([...editions.keys()]);
    for (const id of this.#held.keys()) if (!ours.has(id)) this.#letGo(id);
    for (const [id, until] of ours) {
      const held = this.#held.get(id);
      if (held) held.until = until;
      else this.#begin(id, { edition: editions.get(id) as number, until, stop: new AbortController() });
    }
  }

  #begin(id: string, held: Held): void {
    this.#held.set(id, held);
    const ending: Promise<void> = this.connections
      .hold(this.services, id, held.stop.signal)
      .catch((error: unknown) => this.services.log.error({ err: error, id }, "a connection failed"))
      .then(() => {
        this.#ending.delete(ending);
        if (this.#held.get(id) === held) this.#held.delete(id);
      });
    this.#ending.add(ending);
  }

  #letGo(id: string): void {
    this.#held.get(id)?.stop.abort();
    this.#held.delete(id);
  }
}
