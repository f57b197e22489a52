import { type Bytes, decodeCharset, decodeQuotedPrintable } from "./encodings.js";
import { LIMITS } from "./limits.js";
import { visible } from "./visible.js";

/** Only these are kept, so that a million other headers cost no memory. */
const NAMES = [
  "from",
  "to",
  "cc",
  "reply-to",
  "subject",
  "date",
  "message-id",
  "in-reply-to",
  "references",
  "content-type",
  "content-disposition",
  "content-transfer-encoding",
  "auto-submitted",
  "precedence",
  "x-precedence",
  "x-autoreply",
  "x-autorespond",
  "x-autoresponder",
  "x-apple-action",
  "list-id",
  "list-unsubscribe",
  "list-post",
  "mailing-list",
  "x-mlserver",
  "x-ml-name",
  "x-amz-sns-message-id",
  "x-failed-recipients",
  "x-original-message-id",
] as const;
export type HeaderName = (typeof NAMES)[number];

const FIELD = new RegExp(String.raw`(?:^|\n)(${NAMES.join("|")})[ \t]*:`, "gi");
const FIELD_END = /\n(?![ \t])/g;

export class Headers {
  readonly #fields = new Map<string, Bytes[]>();

  constructor(block: Bytes) {
    for (const field of block.matchAll(FIELD)) {
      const name = (field[1] ?? "").toLowerCase();
      const values = this.#fields.get(name) ?? [];
      if (values.length > LIMITS.mailboxes) continue;
      const start = field.index + field[0].length;
      FIELD_END.lastIndex = start;
      values.push(block.slice(start, FIELD_END.exec(block)?.index));
      this.#fields.set(name, values);
    }
  }

  has(name: HeaderName): boolean {
    return this.#fields.has(name);
  }

  raw(name: HeaderName): Bytes[] {
    return this.#fields.get(name) ?? [];
  }

  /** The first such header, or "". Its encoded words are still encoded. */
  get(name: HeaderName): string {
    return headerText(this.raw(name)[0] ?? "");
  }
}

/** Unfolds a header (RFC 5322 §2.2.3) and reads its raw 8-bit bytes (RFC 6532), which older mailers send in Latin-1. */
export function headerText(value: Bytes): string {
  const line = value.slice(0, LIMITS.header).replace(/[\r\n]/g, "");
  return (/[^\t -~]/.test(line) ? decodeCharset(Buffer.from(line, "latin1")) : line).trim();
}

const PARAMETER = /[;\s]([\w*-]{1,40}) ?= ?(?:"((?:[^"\\]|\\.)*)"?|([^;]*))/g;

/** One parameter of a Content-Type or Content-Disposition, also when it is split or encoded as in RFC 2231. */
export function parameter(header: string, name: string): string {
  let simple: string | undefined;
  const sections: { position: number; encoded: boolean; value: string }[] = [];
  for (const [, key = "", quoted, bare = ""] of header.matchAll(PARAMETER)) {
    const [base, position] = key.toLowerCase().split("*");
    if (base !== name) continue;
    const value = quoted?.replace(/\\(["\\])/g, "$1") ?? bare.trim();
    if (position === undefined) simple ??= value;
    else sections.push({ position: Number(position), encoded: key.endsWith("*"), value });
  }
  sections.sort((a, b) => a.position - b.position);
  if (sections.length === 0) return simple ?? "";
  const joined = sections.map(({ value }) => value).join("");
  if (!sections.some(({ encoded }) => encoded)) return joined;
  const [prefix = "", charset] = /^([^']*)'[^']*'/.exec(joined) ?? [];
  const escaped = Buffer.from(joined.slice(prefix.length)).toString("latin1");
  return decodeCharset(
    decodeQuotedPrintable(escaped.replaceAll("=", "=3D").replace(/%(?=[\da-f]{2})/gi, "=")),
    charset,
  );
}

/** Some mailers leave out the angle brackets, so a header that is a single word counts too. */
export function messageIds(value: string): string[] {
  const text = visible(value);
  const bracketed = text.match(/<[^<>]+>/g)?.map((id) => id.replace(/[<>\s]/g, ""));
  const words = text.split(/[\s,<>]+/);
  const ids = bracketed ?? words.filter((word) => words.length === 1 || word.includes("@"));
  return ids.filter((id) => id !== "" && id.length <= LIMITS.messageId);
}

/** The two ends of a long header: the first reference names the thread, and the last the parent. */
function idsAtEnds(value: Bytes): string[] {
  const ends = value.length > LIMITS.header ? [value, value.slice(-LIMITS.header)] : [value];
  return ends.flatMap((end) => messageIds(headerText(end)));
}

export function referencesOf(headers: Headers): { references: string[]; truncated: boolean } {
  const values = [headers.raw("references")[0] ?? "", headers.raw("in-reply-to")[0] ?? ""];
  const references = [...new Set(values.flatMap(idsAtEnds))];
  const surplus = references.splice(1, Math.max(0, references.length - LIMITS.references));
  return { references, truncated: surplus.length > 0 };
}

export function dateOf(headers: Headers): string | null {
  const text = headers
    .get("date")
    .slice(0, 200)
    .replace(/\([^()]*\)/g, " ")
    .replace(/\s*:\s*/g, ":")
    .trim();
  // `Date` finds a day in almost anything, and reads a time without a zone in the zone of this server.
  if (!/\d:\d\d/.test(text) || !/[a-z]{3}|\d{4}-\d\d/i.test(text)) return null;
  const zoned = /:\d\d(?:\.\d+)?\s*(?:[AP]M )?(?:[+-]\d\d|Z|UT|GMT|[ECMP][SD]T)/i.test(text);
  const date = new Date(zoned ? text : `${text.replace(/ [A-Z]{3,5}$/, "")} +0000`);
  const year = date.getUTCFullYear();
  return year >= 1900 && year <= 9999 ? date.toISOString() : null;
}
