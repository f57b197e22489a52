import { domainToASCII } from "node:url";
import { decodeWords } from "./encodings.js";
import { type HeaderName, type Headers, headerText } from "./headers.js";
import { LIMITS } from "./limits.js";
import type { Mailbox } from "./parsed-mail.js";
import { visible, visibleLine } from "./visible.js";

/** A quoted string, an encoded word, a domain literal, an atom or any one character (RFC 5322 §3.2). */
const TOKEN = /"(?:[^"\\]|\\.)*"?|=\?[\w*-]{1,40}\?[bq]\?[^?\s<>]*\?=|\[[\w:.]{1,60}\]|[^\s"(),:;<>]+|\s+|./isy;
const ADDRESS = /^("(?:[^"\\]|\\.)+"|[^\s"(),:;<>@[\]\\]+)@([\p{L}\p{M}\p{N}_.-]+|\[[\w:.]+\])$/u;

/** An address in lower case with its domain in ASCII, or "". One that would need repair is none: proof rests on it. */
export function normalAddress(text: string): string {
  if (text.length > LIMITS.address || /=\?[^?]*\?[bq]\?/i.test(text) || visible(text) !== text) return "";
  const [, local, domain] = ADDRESS.exec(text) ?? [];
  if (!local || !domain) return "";
  const ascii = /^[ -~]+$/.test(domain) ? domain : domainToASCII(domain);
  const address = `${local.replace(/^"([\w.+-]+)"$/, "$1")}@${ascii}`.toLowerCase();
  return ascii && address.length <= LIMITS.address ? address : "";
}

export function mailboxesOf(headers: Headers, name: HeaderName): { list: Mailbox[]; truncated: boolean } {
  const list: Mailbox[] = [];
  let truncated = false;
  for (const value of headers.raw(name)) {
    if (list.length > LIMITS.mailboxes) break;
    const found = parseMailboxes(headerText(value));
    const cut = value.length > LIMITS.header;
    // A From that is empty, or that we did not read to its end, must not leave another looking like the only author.
    if (name === "from" && (cut || found.length === 0)) found.push({ name: "", address: "" });
    list.push(...found);
    truncated ||= cut;
  }
  return { list: list.slice(0, LIMITS.mailboxes), truncated: truncated || list.length > LIMITS.mailboxes };
}

/** RFC 5322 §3.4, with groups flattened. Encoded words are decoded last, so they can add no address and no comma. */
function parseMailboxes(header: string): Mailbox[] {
  const list: Mailbox[] = [];
  let phrase = "";
  let comment = "";
  let angle: string | null = null;
  let named = false;
  let words: string[] = [];

  const add = (name: string, address: string) => {
    const unquoted = name.replace(/\\(.)|"/g, "$1");
    list.push({ name: visibleLine(decodeWords(unquoted), LIMITS.name), address: normalAddress(address) });
  };
  const addBare = () => {
    const specs = joinAroundDots(words).filter((word) => word.replace(/"(?:[^"\\]|\\.)*"?/g, "").includes("@"));
    for (const spec of specs.slice(0, LIMITS.mailboxes + 1)) add(comment.slice(0, 4 * LIMITS.name), spec);
    if (specs.length === 0 && !named && words.length > 0) add(phrase, "");
  };
  const reset = () => {
    phrase = comment = "";
    words = [];
  };

  for (let at = 0; at < header.length && list.length <= LIMITS.mailboxes; ) {
    if (header[at] === "(") {
      const end = commentEnd(header, at);
      comment = header.slice(at + 1, end);
      at = end + 1;
      continue;
    }
    TOKEN.lastIndex = at;
    const token = TOKEN.exec(header)?.[0] ?? " ";
    at += token.length;
    if (angle !== null) {
      if (token === ">") {
        add(phrase || comment, angle);
        reset();
        angle = null;
        named = true;
      } else if (token === ":" && angle.startsWith("@"))
        angle = ""; // A source route (§4.4).
      else if (token.trim()) angle += token;
    } else if (token === "<") angle = "";
    else if (token === "," || token === ";") {
      addBare();
      reset();
      named = false;
    } else if (token === ":") reset();
    else {
      phrase += token;
      if (token.trim()) words.push(token);
    }
  }
  if (angle === null) addBare();
  else add(phrase, angle);
  return list;
}

/** The obsolete syntax allows spaces and comments around `.` and `@` (§4.4). */
function joinAroundDots(words: string[]): string[] {
  const joined: string[] = [];
  let open = false;
  for (const word of words) {
    joined.push(open || /^[.@]/.test(word) ? (joined.pop() ?? "") + word : word);
    open = word.endsWith(".") || word.endsWith("@");
  }
  return joined;
}

function commentEnd(header: string, start: number): number {
  let depth = 0;
  for (let at = start; at < header.length; at++) {
    if (header[at] === "\\") at++;
    else if (header[at] === "(") depth++;
    else if (header[at] === ")" && --depth === 0) return at;
  }
  return header.length;
}
