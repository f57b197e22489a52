import Database from "better-sqlite3";
import { codeOf, messageOf } from "../../base/errors.js";
import type { Sql } from "../sql.js";
import { Reader, StoreUnavailable, Transaction } from "../store.js";

const BUSY_TIMEOUT_MS = 5000;
const UNAVAILABLE = /^SQLITE_(FULL|IOERR|BUSY|LOCKED|READONLY|CANTOPEN|NOMEM)/;

/** One SQLite connection, which prepares each statement once. */
export class Connection {
  readonly database: Database.Database;
  readonly #prepared = new Map<string, Database.Statement>();

  constructor(file: string) {
    this.database = new Database(file, { timeout: BUSY_TIMEOUT_MS });
  }

  all<Row>(query: Sql): Row[] {
    return this.#execute(query, (statement, values) => statement.all(values) as Row[]);
  }

  run(query: Sql): Database.RunResult {
    return this.#execute(query, (statement, values) => statement.run(values));
  }

  #execute<T>(query: Sql, use: (statement: Database.Statement, values: unknown[]) => T): T {
    const { text, values } = query.compile("sqlite");
    try {
      let statement = this.#prepared.get(text);
      if (!statement) {
        statement = this.database.prepare(text);
        this.#prepared.set(text, statement);
      }
      return use(statement, values);
    } catch (error) {
      throw UNAVAILABLE.test(codeOf(error)) ? new StoreUnavailable(messageOf(error), { cause: error }) : error;
    }
  }
}

export class SqliteReader extends Reader {
  constructor(private readonly connection: Connection) {
    super();
  }

  async all<Row>(query: Sql): Promise<Row[]> {
    return this.connection.all(query);
  }
}

export class SqliteTransaction extends Transaction {
  constructor(private readonly connection: Connection) {
    super();
  }

  async all<Row>(query: Sql): Promise<Row[]> {
    return this.connection.all(query);
  }

  async run(statement: Sql): Promise<number> {
    return this.connection.run(statement).changes;
  }

  async insert(statement: Sql): Promise<number> {
    return Number(this.connection.run(statement).lastInsertRowid);
  }

  async runScript(script: string): Promise<void> {
    this.connection.database.exec(script);
  }

  /** SQLite has one writer at a time, which therefore holds every lock. */
  async lock(): Promise<void> {}
}
