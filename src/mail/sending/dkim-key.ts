import { createPublicKey, generateKeyPair } from "node:crypto";
import { promisify } from "node:util";
import { type Context, transact } from "../../core/context.js";
import { row, sql } from "../../store/sql.js";

export const DKIM_SELECTOR = "wakelane";
const NAME = "dkim_private_key";

/** One key for all of the server's domains, made when first needed and kept under the master key. */
export async function dkimPrivateKey(context: Context): Promise<string> {
  const { db, services } = context;
  const stored = await db.find<{ value: string }>(sql`SELECT value FROM server_values WHERE name = ${NAME}`);
  if (stored) return services.vault.open(stored.value);
  const { privateKey } = await promisify(generateKeyPair)("rsa", { modulusLength: 2048 });
  const value = services.vault.seal(privateKey.export({ type: "pkcs8", format: "pem" }).toString());
  // If another request was quicker, its key is the one.
  await transact(services, (writing) =>
    writing.db.run(sql`INSERT INTO server_values ${row({ name: NAME, value })} ON CONFLICT DO NOTHING`),
  );
  return dkimPrivateKey(context);
}

export async function dkimPublicKey(context: Context): Promise<string> {
  return createPublicKey(await dkimPrivateKey(context))
    .export({ type: "spki", format: "der" })
    .toString("base64");
}
