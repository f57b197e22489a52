import { LIMITS } from "./limits.js";
import type { Link } from "./parsed-mail.js";
import { visible, visibleLine } from "./visible.js";

const BARE_URL = /\b(?:https?:\/\/|mailto:)[^\s<>"`“”«»、。，（）「」]+/gi;
const OPENERS: Record<string, string> = { ")": "(", "]": "[", "}": "{" };

/** Each URL once and as it was written, since a changed or shortened one may not work. Anchors come first. */
export function linksOf(anchors: Link[], text: string): { links: Link[]; truncated: boolean } {
  const links = new Map<string, Link>();
  let truncated = false;
  for (const { text: label, url } of candidates(anchors, text)) {
    const known = links.get(url);
    if (known) {
      known.text ||= visibleLine(label, LIMITS.linkText);
      continue;
    }
    if (!/^(?:https?:\/\/|mailto:)./i.test(url)) continue;
    if (url.length > LIMITS.url) truncated = true;
    else if (URL.canParse(url)) {
      if (links.size === LIMITS.links) return { links: [...links.values()], truncated: true };
      links.set(url, { text: visibleLine(label, LIMITS.linkText), url });
    }
  }
  return { links: [...links.values()], truncated };
}

function* candidates(anchors: Link[], text: string): Generator<Link> {
  for (const anchor of anchors) {
    yield {
      text: anchor.text,
      url: visible(anchor.url)
        .replace(/[\t\n]/g, "")
        .trim()
        .replaceAll(" ", "%20"),
    };
  }
  for (const [found] of text.matchAll(BARE_URL)) {
    // In Markdown's `[https://a](https://b)`, two URLs touch.
    for (const piece of found.split("](")) {
      const url = withoutPunctuation(piece);
      yield { text: url, url };
    }
  }
}

/** Drops the sentence's punctuation and closing brackets. `-`, `_` and `=` stay, because tokens end in them. */
function withoutPunctuation(url: string): string {
  const unopened = new Map<string, number>();
  let end = url.length;
  for (; end > 0; end--) {
    const last = url.charAt(end - 1);
    const opener = OPENERS[last];
    if (opener) {
      const surplus = unopened.get(last) ?? url.split(last).length - url.split(opener).length;
      if (surplus <= 0) break;
      unopened.set(last, surplus - 1);
    } else if (!".,;:!?'’*…".includes(last)) break;
  }
  return url.slice(0, end);
}
