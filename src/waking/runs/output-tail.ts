import { LARGEST_OUTPUT_BYTES } from "../../contract/runs.js";

/** The end of a run's output: the last bytes of the `printed` that there have been. It starts at a whole character. */
export interface Tail {
  printed: number;
  output: Buffer | null;
}

const NOTHING = Buffer.alloc(0);

/** Undefined if the tail has all of it already. A tail has no holes, so what came before a gap is dropped. */
export function extended(tail: Tail, offset: number, text: string): { printed: number; output: Buffer } | undefined {
  const bytes = Buffer.from(text);
  const printed = offset + bytes.length;
  if (printed <= tail.printed || bytes.length === 0) return undefined;
  const joined =
    offset > tail.printed ? bytes : Buffer.concat([tail.output ?? NOTHING, bytes.subarray(tail.printed - offset)]);
  return { printed, output: lastBytes(withoutSecrets(joined), LARGEST_OUTPUT_BYTES) };
}

export function readAfter(
  { printed, output }: Tail,
  after: number,
): { output: string; printed: number; omitted: number } {
  const wanted = Math.max(0, printed - after);
  const bytes = lastBytes(output ?? NOTHING, wanted);
  return { output: bytes.toString(), printed, omitted: wanted - bytes.length };
}

function lastBytes(bytes: Buffer, most: number): Buffer {
  let start = Math.max(0, bytes.length - most);
  // Bytes of the form 10xxxxxx continue a character (RFC 3629, 3).
  while (((bytes[start] ?? 0) & 0xc0) === 0x80) start++;
  return bytes.subarray(start);
}

/** Our keys, sign-ins and signing secrets. One at the very end may go on in the next piece, so it is hidden however short. */
const SECRETS = [
  /(?<=(?:wl[kolsh]|wksec)_)(?:[0-9a-f*]{16,}|[0-9a-f*]+$)/g,
  /(?<=whsec_)(?:[A-Za-z0-9+/*]{16,}|[A-Za-z0-9+/*]+$)/g,
];

/** A star for each byte, so that offsets still hold. */
function withoutSecrets(bytes: Buffer): Buffer {
  const hide = (text: string, secret: RegExp): string => text.replace(secret, ({ length }) => "*".repeat(length));
  return Buffer.from(SECRETS.reduce(hide, bytes.toString("latin1")), "latin1");
}
