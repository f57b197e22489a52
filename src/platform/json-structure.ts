const QUOTE = 0x22;
const BACKSLASH = 0x5c;

/** Whether more than `most` of its bytes lie outside strings. That, and not its size, is what parsing it costs. */
export function hasTooMuchStructure(json: Buffer, most: number): boolean {
  if (json.length <= most) return false;
  let outside = 0;
  for (let at = 0; at < json.length; at++) {
    if (json[at] === QUOTE) at = endOfString(json, at);
    if (++outside > most) return true;
  }
  return false;
}

function endOfString(json: Buffer, start: number): number {
  for (let at = json.indexOf(QUOTE, start + 1); at !== -1; at = json.indexOf(QUOTE, at + 1)) {
    let backslashes = 0;
    while (json[at - 1 - backslashes] === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return json.length;
}
