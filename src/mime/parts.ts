import { type Bytes, decodeCharset, decodeTransfer, decodeWords } from "./encodings.js";
import { Headers, parameter } from "./headers.js";
import { LIMITS } from "./limits.js";
import { visibleLine } from "./visible.js";

/** A MIME entity (RFC 2045 §2.4). Its body stays encoded until somebody needs it. */
export interface Part {
  headers: Headers;
  type: string;
  body: Bytes;
  /** The parts of a multipart, or the one message in a `message/rfc822` that is shown inline. */
  children: Part[];
}

export interface Structure {
  root: Part;
  truncated: boolean;
  unreadable: string | null;
}

const STARTS_WITH_HEADER = /^(?:[!-9;-~]{1,200}[ \t]{0,20}:|>?From )/;

/** Not postal-mime: it gives no tree of parts, and folds HTML into its text with the hidden text included. */
export function readStructure(raw: Uint8Array): Structure {
  const source = Buffer.from(raw.buffer, raw.byteOffset, raw.byteLength)
    .toString("latin1")
    .replace(/^\xEF\xBB\xBF/, "");
  const structure: Structure = { root: readPart(source, "text/plain"), truncated: false, unreadable: null };
  if (!STARTS_WITH_HEADER.test(source)) return { ...structure, unreadable: "It does not start with mail headers." };
  let partsLeft: number = LIMITS.parts;

  function descend(part: Part, depth: number): void {
    const multipart = part.type.startsWith("multipart/");
    if (!multipart && (!isMessage(part) || isAttached(part))) return;
    if (depth >= LIMITS.nesting) {
      structure.unreadable = `Its parts are nested more than ${LIMITS.nesting} deep.`;
      return;
    }
    const sources = multipart ? splitMultipart(part, partsLeft + 1) : [contentOf(part).toString("latin1")];
    if (sources.length === 0) part.type = "text/plain";
    if (sources.length > partsLeft) structure.truncated = true;
    const defaultType = part.type === "multipart/digest" ? "message/rfc822" : "text/plain";
    part.children = sources.slice(0, partsLeft).map((child) => readPart(child, defaultType));
    partsLeft -= part.children.length;
    for (const child of part.children) descend(child, depth + 1);
  }

  descend(structure.root, 0);
  return structure;
}

function readPart(source: Bytes, defaultType: string): Part {
  const gap = (STARTS_WITH_HEADER.test(source) ? /\n\r?\n|$/ : /^(?:\r?\n)?/).exec(source);
  const end = gap?.index ?? 0;
  const headers = new Headers(source.slice(0, end));
  const type = /^[\w.+-]{1,127}\/[\w.+-]{1,127}/.exec(headers.get("content-type"))?.[0].toLowerCase() ?? defaultType;
  return { headers, type, body: source.slice(end + (gap?.[0].length ?? 0)), children: [] };
}

function splitMultipart({ headers, body }: Part, most: number): Bytes[] {
  const declared = splitAt(body, parameter(headers.get("content-type"), "boundary"), most);
  if (declared.length > 0) return declared;
  // Gateways rewrite the one and not the other, so the body may show a boundary that the header does not.
  return splitAt(body, /(?:^|\n)--(\S{1,200})\r?\ncontent-/i.exec(body)?.[1] ?? "", most);
}

const DELIMITER_END = /(--)?[ \t]*(?:\r?\n|\r?$)/y;

/** RFC 2046 §5.1.1. A part whose boundary never comes runs to the end. */
function splitAt(body: Bytes, boundary: string, most: number): Bytes[] {
  if (boundary === "") return [];
  const dashes = `--${boundary}`;
  const nextLine = (from: number) => body.indexOf(`\n${dashes}`, from) + 1 || -1;
  const parts: Bytes[] = [];
  let start = -1;
  for (let at = body.startsWith(dashes) ? 0 : nextLine(0); at >= 0; at = nextLine(at)) {
    DELIMITER_END.lastIndex = at + dashes.length;
    const end = DELIMITER_END.exec(body);
    if (!end) continue;
    if (start >= 0) parts.push(body.slice(start, at - (body[at - 2] === "\r" ? 2 : 1)));
    if (end[1] || parts.length >= most) return parts;
    start = DELIMITER_END.lastIndex;
  }
  if (start >= 0) parts.push(body.slice(start));
  return parts;
}

export function isMessage(part: Part): boolean {
  return part.type === "message/rfc822" || part.type === "message/global";
}

export function isAttached(part: Part): boolean {
  return /^attachment/i.test(part.headers.get("content-disposition"));
}

/** The parts that hold content, in order. A message inside this one counts as a single part. */
export function leavesOf(part: Part): Part[] {
  return part.type.startsWith("multipart/") ? part.children.flatMap(leavesOf) : [part];
}

export function contentOf(part: Part): Buffer {
  return decodeTransfer(part.body, part.headers.get("content-transfer-encoding"));
}

export function textOf(part: Part): string {
  const content = contentOf(part);
  let charset = parameter(part.headers.get("content-type"), "charset");
  if (!charset && part.type === "text/html")
    charset = /charset=["']?([\w-]+)/i.exec(content.toString("latin1", 0, 1024))?.[1] ?? "";
  return decodeCharset(content, charset);
}

export function filenameOf({ headers }: Part): string {
  const name =
    parameter(headers.get("content-disposition"), "filename") || parameter(headers.get("content-type"), "name");
  // RFC 2183 §2.3: whoever saves the file must not be led into another folder.
  const base = decodeWords(name).split(/[/\\]/).at(-1) ?? "";
  return visibleLine(base, LIMITS.filename).replace(/^\.+$/, "");
}
