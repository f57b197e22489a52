import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { sha256Hex } from "./ids.js";
import { DAY } from "./time.js";

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const MOST_REMEMBERED = 10_000;

/** How long a replaced signing secret goes on signing beside the new one. */
export const ROTATION_OVERLAP = DAY;

/** A signing secret as it is stored: sealed, and with the one that it replaced. */
export interface RotatingSecret {
  secret: string | null;
  old_secret: string | null;
  old_secret_until: number | null;
}

/** Changes whenever the secret does. It is of the sealed form, whose random nonce keeps anyone from testing a guess against it. */
export function signingIdOf({ secret }: RotatingSecret): string | null {
  return secret && sha256Hex(secret).slice(0, 16);
}

/** Encrypts the secrets that we must be able to read back. The stored form is base64 of nonce, tag, text. */
export class Vault {
  readonly #masterKey: Buffer;
  /** Every call needs its signing secret. The master key is in this memory anyway. */
  readonly #opened = new Map<string, string>();

  constructor(masterKey: Buffer) {
    this.#masterKey = masterKey;
  }

  seal(secret: string): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#masterKey, nonce);
    const encrypted = Buffer.concat([cipher.update(secret, "utf8"), cipher.final()]);
    return Buffer.concat([nonce, cipher.getAuthTag(), encrypted]).toString("base64");
  }

  /** The secrets that sign at this time, the newest first. */
  openCurrent({ secret, old_secret, old_secret_until }: RotatingSecret, at: number): string[] {
    return [secret, at < (old_secret_until ?? 0) ? old_secret : null].flatMap((sealed) =>
      sealed ? [this.#openRemembering(sealed)] : [],
    );
  }

  #openRemembering(sealed: string): string {
    if (this.#opened.size >= MOST_REMEMBERED) this.#opened.clear();
    const secret = this.#opened.get(sealed) ?? this.open(sealed);
    this.#opened.set(sealed, secret);
    return secret;
  }

  /** Throws if `sealed` was made with another master key, or was altered. */
  open(sealed: string): string {
    const bytes = Buffer.from(sealed, "base64");
    const decipher = createDecipheriv(CIPHER, this.#masterKey, bytes.subarray(0, NONCE_BYTES));
    decipher.setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
  }
}
