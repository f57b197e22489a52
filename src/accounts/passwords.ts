import { randomBytes, scrypt, timingSafeEqual } from "node:crypto";
import pLimit from "p-limit";

/** One of OWASP's settings for scrypt. A stored hash names its own, so these can be raised. */
const COST = { N: 2 ** 15, r: 8, p: 3 };

/** Hashing shares Node's few worker threads with DNS, and so with wakes. */
const oneAtATime = pLimit(1);

export async function hashPassword(password: string): Promise<string> {
  const salt = randomBytes(16).toString("base64");
  return ["scrypt", COST.N, COST.r, COST.p, salt, (await derive(password, salt, COST)).toString("base64")].join("$");
}

/** Takes as long without a stored hash as with one, so that it does not tell which accounts exist. */
export async function isPassword(password: string, stored: string | null | undefined): Promise<boolean> {
  const [, N = COST.N, r = COST.r, p = COST.p, salt = "", hash] = stored?.split("$") ?? [];
  const derived = await derive(password, salt, { N: Number(N), r: Number(r), p: Number(p) });
  return hash !== undefined && timingSafeEqual(derived, Buffer.from(hash, "base64"));
}

function derive(password: string, salt: string, cost: typeof COST): Promise<Buffer> {
  return oneAtATime(
    () =>
      new Promise<Buffer>((resolve, reject) =>
        scrypt(password, salt, 32, { ...cost, maxmem: 2 ** 28 }, (error, key) =>
          error ? reject(error) : resolve(key),
        ),
      ),
  );
}
