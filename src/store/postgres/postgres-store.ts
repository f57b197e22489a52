import pg from "pg";
import { codeOf } from "../../base/errors.js";
import { newId } from "../../base/ids.js";
import { Signals } from "../signals.js";
import { sql } from "../sql.js";
import type { Reader, Store, Transaction } from "../store.js";
import { Broadcast } from "./broadcast.js";
import { PostgresReader, PostgresTransaction, rethrow, types } from "./connection.js";

const POOL_SIZE = 16;
/** Serialization failure and deadlock: the transaction lost a race, and is sound to run again. */
const LOST_RACE = new Set(["40001", "40P01"]);
const MOST_TRIES = 5;

export class PostgresStore implements Store {
  readonly dialect = "postgres";
  readonly nodeId = newId("node");
  readonly reader: Reader;
  readonly #signals = new Signals();
  readonly #pool: pg.Pool;
  readonly #broadcast: Broadcast;

  static async connect(url: string): Promise<PostgresStore> {
    const store = new PostgresStore(url);
    await store.#broadcast.connect();
    return store;
  }

  private constructor(url: string) {
    const config: pg.ClientConfig = {
      connectionString: url,
      types,
      keepAlive: true,
      // After a failover, the old server may never answer again, and never say so.
      keepAliveInitialDelayMillis: 5000,
      connectionTimeoutMillis: 10_000,
      // A frozen node must let go of its locks.
      idle_in_transaction_session_timeout: 10_000,
    };
    this.#pool = new pg.Pool({ ...config, max: POOL_SIZE });
    // A broken connection fails its query and leaves the pool. Unheard, its error would end the process.
    this.#pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
    this.reader = new PostgresReader(this.#pool);
    this.#broadcast = new Broadcast(config, this.nodeId, this.#signals);
  }

  async write<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.#transact(work);
      } catch (error) {
        if (!LOST_RACE.has(codeOf(error)) || tries === MOST_TRIES) throw error;
      }
    }
  }

  onSignal(topic: string, listener: () => void): () => void {
    return this.#signals.listen(topic, listener);
  }

  /** Each node's listening connection carries its id. */
  async liveNodeIds(): Promise<string[]> {
    const nodes = await this.reader.all<{ id: string }>(sql`
      SELECT split_part(application_name, ' ', 2) AS id FROM pg_stat_activity
      WHERE datname = current_database() AND application_name LIKE 'wakelane %'`);
    return nodes.map(({ id }) => id);
  }

  async close(): Promise<void> {
    await this.#pool.end();
    await this.#broadcast.close();
  }

  async #transact<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    const client = await this.#pool.connect().catch(rethrow);
    const transaction = new PostgresTransaction(client);
    let value: T;
    try {
      // Our locks rely on each statement seeing what committed before it, whatever the server's default.
      await transaction.runScript("BEGIN ISOLATION LEVEL READ COMMITTED");
      value = await work(transaction);
      for (const statement of transaction.lastStatements) await transaction.run(statement);
      await transaction.runScript("COMMIT");
      client.release();
    } catch (error) {
      await client.query("ROLLBACK").then(
        () => client.release(),
        (broken: Error) => client.release(broken),
      );
      throw error;
    }
    this.#signals.emit(transaction.signals);
    this.#broadcast.send(transaction.signals);
    return value;
  }
}
