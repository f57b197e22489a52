/** An answer goes into a model's context, so long texts and lists are shown a part at a time. */

export interface Part {
  value: unknown;
  /** The fields that go on past this part. */
  unfinished: string[];
  /** How many parts there are. */
  count: number;
}

/** Each text or list of over `size` characters is replaced by its nth part, counted from 1. Short ones are in every part. */
export function partOf(whole: unknown, nth: number, size: number): Part {
  const unfinished = new Set<string>();
  let count = 1;

  function visit(value: unknown, name: string): unknown {
    if (typeof value !== "string" && !Array.isArray(value)) {
      if (typeof value !== "object" || value === null) return value;
      return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, visit(inner, key)]));
    }
    const starts = typeof value === "string" ? textStarts(value, size) : listStarts(value, size);
    if (starts.length === 1) return value;
    count = Math.max(count, starts.length);
    if (nth < starts.length) unfinished.add(name);
    return value.slice(starts[nth - 1] ?? value.length, starts[nth]);
  }

  return { value: visit(whole, ""), unfinished: [...unfinished], count };
}

function textStarts(text: string, size: number): number[] {
  const starts = [0];
  // Never between the two halves of a surrogate pair.
  for (let at = size; at < text.length; at += size) starts.push((text.codePointAt(at - 1) ?? 0) > 0xffff ? at - 1 : at);
  return starts;
}

function listStarts(list: unknown[], size: number): number[] {
  const starts = [0];
  let used = 0;
  for (const [index, entry] of list.entries()) {
    const length = JSON.stringify(entry).length;
    if (used > 0 && used + length > size) {
      starts.push(index);
      used = 0;
    }
    used += length;
  }
  return starts;
}
