import { LINK_LASTS } from "../accounts/sign-in.js";
import { endAbandonedGrants } from "../doors/oauth/tokens.js";
import { EVENT_KEPT_FOR } from "../inbox/journal.js";
import { IDEMPOTENCY_KEPT_FOR } from "../operations/idempotency.js";
import type { CancelTimer } from "../platform/clock.js";
import type { WriteContext } from "../platform/runtime/context.js";
import { type Services, transact } from "../platform/runtime/context.js";
import { raw, sql } from "../platform/store/sql.js";
import { MINUTE } from "../platform/time.js";
import { LOG_KEPT_FOR } from "../waking/delivery-log.js";

const EVERY = 10 * MINUTE;
/** Small, so that no wake waits long behind a deletion. */
const ROWS_AT_A_TIME = 500;
/** Each holds up to 64 KiB. */
const RUNS_AT_A_TIME = 20;

/** The server's own records, and how long each is kept. What users wrote is never pruned. */
const KEPT_FOR = {
  sign_in_links: LINK_LASTS,
  idempotency_keys: IDEMPOTENCY_KEPT_FOR,
  events: EVENT_KEPT_FOR,
  attempts: LOG_KEPT_FOR,
  runs: LOG_KEPT_FOR,
  spending: LOG_KEPT_FOR,
};

export class Housekeeping {
  #cancelTimer: CancelTimer | undefined;
  #round: Promise<void> | undefined;
  #stopped = false;

  constructor(private readonly services: Services) {}

  start(): void {
    this.#cancelTimer = this.services.clock.after(EVERY, () => {
      this.#round = this.#prune()
        .catch((error: unknown) => this.services.log.error({ err: error }, "could not prune old records"))
        .then(() => (this.#stopped ? undefined : this.start()));
    });
  }

  async idle(): Promise<void> {
    await this.#round;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#cancelTimer?.();
    await this.idle();
  }

  async #prune(): Promise<void> {
    for (const [name, keptFor] of Object.entries(KEPT_FOR)) {
      const table = raw(name);
      const most = name === "runs" ? RUNS_AT_A_TIME : ROWS_AT_A_TIME;
      // Rows are in the order of their time, so looking at the first few needs no index on it.
      const oldest = sql`SELECT seq FROM ${table} ORDER BY seq LIMIT ${most}`;
      await this.#untilDone(
        ({ db, now }) => db.change(sql`DELETE FROM ${table} WHERE seq IN (${oldest}) AND at < ${now - keptFor}`),
        most,
      );
    }
    await this.#untilDone((context) => endAbandonedGrants(context, ROWS_AT_A_TIME));
    await this.#untilDone(({ db, now }) =>
      db.change(
        sql`DELETE FROM oauth_records WHERE seq IN (SELECT seq FROM oauth_records WHERE expires_at <= ${now} LIMIT ${ROWS_AT_A_TIME})`,
      ),
    );
  }

  async #untilDone(pruneSome: (context: WriteContext) => Promise<number>, most = ROWS_AT_A_TIME): Promise<void> {
    let pruned = most;
    while (pruned === most && !this.#stopped) pruned = await transact(this.services, pruneSome);
  }
}
