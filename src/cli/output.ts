import Table from "cli-table3";

type Cell = string | number | boolean | null | undefined;

const TERMINAL_CONTROLS = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

const NO_BORDERS = Object.fromEntries(
  "top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid middle"
    .split(" ")
    .map((part) => [part, ""]),
);

/** Agents and strangers wrote much of what we print. Their control characters must not drive the terminal. */
export function printable(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(TERMINAL_CONTROLS, "\uFFFD");
}

export function say(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

export function warn(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function sayJson(value: unknown, indent = 2): void {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  process.stdout.write(`${JSON.stringify(value, null, indent).replace(TERMINAL_CONTROLS, escaped)}\n`);
}

function layOut(rows: Cell[][]): string {
  const layout = new Table({ chars: NO_BORDERS, style: { border: [], "padding-left": 0, "padding-right": 2 } });
  layout.push(...rows.map((cells) => cells.map((cell) => printable(String(cell ?? "-")).replace(/[\n\t]/g, " "))));
  return layout.toString().replace(/ +$/gm, "");
}

export function table<Row>(rows: Row[], columns: Record<string, (row: Row) => Cell>, ifEmpty: string): string {
  if (rows.length === 0) return ifEmpty;
  const head = Object.keys(columns).map((name) => name.toUpperCase());
  return layOut([head, ...rows.map((row) => Object.values(columns).map((cell) => cell(row)))]);
}

export function pageTable<Row>(
  page: { data: Row[]; next_cursor: string | null },
  columns: Record<string, (row: Row) => Cell>,
  ifEmpty: string,
): string {
  return table(page.data, columns, ifEmpty) + moreHint(page);
}

export function moreHint({ next_cursor }: { next_cursor: string | null }): string {
  return next_cursor ? `\n\nThere is more: add --cursor ${next_cursor}` : "";
}

/** Names and values, one pair to a line. An undefined value leaves its line out. */
export function facts(pairs: Record<string, Cell>): string {
  return layOut(Object.entries(pairs).filter(([, value]) => value !== undefined));
}

/** To the second, and still UTC. */
export function time(iso: string | null): string | null {
  return iso && `${iso.slice(0, 19)}Z`;
}

/** For a body of text, which must not be able to pose as the lines that we print around it. */
export function indented(text: string): string {
  return text.trimEnd().replace(/^(?=.)/gm, "    ");
}
