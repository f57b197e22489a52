import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));

export const DOCS_PAGES = readdirSync(join(CHECKOUT, "docs"))
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);

export interface Block {
  language: string;
  /** The words after the language. `a=b` and `a="b c"` have a value; a bare word has "". */
  marks: Record<string, string | undefined>;
  code: string;
}

export function read(path: string) {
  return readFileSync(join(CHECKOUT, path), "utf8");
}

export function blocksOf(page: string): Block[] {
  return [...read(page).matchAll(/^```(\w*)(.*)\n([\s\S]*?)^```$/gm)].map(([, language = "", info = "", code = ""]) => {
    const marks = [...info.matchAll(/(\w+)(?:="([^"]*)"|=(\S+))?/g)];
    return {
      language,
      marks: Object.fromEntries(marks.map(([, name, quoted, bare]) => [name, quoted ?? bare ?? ""])),
      code,
    };
  });
}

/** The cells of every table row, without their backticks. */
export function rowsOf(page: string) {
  const rows = read(page).match(/^\|.*\|$/gm) ?? [];
  return rows.map((row) =>
    row
      .slice(1, -1)
      .split("|")
      .map((cell) => cell.replaceAll("`", "").trim()),
  );
}
