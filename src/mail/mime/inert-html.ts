import { unescape as unescapeUrl } from "node:querystring";
import { type Part, shownLeavesOf } from "./parts.js";

/** In characters, over all uses: a small mail could otherwise name one image a million times. */
const MOST_EMBEDDED = 25 * 2 ** 20;

/** A mail's HTML for a sandboxed frame, whose content security policy does the rest. */
export function inertHtml(html: string, root: Part): string {
  const inert = html
    // The policy does not stop these from opening a connection ahead of time.
    .replace(/<(link|iframe|meta)\b/gi, "<x-$1")
    // A link would load in the frame, which the policy turns into an error page. The sandbox opens no new window, and
    // of two attributes with one name the first counts (HTML, 13.2.5.33).
    .replace(/<(a|area)(?=[\s/])/gi, "<$1 target=_blank ");
  return withEmbeddedImages(inert, root);
}

/** RFC 2392, 2: a `cid:` URL is a part's Content-ID, percent-encoded and without its angle brackets. */
function withEmbeddedImages(html: string, root: Part): string {
  const parts = new Map(
    shownLeavesOf(root).map((part) => [part.headers.get("content-id").replace(/[<>\s]/g, ""), part]),
  );
  let room = MOST_EMBEDDED;
  return html.replace(/([=(]\s{0,9}["']?)cid:([^\s"'<>)]+)/gi, (whole, lead: string, id: string) => {
    const part = parts.get(id) ?? parts.get(unescapeUrl(id));
    if (!part) return whole;
    const start = `${lead}data:${part.type};base64,`;
    const length = start.length + Math.ceil(part.content.length / 3) * 4;
    if (length > room) return whole;
    room -= length;
    return start + part.content.toString("base64");
  });
}
