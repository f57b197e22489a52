import pg from "pg";
import { codeOf, messageOf } from "../../base/errors.js";
import { type Sql, sql } from "../sql.js";
import { type LockSpace, Reader, StoreUnavailable, Transaction } from "../store.js";

/** SQLSTATE classes: connection, read-only standby, resources, operator intervention, system error. */
const UNAVAILABLE = /^(08|25006|25P03|53|57|58)/;

/** Times and counters are 64-bit columns, and all far below 2^53. */
export const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

const statementNames = new Map<string, string>();

/** pg prepares a statement once per connection if it has a name. */
function nameOf(text: string): string {
  if (!statementNames.has(text)) statementNames.set(text, `s${statementNames.size}`);
  return statementNames.get(text) as string;
}

export async function execute(client: pg.Pool | pg.ClientBase, query: Sql): Promise<pg.QueryResult> {
  const { text, values } = query.compile("postgres");
  return client.query({ name: nameOf(text), text, values }).catch(rethrow);
}

export function rethrow(error: unknown): never {
  if (error instanceof pg.DatabaseError && !UNAVAILABLE.test(codeOf(error))) {
    // `detail` quotes the offending row, which must not reach a log.
    error.detail = undefined;
    throw error;
  }
  throw new StoreUnavailable(messageOf(error));
}

export class PostgresReader extends Reader {
  constructor(private readonly pool: pg.Pool) {
    super();
  }

  async all<Row>(query: Sql): Promise<Row[]> {
    return (await execute(this.pool, query)).rows;
  }
}

export class PostgresTransaction extends Transaction {
  readonly #locks = new Set<string>();

  constructor(private readonly client: pg.ClientBase) {
    super();
  }

  async all<Row>(query: Sql): Promise<Row[]> {
    return (await execute(this.client, query)).rows;
  }

  async run(statement: Sql): Promise<number> {
    return (await execute(this.client, statement)).rowCount ?? 0;
  }

  async insert(statement: Sql): Promise<number> {
    return (await this.one<{ seq: number }>(sql`${statement} RETURNING seq`)).seq;
  }

  async runScript(script: string): Promise<void> {
    await this.client.query(script).catch(rethrow);
  }

  async lock(space: LockSpace, name: string | number): Promise<void> {
    const key = `wakelane:${space}:${name}`;
    if (this.#locks.has(key)) return;
    await this.run(sql`SELECT pg_advisory_xact_lock(hashtextextended(${key}, 0))`);
    this.#locks.add(key);
  }
}
