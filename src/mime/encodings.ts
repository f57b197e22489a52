import { isAscii, isUtf8 } from "node:buffer";
import { TextDecoder } from "node:util";

/** A string with one character for each byte: quick to search and to slice, and not yet text. */
export type Bytes = string;

/** Asking for an unknown charset throws, which is slow, so only labels from this finite set are tried. */
const KNOWN_CHARSET =
  /^(?:utf-16(?:[bl]e)?|iso[-_]?8859[-_]?1?\d(?:-i)?|(?:windows-|cp)(?:125\d|874|866)|latin\d|koi8-[ru]|ibm866|macintosh|tis-620|iso-2022-jp|shift[-_]jis|(?:x-)?sjis|windows-31j|euc-(?:jp|kr)|ks_c_5601-1987|gb(?:k|2312|18030)|big5(?:-hkscs)?)$/;
const ALIASES = new Map([
  ["cp932", "shift_jis"],
  ["cp936", "gbk"],
  ["cp949", "euc-kr"],
  ["cp950", "big5"],
]);
const decoders = new Map<string, TextDecoder | null>();

function decoderFor(label: string): TextDecoder | null {
  if (!KNOWN_CHARSET.test(label)) return null;
  if (!decoders.has(label)) {
    try {
      decoders.set(label, new TextDecoder(label));
    } catch {
      decoders.set(label, null);
    }
  }
  return decoders.get(label) ?? null;
}

/** Without a charset that we know, bytes are UTF-8 if they can be, and else Windows-1252, which covers Latin-1. */
export function decodeCharset(bytes: Buffer, charset = ""): string {
  const label = charset.trim().toLowerCase();
  if (label.endsWith("utf-7")) return decodeUtf7(bytes.toString("latin1"));
  let decoder = decoderFor(ALIASES.get(label) ?? label);
  if (!decoder && isAscii(bytes) && bytes.includes("\x1b$B")) decoder = decoderFor("iso-2022-jp");
  if (!decoder && !isUtf8(bytes)) {
    // A few bad bytes in real UTF-8 should not garble the rest.
    const damaged = label === "utf-8" && /[^\p{ASCII}\uFFFD]/u.test(bytes.toString());
    if (!damaged) decoder = decoderFor("windows-1252");
  }
  // Unless it streams, Node 20 reads Windows-1252 as Latin-1, and loses the euro sign and curly quotes.
  return decoder ? decoder.decode(bytes, { stream: true }) + decoder.decode() : bytes.toString();
}

/** RFC 2152. Exchange writes its reports in it. */
function decodeUtf7(text: string): string {
  return text.replace(/\+([A-Za-z0-9+/]*)-?/g, (_, run: string) => {
    if (run === "") return "+";
    const units = Buffer.from(run, "base64");
    return units
      .subarray(0, units.length & ~1)
      .swap16()
      .toString("utf16le");
  });
}

export function decodeTransfer(body: Bytes, encoding: string): Buffer {
  if (/^"?base64/i.test(encoding)) return Buffer.from(body, "base64");
  return /^"?quoted.printable/i.test(encoding) ? decodeQuotedPrintable(body) : Buffer.from(body, "latin1");
}

/** RFC 2045 §6.7. An `=` that starts no escape stands for itself. */
export function decodeQuotedPrintable(body: Bytes): Buffer {
  const bytes = Buffer.from(body, "latin1");
  let length = 0;
  for (let at = 0; at < body.length; at++) {
    let byte = body.charCodeAt(at);
    if (byte === 0x3d) {
      const high = hexValue(body.charCodeAt(at + 1));
      const low = hexValue(body.charCodeAt(at + 2));
      if (high >= 0 && low >= 0) {
        byte = high * 16 + low;
        at += 2;
      } else {
        let end = at + 1;
        while (body[end] === " " || body[end] === "\t" || body[end] === "\r") end++;
        if (end === body.length || body[end] === "\n") {
          at = end;
          continue;
        }
      }
    }
    bytes[length++] = byte;
  }
  return bytes.subarray(0, length);
}

function hexValue(code: number): number {
  if (code >= 0x30 && code <= 0x39) return code - 0x30;
  const lower = code | 0x20;
  return lower >= 0x61 && lower <= 0x66 ? lower - 0x57 : -1;
}

const ENCODED_WORD = /=\?([\w*.:-]{1,40})\?([bq])\?([^?]*)\?=/gi;

/** RFC 2047. Neighbouring words are decoded together, since mailers split characters between them. */
export function decodeWords(text: string): string {
  if (!text.includes("=?")) return text;
  let decoded = "";
  let end = 0;
  let run: Buffer[] = [];
  let runCharset = "";
  const endRun = () => {
    if (run.length > 0) decoded += decodeCharset(Buffer.concat(run), runCharset);
    run = [];
  };
  for (const word of text.matchAll(ENCODED_WORD)) {
    const [whole, label = "", encoding = "", data = ""] = word;
    const charset = label.toLowerCase().split("*")[0] ?? "";
    const between = text.slice(end, word.index);
    const adjacent = run.length > 0 && between.trim() === "";
    // Each ISO-2022 word ends with an escape, and two escapes in a row are an error.
    if (!adjacent || charset !== runCharset || charset.startsWith("iso-2022")) endRun();
    if (!adjacent) decoded += between;
    run.push(
      encoding.toLowerCase() === "b" ? Buffer.from(data, "base64") : decodeQuotedPrintable(data.replaceAll("_", " ")),
    );
    runCharset = charset;
    end = word.index + whole.length;
  }
  endRun();
  return decoded + text.slice(end);
}
