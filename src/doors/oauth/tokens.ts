import type { AdapterPayload } from "oidc-provider";
import type { Caller } from "../../accounts/caller.js";
import { confirm, unauthorized } from "../../accounts/caller.js";
import { cutOffGrant } from "../../operations/grants.js";
import { publicUrl } from "../../platform/config/settings.js";
import { sha256Hex } from "../../platform/ids.js";
import type { Context, Services, WriteContext } from "../../platform/runtime/context.js";
import type { Sql } from "../../platform/store/sql.js";
import { sql } from "../../platform/store/sql.js";

/** What the rest of the server needs of OAuth. None of it loads the provider, which only a sign-up or a refresh needs. */

export const SCOPE = "mcp";

/** The one audience of our tokens. */
export function mcpUrl({ settings }: Services): string {
  return `${publicUrl(settings)}/mcp`;
}

export const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"];

/** The public URL, and if that is on loopback, the same under each other name that people type for this machine. */
export function ownUrls({ settings }: Services): string[] {
  const url = publicUrl(settings);
  const { hostname } = new URL(url);
  return LOOPBACK_NAMES.includes(hostname) ? LOOPBACK_NAMES.map((name) => url.replace(hostname, name)) : [url];
}

/** A client checks that the resource which we name is the one that it called (RFC 9728, 3.3). */
export function urlAsCalled(services: Services, host: string | undefined): string {
  return ownUrls(services).find((url) => new URL(url).host === host?.toLowerCase()) ?? publicUrl(services.settings);
}

export async function callerOfToken(context: Context, token: string): Promise<Caller> {
  const payload = await findRecord(context, recordNamed("AccessToken", token));
  if (!payload?.grantId) throw unauthorized("This token is unknown, expired or revoked. Refresh it, or connect again.");
  if (payload.aud !== mcpUrl(context.services) || !payload.scope?.split(" ").includes(SCOPE)) {
    throw unauthorized(`This token is not for ${mcpUrl(context.services)}. Connect again.`);
  }
  return confirm(context, { keyId: payload.grantId });
}

export function recordNamed(model: string, id: string): Sql {
  return sql`model = ${model} AND hash = ${sha256Hex(id)}`;
}

export async function findRecord({ db, now, services }: Context, which: Sql): Promise<AdapterPayload | undefined> {
  const record = await db.find<{ payload: string }>(
    sql`SELECT payload FROM oauth_records WHERE ${which} AND (expires_at IS NULL OR expires_at > ${now})`,
  );
  return record && JSON.parse(services.vault.open(record.payload));
}

/** Hosts keep their client id for good, also to connect again after a revocation. */
export async function keepClient({ db }: WriteContext, clientId: string): Promise<void> {
  await db.run(sql`UPDATE oauth_records SET expires_at = NULL WHERE ${recordNamed("Client", clientId)}`);
}

export async function forgetGrant({ db }: WriteContext, grantId: string): Promise<void> {
  await db.run(sql`DELETE FROM oauth_records WHERE grant_id = ${grantId}`);
}

/** Ends the grants whose app never came for a token, or has let its last one expire. Resolves to how many. */
export async function endAbandonedGrants(context: WriteContext, limit: number): Promise<number> {
  const abandoned = await context.db.all<{ id: string }>(sql`
    SELECT id FROM keys WHERE kind = 'grant' AND revoked_at IS NULL AND coalesce(expires_at, 0) <= ${context.now}
      AND NOT EXISTS (SELECT 1 FROM oauth_records WHERE grant_id = keys.id AND model <> 'Grant' AND expires_at > ${context.now})
    LIMIT ${limit}`);
  for (const { id } of abandoned) await cutOffGrant(context, id, "expired");
  return abandoned.length;
}
