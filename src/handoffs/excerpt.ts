const CHARACTERS_BEFORE = 60;
const CHARACTERS = 200;

/** The part of `body` around the first word of `query` that it holds, on one line. Case and accents do not count. */
export function excerptOf(body: string, query: string): string {
  const text = body.normalize("NFD").replace(/\s+/g, " ").trim();
  const start = Math.max(0, placeOfHit(text, query) - CHARACTERS_BEFORE);
  const part = text.slice(start, start + CHARACTERS).toWellFormed();
  return `${start > 0 ? "…" : ""}${part.normalize("NFC")}${start + CHARACTERS < text.length ? "…" : ""}`;
}

function placeOfHit(text: string, query: string): number {
  const words = query
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .match(/[\p{L}\p{N}]+/gu);
  if (!words) return text.indexOf(query);
  const anyWord = words.map((word) => [...word].map((letter) => `${letter}\\p{M}*`).join("")).join("|");
  const whole = text.search(new RegExp(`(?<![\\p{L}\\p{N}])(?:${anyWord})(?![\\p{L}\\p{N}])`, "iu"));
  // Some scripts put no spaces between words.
  return whole >= 0 ? whole : text.search(new RegExp(anyWord, "iu"));
}
