import type { z } from "zod";
import type { Input, Output } from "../contract/operations.js";
import type { signInOperations } from "../contract/sign-in.js";
import { publicUrl } from "../platform/config/settings.js";
import { invalid, Refusal } from "../platform/errors.js";
import { newId, newSecret, sha256Hex } from "../platform/ids.js";
import {
  announce,
  type Context,
  readContext,
  type Services,
  transact,
  type WriteContext,
} from "../platform/runtime/context.js";
import type { Rate } from "../platform/runtime/rate-limiter.js";
import { row, sql } from "../platform/store/sql.js";
import { DAY, isoTime, MINUTE } from "../platform/time.js";
import { accountById, accountNamed } from "./accounts.js";
import { authenticate, type Caller, confirm, keyBehind, unauthorized } from "./caller.js";
import { endSignIns } from "./keys.js";
import { ownerLane } from "./lanes.js";
import { hashPassword, isPassword } from "./passwords.js";

export const LINK_LASTS = 30 * MINUTE;
export const SIGN_IN_LASTS = 30 * DAY;

const FAILURES: Rate = { what: "wrong passwords from one address", count: 20, perMs: MINUTE };
const GUESSES: Rate = {
  what: "wrong passwords for one account (a link or an owner key still works)",
  count: 10,
  perMs: 15 * MINUTE,
};

type Credentials = z.output<typeof signInOperations.signIn.input>;

interface SignedIn {
  account: string;
  /** For the cookie. */
  secret: string;
}

/** The token travels in the fragment, which reaches no server's log and is not spent by a link preview. */
export async function makeSignInLink(
  context: WriteContext,
  slug: string,
): Promise<{ url: string; expires_at: string }> {
  const token = newSecret("wll");
  const { id } = await accountNamed(context, slug);
  await context.db.run(
    sql`INSERT INTO sign_in_links ${row({ hash: sha256Hex(token), account_id: id, at: context.now })}`,
  );
  return {
    url: `${publicUrl(context.services.settings)}/sign-in#${token}`,
    expires_at: isoTime(context.now + LINK_LASTS),
  };
}

/** Links and keys are too long to guess and have no limit, so guessing at the password cannot lock the owner out. */
export async function signIn(
  services: Services,
  { token, key, account, password }: Credentials,
  ip: string,
): Promise<SignedIn> {
  if (account !== undefined && password !== undefined) return withPassword(services, account, password, ip);
  if (token) return transact(services, (context) => withLink(context, token));
  if (key) return transact(services, (context) => withKey(context, key));
  throw invalid("token, key, or account and password are required.");
}

async function withLink(context: WriteContext, token: string): Promise<SignedIn> {
  const link = await context.db.find<{ account_id: number }>(
    sql`DELETE FROM sign_in_links WHERE hash = ${sha256Hex(token)} AND at > ${context.now - LINK_LASTS} RETURNING account_id`,
  );
  if (!link)
    throw unauthorized("This link has been used or has expired. `wakelane account sign-in SLUG` prints a new one.");
  return begin(context, link.account_id);
}

async function withKey(context: WriteContext, key: string): Promise<SignedIn> {
  const caller = await authenticate(context, key);
  if (!caller.isOwner)
    throw new Refusal(403, "owner_only", "That is a lane's key. Sign in with an owner key, which starts with wlo_.");
  // A revocation that is under way must either stop this sign-in, or find it.
  await context.db.lock("keys", caller.account.id);
  await confirm(context, caller);
  return begin(context, caller.account.id, caller.keyId);
}

async function withPassword(services: Services, slug: string, password: string, ip: string): Promise<SignedIn> {
  // Counted before the slow check and given back after it, so that guesses made at once count too.
  services.rates.spend(FAILURES, ip);
  services.rates.spend(GUESSES, slug);
  const account = await readContext(services).db.find<{
    id: number;
    password_hash: string | null;
    password_key_id: string | null;
  }>(sql`SELECT id, password_hash, password_key_id FROM accounts WHERE slug = ${slug}`);
  if (!(await isPassword(password, account?.password_hash)) || !account) throw wrongPassword();
  services.rates.count(FAILURES, ip, -1);
  services.rates.count(GUESSES, slug, -1);
  return transact(services, async (context) => {
    // The password may have been replaced while it was checked, or have ended with its key.
    await context.db.lock("keys", account.id);
    if ((await accountById(context, account.id)).password_hash !== account.password_hash) throw wrongPassword();
    return begin(context, account.id, account.password_key_id);
  });
}

function wrongPassword(): Refusal {
  return unauthorized("The account or the password is wrong, or no password is set.");
}

async function begin(context: WriteContext, accountId: number, parentKeyId: string | null = null): Promise<SignedIn> {
  const { db, now } = context;
  const secret = newSecret("wls");
  const lane = await ownerLane(context, accountId);
  await db.run(sql`
    INSERT INTO keys
    ${row({ id: newId("key"), kind: "sign_in", account_id: accountId, lane_id: lane.id, hash: sha256Hex(secret), parent_id: parentKeyId, created_at: now, expires_at: now + SIGN_IN_LASTS })}`);
  return { account: (await accountById(context, accountId)).slug, secret };
}

export function signOut(context: WriteContext, secret: string): Promise<void> {
  return endSignIns(context, sql`hash = ${sha256Hex(secret)}`);
}

/** Every other browser is signed out, in case the old password is why this one is set. */
export async function setPassword(
  context: Context,
  caller: Caller,
  { password }: Input<"setPassword">,
): Promise<Output<"setPassword">> {
  const hash = password === null ? null : await hashPassword(password);
  await transact(context.services, async (writing) => {
    const { db } = writing;
    await db.lock("keys", caller.account.id);
    const hadOne = await db.find(
      sql`SELECT 1 FROM accounts WHERE id = ${caller.account.id} AND password_hash IS NOT NULL`,
    );
    // A password is only as good as the key that set it, and ends with that key.
    const setBy = keyBehind(caller);
    await db.run(
      sql`UPDATE accounts SET password_hash = ${hash}, password_key_id = ${setBy} WHERE id = ${caller.account.id}`,
    );
    await endSignIns(writing, sql`lane_id = ${caller.lane.id} AND id <> ${caller.keyId}`);
    if (hadOne) await announce(writing, { type: "account.password_ended", lane: caller.lane, object_id: caller.keyId });
  });
  return { has_password: hash !== null };
}
