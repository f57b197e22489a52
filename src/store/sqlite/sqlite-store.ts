import { newId } from "../../base/ids.js";
import { Signals } from "../signals.js";
import { sql } from "../sql.js";
import type { Reader, Store, Transaction } from "../store.js";
import { Connection, SqliteReader } from "./connection.js";
import { WriteQueue } from "./write-queue.js";

export class SqliteStore implements Store {
  readonly dialect = "sqlite";
  readonly nodeId = newId("node");
  readonly reader: Reader;
  readonly #signals = new Signals();
  readonly #writing: Connection;
  readonly #reading: Connection;
  readonly #queue: WriteQueue;

  constructor(file: string) {
    this.#writing = new Connection(file);
    this.#writing.database.exec(`
      PRAGMA journal_mode = WAL;
      PRAGMA synchronous = FULL;
      PRAGMA foreign_keys = ON;
      PRAGMA temp_store = MEMORY;
      PRAGMA wal_autocheckpoint = 4000;
      PRAGMA journal_size_limit = 67108864;
    `);
    this.#reading = new Connection(file);
    this.reader = new SqliteReader(this.#writing, this.#reading);
    this.#queue = new WriteQueue(this.#writing, this.#signals);
  }

  write<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    return this.#queue.add(work);
  }

  onSignal(topic: string, listener: () => void): () => void {
    return this.#signals.listen(topic, listener);
  }

  /** The data folder's lock admits one server. */
  async liveNodeIds(): Promise<string[]> {
    return [this.nodeId];
  }

  /** Writes a consistent copy to `file`, which must be empty or absent. Writers are not held up. */
  copyTo(file: string): void {
    this.#reading.run(sql`VACUUM INTO ${file}`);
  }

  async close(): Promise<void> {
    await this.#queue.drained();
    this.#reading.database.close();
    this.#writing.database.close();
  }
}
