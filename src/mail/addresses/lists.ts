import { getDomain } from "tldts";
import { LONGEST_LIST } from "../../contract/addresses.js";
import { domainAndAbove, domainOf, localPartOf, normalAddress, normalDomain } from "../../platform/email.js";
import { conflict, invalid } from "../../platform/errors.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { among, row, sql } from "../../platform/store/sql.js";

export const OWNERS_LISTS = ["allow", "block", "approved"] as const;
type OwnersList = (typeof OWNERS_LISTS)[number];

/** The server adds to `written_to` as the address sends mail. */
export type ListName = OwnersList | "written_to";

/** Which of an address's lists cover someone, by their address, their exact domain or one above it. */
export async function listsCovering(context: Context, addressId: string, email: string): Promise<Set<ListName>> {
  return new Set((await entriesCovering(context, addressId, email)).map(({ list }) => list));
}

async function entriesCovering(
  { db }: Context,
  addressId: string,
  email: string,
): Promise<{ list: ListName; entry: string }[]> {
  const untagged = withoutTag(email);
  const entries = await db.all<{ list: ListName; entry: string }>(
    sql`SELECT list, entry FROM address_lists WHERE address_id = ${addressId} AND entry ${among(entriesFor(email))}`,
  );
  // A tag is no way round a block. Nor does it earn trust: not every domain gives `a+b` to the owner of `a`.
  return entries.filter(({ list, entry }) => entry !== untagged || untagged === email || list === "block");
}

function withoutTag(email: string): string {
  return `${localPartOf(email).split("+")[0]}@${domainOf(email)}`;
}

/** Every entry that would block someone. */
function entriesFor(email: string): string[] {
  const domain = domainOf(email);
  return [email, withoutTag(email), `@${domain}`, ...domainAndAbove(domain).map((above) => `@*.${above}`)];
}

/** Those of the entries that a block list wins over. */
export function blockedAmong(entries: string[], block: string[]): string[] {
  const blocks = new Set(block);
  return [...new Set(entries)].filter((entry) => entriesFor(entry).some((covering) => blocks.has(covering)));
}

/** It grows with every send, so it is the one list that can be longer than is shown. */
export async function latestWrittenTo({ db }: Context, addressId: string): Promise<string[]> {
  const entries = await db.all<{ entry: string }>(sql`
    SELECT entry FROM address_lists WHERE address_id = ${addressId} AND list = 'written_to'
    ORDER BY position DESC, entry LIMIT ${LONGEST_LIST}`);
  return entries.map(({ entry }) => entry);
}

export async function entriesOf({ db }: Context, addressId: string, list: ListName): Promise<string[]> {
  const entries = await db.all<{ entry: string }>(
    sql`SELECT entry FROM address_lists WHERE address_id = ${addressId} AND list = ${list} ORDER BY position, entry`,
  );
  return entries.map(({ entry }) => entry);
}

export async function addEntry(
  { db, now }: WriteContext,
  addressId: string,
  list: ListName,
  entry: string,
  position = now,
): Promise<void> {
  await db.run(
    sql`INSERT INTO address_lists ${row({ address_id: addressId, entry, list, position })} ON CONFLICT DO NOTHING`,
  );
}

export async function removeEntries(
  { db }: WriteContext,
  addressId: string,
  list: ListName,
  given: string[],
): Promise<void> {
  const entries = given.map((text) => normalEntry(text) ?? text);
  await db.run(
    sql`DELETE FROM address_lists WHERE address_id = ${addressId} AND list = ${list} AND entry ${among(entries)}`,
  );
}

/** Puts entries at the end of one of the owner's lists. Whoever is allowed is no longer blocked, and the reverse. */
export async function addEntries(
  context: WriteContext,
  addressId: string,
  list: OwnersList,
  given: string[],
): Promise<void> {
  const entries = given.map((text) => checkedEntry(text, list, `"${text}" cannot go on the ${list} list: it`));
  if (new Set([...(await entriesOf(context, addressId, list)), ...entries]).size > LONGEST_LIST)
    throw conflict("limit_reached", `The ${list} list is at its limit of ${LONGEST_LIST} entries. Shorten it first.`);
  if (list !== "approved") await removeEntries(context, addressId, list === "allow" ? "block" : "allow", entries);
  for (const [index, entry] of entries.entries()) {
    if (list !== "block") await requireUnblocked(context, addressId, entry);
    await addEntry(context, addressId, list, entry, context.now + index);
  }
}

/** A block wins, so such an entry would only seem to help. */
async function requireUnblocked(context: Context, addressId: string, entry: string): Promise<void> {
  const block = (await entriesCovering(context, addressId, entry)).find(({ list }) => list === "block");
  if (block)
    throw conflict(
      "still_blocked",
      `Nothing was changed: ${block.entry} is on the block list, so ${entry} would stay blocked. Take it off that list first.`,
    );
}

export async function replaceList(
  context: WriteContext,
  addressId: string,
  list: OwnersList,
  given: string[],
): Promise<void> {
  await context.db.run(sql`DELETE FROM address_lists WHERE address_id = ${addressId} AND list = ${list}`);
  for (const [position, text] of given.entries())
    await addEntry(context, addressId, list, checkedEntry(text, list, `${list}.${position}`), position);
}

function normalEntry(text: string): string | undefined {
  const [, start = "", rest] = /^(@(?:\*\.)?)(.*)/.exec(text) ?? [];
  const domain = rest && normalDomain(rest);
  if (domain) return start + domain;
  return text.startsWith("*@") ? undefined : normalAddress(text);
}

/** `name` is what a refusal calls it. */
function checkedEntry(text: string, list: OwnersList, name: string): string {
  const entry = normalEntry(text);
  if (!entry)
    throw invalid(
      `${name} must be a bare address such as ann@example.com, a domain such as @example.com, or @*.example.com.`,
    );
  if (entry.startsWith("@*.") && list !== "block" && isPublicSuffix(entry.slice(3)))
    throw invalid(`${name} must belong to one sender, and anyone can have a name below ${entry.slice(3)}.`);
  return entry;
}

/** Such as `com`, `co.uk` or `github.io`. */
export function isPublicSuffix(domain: string): boolean {
  return getDomain(domain, { allowPrivateDomains: true }) === null;
}
