import { Refusal } from "../platform/errors.js";
import { sha256Hex } from "../platform/ids.js";
import type { Context, Services, WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { type Sql, sql } from "../platform/store/sql.js";
import type { Flag } from "../platform/store/store.js";

/** The lane that is the person's inbox. Its keys are the owner keys. */
export const OWNER_LANE = "owner";

/** Whoever makes a request, whichever door they came through. */
export interface Caller {
  keyId: string;
  account: { id: number; slug: string; plan: string };
  lane: LaneRef;
  isOwner: boolean;
  /** It came with an OAuth token, and reaches only the addresses that it was granted. */
  isGrant: boolean;
  /** When a sign-in ends by itself. */
  expiresAt: number | null;
}

export type KeyKind = "key" | "sign_in" | "grant";

interface Validity {
  paused: Flag;
  revoked_at: number | null;
  expires_at: number | null;
}

interface KeyHolder extends Validity {
  key_id: string;
  kind: KeyKind;
  account_id: number;
  slug: string;
  plan: string;
  lane_id: number;
  lane: string;
}

export function unauthorized(message: string): Refusal {
  return new Refusal(401, "unauthorized", message);
}

export function requireOwner({ isOwner, lane }: Caller): void {
  if (!isOwner)
    throw new Refusal(
      403,
      "owner_only",
      `Only the owner may do this, and this key is for the lane "${lane.name}". Use an owner key.`,
    );
}

/** As against an OAuth token. */
export function isKey(secret: string): boolean {
  return /^wl[ko]_[0-9a-f]*$/.test(secret);
}

/** Keys are long and random, so a plain hash protects them, and looking it up leaks nothing by its timing. */
export function authenticate(
  context: Context,
  secret: string,
  kind: Exclude<KeyKind, "grant"> = "key",
): Promise<Caller> {
  // A literal: SQLite prepares a statement anew for each value of a parameter that a partial index depends on.
  return callerWhere(
    context,
    sql`keys.hash = ${sha256Hex(secret)} AND keys.kind = ${kind === "key" ? sql`'key'` : sql`'sign_in'`}`,
  );
}

/** For work that has waited since its caller was authenticated. */
export function confirm(context: Context, { keyId }: { keyId: string }): Promise<Caller> {
  return callerWhere(context, sql`keys.id = ${keyId}`);
}

/**
 * The services as one request uses them. A request can be slow to arrive and slow to serve, so every transaction that is
 * begun through these confirms the caller again, whichever code begins it.
 */
export function onBehalfOf(services: Services, caller: Caller): Services {
  async function authorize(context: WriteContext): Promise<void> {
    // A revocation waits for this, so nothing commits behind its back.
    await context.db.lockShared("callers", caller.lane.id);
    requireValid(
      context,
      await context.db.find<Validity>(sql`SELECT paused, revoked_at, expires_at FROM keys WHERE id = ${caller.keyId}`),
    );
  }
  return { ...services, authorize };
}

/** An expression: the id of the caller's key, or of the key that it was signed in with. Null for a sign-in that took no key. */
export function keyBehind({ keyId }: Caller): Sql {
  return sql`(SELECT CASE kind WHEN 'key' THEN id ELSE parent_id END FROM keys WHERE id = ${keyId})`;
}

function requireValid({ services }: Context, key: Validity | undefined): asserts key {
  if (!key) throw unauthorized("This key is not known here. Check that it was copied whole, and is for this server.");
  if (key.revoked_at !== null) throw unauthorized("This key was revoked. Ask the owner for a new one.");
  // By the clock, since the context of a stream is as old as the stream.
  if (key.expires_at !== null && key.expires_at <= services.clock.now())
    throw unauthorized("This sign-in has ended. Sign in again.");
  if (key.paused) throw new Refusal(403, "key_paused", "This key is paused. The owner can resume it.");
}

async function callerWhere(context: Context, condition: Sql): Promise<Caller> {
  const holder = await context.db.lookUp<KeyHolder>(sql`
    SELECT keys.id AS key_id, keys.kind, keys.paused, keys.revoked_at, keys.expires_at, keys.account_id, accounts.slug, accounts.plan,
           keys.lane_id, lanes.name AS lane
    FROM keys JOIN accounts ON accounts.id = keys.account_id JOIN lanes ON lanes.id = keys.lane_id
    WHERE ${condition}`);
  requireValid(context, holder);
  return {
    keyId: holder.key_id,
    account: { id: holder.account_id, slug: holder.slug, plan: holder.plan },
    lane: { id: holder.lane_id, account_id: holder.account_id, name: holder.lane },
    isOwner: holder.lane === OWNER_LANE,
    isGrant: holder.kind === "grant",
    expiresAt: holder.expires_at,
  };
}

/** A condition: a grant was given this address, or there is none. Other callers are bounded by their lane alone. */
export function isGranted({ isGrant, keyId }: Caller, addressId: Sql): Sql {
  if (!isGrant) return sql`1 = 1`;
  return sql`(${addressId} IS NULL OR ${addressId} IN (SELECT address_id FROM key_addresses WHERE key_id = ${keyId}))`;
}
