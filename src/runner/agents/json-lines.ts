import { createReadStream } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";

const LONGEST_LINE = 8 * 1024 * 1024;

/**
 * Only a line feed ends a line, since JSON escapes that within a text. A line that is too long is dropped whole.
 * So no part of a text inside an event is ever taken for an event.
 */
export class JsonLines {
  /** Null while the rest of a long line goes by. */
  #line: string | null = "";

  /** `entry` is undefined for a line that is no JSON object. */
  constructor(private readonly onLine: (entry: object | undefined, line: string) => void) {}

  add(text: string): void {
    for (const [index, piece] of text.split("\n").entries()) {
      if (index > 0) this.endLine();
      if (this.#line !== null) this.#line = this.#line.length + piece.length > LONGEST_LINE ? null : this.#line + piece;
    }
  }

  endLine(): void {
    const line = this.#line;
    this.#line = "";
    if (line) this.onLine(parse(line), line);
  }
}

function parse(line: string): object | undefined {
  try {
    return line.startsWith("{") ? JSON.parse(line) : undefined;
  } catch {
    return undefined;
  }
}

/** Finds the log that a host keeps of one session, by the id at the end of its name. Rejects if it cannot be read. */
export async function readSessionLog(folder: string, id: string, onEntry: (entry: unknown) => void): Promise<void> {
  const file = (await readdir(folder, { recursive: true })).find((name) => name.endsWith(`-${id}.jsonl`));
  if (!file) return;
  const lines = new JsonLines(onEntry);
  for await (const text of createReadStream(join(folder, file), "utf8")) lines.add(text);
}
