import { LARGEST_OUTPUT_BYTES } from "../contract/runs.js";

/** What the server has yet to get of a run's output. The server keeps only the end, so we need hold no more than that. */
export class UnsentOutput {
  #text = "";
  #printed = 0;

  get isEmpty(): boolean {
    return this.#text === "";
  }

  add(text: string): void {
    this.#printed += Buffer.byteLength(text);
    this.#text += text;
    if (this.#text.length > 2 * LARGEST_OUTPUT_BYTES) this.#text = this.#text.slice(-LARGEST_OUTPUT_BYTES);
  }

  /** One call at a time. If `send` fails, its text is still unsent. */
  async sendWith(send: (part: { offset: number; text: string }) => Promise<unknown>): Promise<void> {
    let bytes = Buffer.from(this.#text).subarray(-LARGEST_OUTPUT_BYTES);
    while (isInsideCharacter(bytes[0])) bytes = bytes.subarray(1);
    const text = bytes.toString();
    this.#text = "";
    try {
      await send({ offset: this.#printed - bytes.length, text });
    } catch (error) {
      this.#text = text + this.#text;
      throw error;
    }
  }
}

/** RFC 3629, section 3: every byte of a character but its first is 10xxxxxx. */
const isInsideCharacter = (byte = 0): boolean => byte >> 6 === 0b10;
