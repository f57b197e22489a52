import { type Appearance, appearanceOf, PAGE, showsText } from "./appearance.js";
import { type StyleAllowance, StyleSheet, TooMuchStyle } from "./css.js";
import { type Element, names, parseHtml } from "./html-tree.js";
import { LIMITS } from "./limits.js";
import type { Link } from "./parsed-mail.js";
import { visible } from "./visible.js";

export interface RenderedHtml {
  text: string;
  anchors: Link[];
  hidesText: boolean;
  truncated: boolean;
}

const PARAGRAPHS = names("p h1 h2 h3 h4 h5 h6 blockquote pre hr");
const BLOCKS = names(
  "address article aside caption center dd details div dl dt fieldset figcaption figure footer form header li main nav ol option section summary table tr ul",
);
/** Nearly all HTML has text in these, so it says nothing about the plain part. */
const NOT_CONTENT = names("style title xml");
const DEEPEST_QUOTE = 8;

/** Collapses white space as a browser does, and marks quotations with `>` as plain mail does. */
class TextWriter {
  text = "";
  quoteDepth = 0;
  #breaks = 0;
  #gap = "";
  #bullet = "";

  endLine(breaks: number): void {
    this.#breaks = Math.max(this.#breaks, breaks);
  }

  lineBreak(): void {
    this.#breaks = Math.min(this.#breaks + 1, 2);
  }

  space(): void {
    this.#gap = " ";
  }

  bullet(mark: string): void {
    this.#bullet = mark;
  }

  write(text: string, keepsSpaces: boolean): void {
    if (keepsSpaces) {
      for (const [index, line] of text.split("\n").entries()) {
        if (index > 0) this.lineBreak();
        if (line) this.#put(line);
      }
      return;
    }
    const words = text.replace(/\s+/g, " ");
    if (words.startsWith(" ")) this.space();
    if (words.trim()) this.#put(words.trim());
    if (words.endsWith(" ")) this.space();
  }

  #put(words: string): void {
    const first = this.text === "";
    if (first || this.#breaks > 0) {
      this.text += "\n".repeat(first ? 0 : this.#breaks) + "> ".repeat(Math.min(this.quoteDepth, DEEPEST_QUOTE));
    } else this.text += this.#gap;
    this.text += this.#bullet + words;
    this.#breaks = 0;
    this.#gap = this.#bullet = "";
  }
}

interface Frame {
  element: Element;
  look: Appearance;
  /** The link that this element is in. */
  anchor: Anchor | null;
  next: number;
  items: number;
}

interface Anchor extends Link {
  /** What stands in for its text if it shows only an image. */
  alt: string | null;
}

/** The text and links that a person sees in an HTML part. */
export function renderHtml(html: string, allowance: StyleAllowance): RenderedHtml {
  const tree = parseHtml(html);
  const styles = new StyleSheet(tree.styleSheets, allowance);
  const writer = new TextWriter();
  const anchors: Anchor[] = [];
  // A stack of our own, since a sender can nest deeper than the call stack goes.
  const stack: Frame[] = [];
  let hidesText = tree.hasComments;

  function separate({ element: { name }, look }: Frame, quoting: 1 | -1): void {
    if (look.gone) return;
    if (PARAGRAPHS.has(name)) writer.endLine(2);
    else if (BLOCKS.has(name)) writer.endLine(1);
    else if (name === "td" || name === "th") writer.space();
    if (name === "blockquote") writer.quoteDepth += quoting;
    if (name === "li") writer.bullet("");
  }

  function enter(element: Element, parent?: Frame): void {
    const look = parent?.look.gone
      ? parent.look
      : appearanceOf(element, styles.declarationsFor(element), parent?.look ?? PAGE);
    const frame: Frame = { element, look, anchor: parent?.anchor ?? null, next: 0, items: 0 };
    stack.push(frame);
    separate(frame, 1);
    if (look.gone) return;
    const { name, attributes } = element;
    if (name === "br") writer.lineBreak();
    else if (name === "li") writer.bullet(parent?.element.name === "ol" ? `${++parent.items}. ` : "- ");
    else if (name === "a") {
      frame.anchor = { url: attributes.get("href") ?? "", text: "", alt: null };
      anchors.push(frame.anchor);
    } else if (name === "img" && frame.anchor && !look.invisible) {
      const speck = ["width", "height"].some((side) => Number.parseFloat(attributes.get(side) ?? "") <= 1);
      if (!speck) frame.anchor.alt ||= attributes.get("alt") ?? "";
    }
    if (frame.anchor?.text && (name === "br" || BLOCKS.has(name) || PARAGRAPHS.has(name))) frame.anchor.text += " ";
  }

  function addText(source: string, { element, look, anchor }: Frame): void {
    if (NOT_CONTENT.has(element.name)) return;
    const text = visible(source);
    if (showsText(look)) {
      writer.write(text, look.keepsSpaces);
      if (anchor) anchor.text += text;
    } else {
      hidesText ||= text.trim() !== "";
      if (!look.gone && /\s/.test(text)) writer.space();
    }
  }

  try {
    enter(tree.root);
    for (let frame = stack.at(-1); frame && writer.text.length <= 2 * LIMITS.text; frame = stack.at(-1)) {
      const child = frame.element.children[frame.next++];
      if (typeof child === "string") addText(child, frame);
      else if (child) enter(child, frame);
      else {
        separate(frame, -1);
        stack.pop();
      }
    }
  } catch (error) {
    // What we could not check may be hidden, so the text ends here.
    if (!(error instanceof TooMuchStyle)) throw error;
    return { ...result(), hidesText: true, truncated: true };
  }
  return result();

  function result(): RenderedHtml {
    const seen = anchors.filter(({ text, alt }) => text.trim() !== "" || alt !== null);
    return {
      text: writer.text,
      anchors: seen.map(({ text, alt, url }) => ({ text: text.trim() || (alt ?? ""), url })),
      hidesText,
      truncated: stack.length > 0,
    };
  }
}
