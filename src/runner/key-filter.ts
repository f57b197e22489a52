const IN_PLACE_OF_KEY = "[key removed]";

/** A key's start that is no longer than this, such as `wlk_`, gives nothing away. */
const HARMLESS_START = 8;

/** Takes a key out of a text that comes in pieces. It holds back only an ending that could be the key's start. */
export class KeyFilter {
  #held = "";

  constructor(private readonly key: string) {}

  pass(piece: string): string {
    const text = (this.#held + piece).replaceAll(this.key, IN_PLACE_OF_KEY);
    let cut = Math.max(text.length - this.key.length, 0);
    while (!this.key.startsWith(text.slice(cut))) cut++;
    this.#held = text.slice(cut);
    return text.slice(0, cut);
  }

  /** The command may have been killed in the middle of the key. */
  end(): string {
    return this.#held.length > HARMLESS_START ? IN_PLACE_OF_KEY : this.#held;
  }
}
