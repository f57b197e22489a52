import type { Signals } from "../signals.js";
import { sql } from "../sql.js";
import type { Transaction } from "../store.js";
import { type Connection, SqliteTransaction } from "./connection.js";

/** Both bound how long one commit keeps the event loop. */
const LARGEST_GROUP = 512;
const LONGEST_GROUP_MS = 20;

interface Write {
  work(transaction: Transaction): Promise<unknown>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

interface Finished {
  transaction?: Transaction;
  answer(): void;
}

/**
 * Group commit. Writes that arrive in one turn of the event loop share a transaction, and so one flush
 * to disk. Each runs in a savepoint of its own, and none is answered before the commit.
 */
export class WriteQueue {
  readonly #waiting: Write[] = [];
  #draining: Promise<void> | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly signals: Signals,
  ) {}

  add<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      this.#waiting.push({ work, resolve, reject });
      this.#draining ??= this.#drain();
    });
  }

  async drained(): Promise<void> {
    await this.#draining;
  }

  async #drain(): Promise<void> {
    while (this.#waiting.length > 0) {
      await new Promise(setImmediate);
      await this.#commit(this.#waiting.splice(0, LARGEST_GROUP));
    }
    this.#draining = undefined;
  }

  async #commit(group: Write[]): Promise<void> {
    const finished: Finished[] = [];
    try {
      this.connection.run(sql`BEGIN IMMEDIATE`);
      const endsAt = performance.now() + LONGEST_GROUP_MS;
      for (const write of group) {
        finished.push(await this.#runInSavepoint(write));
        if (performance.now() > endsAt) this.#waiting.unshift(...group.splice(finished.length));
      }
      for (const statement of finished.flatMap(({ transaction }) => transaction?.lastStatements ?? [])) {
        this.connection.run(statement);
      }
      this.connection.run(sql`COMMIT`);
    } catch (error) {
      for (const write of group) write.reject(error);
      if (this.connection.database.inTransaction) this.connection.run(sql`ROLLBACK`);
      return;
    }
    this.signals.emit(new Set(finished.flatMap(({ transaction }) => [...(transaction?.signals ?? [])])));
    for (const { answer } of finished) answer();
  }

  async #runInSavepoint(write: Write): Promise<Finished> {
    const transaction = new SqliteTransaction(this.connection);
    this.connection.run(sql`SAVEPOINT write`);
    try {
      const value = await write.work(transaction);
      this.connection.run(sql`RELEASE write`);
      return { transaction, answer: () => write.resolve(value) };
    } catch (error) {
      // On a full disk SQLite may have rolled back the whole group by itself.
      if (!this.connection.database.inTransaction) throw error;
      this.connection.run(sql`ROLLBACK TO write`);
      this.connection.run(sql`RELEASE write`);
      return { answer: () => write.reject(error) };
    }
  }
}
