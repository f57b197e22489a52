import { accessTo, type BotRow, botOf, lockBot } from "../../operations/telegram/bot-rows.js";
import { recordCall } from "../../operations/telegram/health.js";
import { callBot } from "../../platform/net/bot-api.js";
import type { CallResult } from "../../platform/net/call-result.js";
import { Bell } from "../../platform/runtime/bell.js";
import { readContext, type Services, transact } from "../../platform/runtime/context.js";
import { DAY, MINUTE, SECOND } from "../../platform/time.js";
import { receive } from "./receiving.js";
import { type Update, updateList, WANTED_UPDATES } from "./updates.js";

const POLL_SECONDS = 25;
const UPDATES_AT_A_TIME = 50;
/** Past this, a poll that brings nothing from the paired person is followed by a rest. */
const IDLE_POLLS = { what: "polls", count: 30, perMs: MINUTE };
/** Telegram keeps an update for a day, and after a quiet week its ids start anywhere, even below our offset (Bot API, Update). */
const OFFSET_LASTS = 2 * DAY;

/** Reads one bot's updates, in order, until the signal fires or the bot is set up anew. */
export class Poller {
  /** Also past strangers' updates, which are not worth a write. */
  #offset: { next: number | null; at: number };
  #hasRival = false;

  constructor(
    private readonly services: Services,
    private bot: BotRow,
    private readonly signal: AbortSignal,
  ) {
    this.#offset = { next: bot.next_update, at: bot.updated_at };
  }

  async run(): Promise<void> {
    const rest = new Bell(this.services.clock, this.signal);
    while (!this.signal.aborted) {
      const waitMs = await this.#poll().catch((error: unknown) => {
        this.services.log.error({ err: error }, "could not act on an update from Telegram");
        return this.#record({
          status: null,
          error: "A press or a reply could not be acted on. The server's log says why.",
        });
      });
      if (waitMs === undefined) return;
      if (waitMs > 0) await rest.wait(waitMs);
    }
  }

  /** Resolves to the wait before the next poll, or to undefined if there is to be none. */
  async #poll(): Promise<number | undefined> {
    const { services, signal } = this;
    const { next, at } = this.#offset;
    const offset = next !== null && services.clock.now() - at < OFFSET_LASTS ? next : undefined;
    // After trouble we want to know at once that it is over. But only a poll that waits can tell that a rival has gone.
    const timeout = this.bot.polling_error === null || this.#hasRival ? POLL_SECONDS : 0;
    const answer = await callBot(
      services,
      accessTo(readContext(services), this.bot),
      "getUpdates",
      { offset, timeout, limit: UPDATES_AT_A_TIME, allowed_updates: WANTED_UPDATES },
      { signal, waitsMs: timeout * SECOND },
    );
    if (signal.aborted || !(await this.#refresh())) return undefined;
    this.#hasRival = answer.status === 409;
    if (answer.error !== null) return this.#record(answer);
    const { data: updates } = updateList.safeParse(answer.result);
    if (!updates) return this.#record({ status: null, error: "Telegram's answer held no list of updates." });

    let isIdle = true;
    for (const update of updates) {
      if (await this.#receive(update)) {
        isIdle = false;
        if (signal.aborted || !(await this.#refresh())) return undefined;
      }
      this.#offset = { next: update.update_id + 1, at: services.clock.now() };
    }
    if (this.bot.polling_error !== null && (await this.#record(answer)) === undefined) return undefined;
    if (!isIdle) return 0;
    services.rates.count(IDLE_POLLS, this.bot.account_id);
    return services.rates.isSpent(IDLE_POLLS, this.bot.account_id) ? SECOND : 0;
  }

  async #receive(update: Update): Promise<boolean> {
    const context = readContext(this.services);
    const { next_update, updated_at } = this.bot;
    // The server that had the lease before us may have been still at work.
    if (update.update_id < (next_update ?? 0) && context.now - updated_at < OFFSET_LASTS) return false;
    return receive(context, this.bot, update, this.signal);
  }

  /** False if the bot is no longer the one that we began with. */
  async #refresh(): Promise<boolean> {
    const bot = await botOf(readContext(this.services), this.bot.account_id);
    if (bot?.edition !== this.bot.edition || bot.token === null) return false;
    this.bot = bot;
    return true;
  }

  async #record(result: CallResult): Promise<number | undefined> {
    const waitMs = await transact(this.services, async (context) => {
      const bot = await lockBot(context, this.bot);
      return bot && recordCall(context, bot, "polling", result);
    });
    return (await this.#refresh()) ? waitMs : undefined;
  }
}
