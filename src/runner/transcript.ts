import type { Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import type { EventReader } from "./agents/agent.js";
import { JsonLines } from "./agents/json-lines.js";
import { KeyFilter } from "./key-filter.js";

/** A model writes much of what a host prints. Its control characters must not drive the terminal. */
const TERMINAL_CONTROLS = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Makes text of one of a command's two streams. */
export interface Transcript {
  /** Resolves when the terminal has taken the chunk, or has turned out to be closed. */
  add(chunk: Buffer): Promise<void>;
  end(): void;
}

export interface Destination {
  terminal: Writable;
  key: string;
  /** Gets the text without the key. It is also called for an event that has no text, and may have changed the cost. */
  keep(text: string): void;
}

/** The terminal gets the very bytes. */
export function plainTranscript({ terminal, key, keep }: Destination): Transcript {
  const decoder = new StringDecoder();
  const filter = new KeyFilter(key);
  return {
    add(chunk) {
      keep(filter.pass(decoder.write(chunk)));
      return show(terminal, chunk);
    },
    end: () => keep(filter.pass(decoder.end()) + filter.end()),
  };
}

/** For a host that prints an event on each line. People get what the events mean, and any other line as it is. */
export function eventTranscript({ terminal, key, keep }: Destination, reader: EventReader): Transcript {
  const decoder = new StringDecoder();
  const filter = new KeyFilter(key);
  let shown = Promise.resolve();
  let lastText = "\n";
  const put = (text: string): void => {
    keep(text);
    if (!text) return;
    lastText = text;
    shown = show(terminal, text);
  };
  const lines = new JsonLines((event, line) => {
    const text = event ? reader.read(event) : `${line}\n`;
    put(filter.pass(text.replaceAll("\r\n", "\n").replace(TERMINAL_CONTROLS, "\uFFFD")));
  });
  return {
    add(chunk) {
      lines.add(decoder.write(chunk));
      return shown;
    },
    end() {
      lines.endLine();
      put(filter.end());
      if (!lastText.endsWith("\n")) put("\n");
    },
  };
}

function show(terminal: Writable, chunk: Buffer | string): Promise<void> {
  return new Promise((resolve) => terminal.write(chunk, () => resolve()));
}
