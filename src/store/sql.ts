export type Dialect = "sqlite" | "postgres";

export type Value = string | number | boolean | null | Uint8Array | readonly (string | number)[];

export interface Statement {
  text: string;
  values: Exclude<Value, boolean>[];
}

/** A statement, or a piece of one. Values never enter its text: they travel as parameters. */
export class Sql {
  constructor(readonly writeTo: (statement: Statement, dialect: Dialect) => void) {}

  compile(dialect: Dialect): Statement {
    const statement: Statement = { text: "", values: [] };
    this.writeTo(statement, dialect);
    return statement;
  }
}

function writeValue(statement: Statement, dialect: Dialect, value: Value | Sql): void {
  if (value instanceof Sql) {
    value.writeTo(statement, dialect);
    return;
  }
  // SQLite has no booleans, so both stores keep them as 0 and 1.
  const position = statement.values.push(typeof value === "boolean" ? Number(value) : value);
  statement.text += dialect === "sqlite" ? "?" : `$${position}`;
}

export function sql(strings: TemplateStringsArray, ...values: (Value | Sql)[]): Sql {
  return new Sql((statement, dialect) => {
    statement.text += strings[0];
    values.forEach((value, index) => {
      writeValue(statement, dialect, value);
      statement.text += strings[index + 1];
    });
  });
}

/** Text from our own source, such as a table's name. Never anything that a user supplied. */
export function raw(text: string): Sql {
  return new Sql((statement) => {
    statement.text += text;
  });
}

export const nothing: Sql = raw("");

export function byDialect(pieces: Record<Dialect, Sql>): Sql {
  return new Sql((statement, dialect) => pieces[dialect].writeTo(statement, dialect));
}

/** `(a, b) VALUES (…)`, to follow `INSERT INTO table`. */
export function row<Row extends { [Column in keyof Row]: Value }>(columns: Row): Sql {
  return new Sql((statement, dialect) => {
    statement.text += `(${Object.keys(columns).join(", ")}) VALUES (`;
    Object.values<Value>(columns).forEach((value, index) => {
      if (index > 0) statement.text += ", ";
      writeValue(statement, dialect, value);
    });
    statement.text += ")";
  });
}

/** `IN (…)` with one parameter, so that lists of every length share a prepared statement. */
export function among(values: readonly (string | number)[]): Sql {
  return byDialect({
    sqlite: sql`IN (SELECT value FROM json_each(${JSON.stringify(values)}))`,
    postgres: sql`= ANY(${values})`,
  });
}

/** An optional piece, such as a filter that the caller may have left out. */
export function given<T>(value: T | null | undefined, piece: (value: T) => Sql): Sql {
  return value === undefined || value === null ? nothing : piece(value);
}
