import { LARGEST_MAIL_BYTES } from "../contract/mail-fields.js";
import type { Alert } from "../inbox/alerts.js";
import { review } from "../inbox/alerts.js";
import type { Context, WriteContext } from "../platform/runtime/context.js";
import { among, sql } from "../platform/store/sql.js";
import { type AddressRow, ROLE_NAMES } from "./addresses/address-rows.js";
import { usageByPool } from "./charges.js";

/**
 * An account has two quotas, and each is divided into pools. Mail goes in the common part while that has room.
 * After that, proven mail goes in its address's reserve. Sends have a pool of their own. So a flood can use up
 * the common part and its own address's reserve, and nobody else's.
 */

export type Quota = "held" | "kept";

/** How far an address trusts a mail's sender. `proven` is a stranger, as anyone can buy a domain and prove it. */
export type Standing = "unproven" | "proven" | "known";

/** The common part of the kept quota is two pools, so that strangers at `anyone` addresses can have a limit in it. */
export const KEPT_POOL = "kept";
const STRANGERS_POOL = "kept:strangers";
const HELD_POOL = "held";
export const SENDS_POOL = "kept:sends";

/** Parts of a quota. The common part and the reserves add up to the whole. */
const COMMON_PART = 0.8;
const STRANGERS_PART = 0.5;
/** Sends may always come to this much. They count against the common part too, once they pass their reserve. */
const SENDS_PART = 0.5;
const SENDS_RESERVED_PART = 0.05;
const RESERVED_PART = { "held:proven": 0.2, "kept:proven": 0.05, "kept:known": 0.1 };
/** This much of a reserve is promised to the addresses in equal shares, whatever the others have taken. */
const PROMISED_PART = 0.25;

const HOW_TO_MAKE_ROOM: Record<Quota, { advice: string; link: string; commands: string[] }> = {
  held: {
    advice: "Rejected mail counts until it is deleted. Release the held mail that you want, and delete the rest.",
    link: "/mail?status=held",
    commands: ["mail delete --status rejected", "mail delete --status held"],
  },
  kept: {
    advice: "Delete old mail, or after a flood, that of one address.",
    link: "/mail",
    commands: [
      "mail delete --status delivered --before DATE",
      "mail delete --status sent --before DATE",
      "mail delete --status delivered --before DATE --address NAME",
    ],
  },
};

type Usage = Map<string, number>;

interface Need {
  quota: Quota;
  standing: Standing;
  /** What the mail would add to a pool. */
  bytesIn(pool: string): number;
}

/** The pool that has room for a mail to this address, if any has. The owner is told once the common part has none. */
export async function findRoom(context: WriteContext, address: AddressRow, claim: Need): Promise<string | undefined> {
  const usage = await usageByPool(context, address.account_id);
  const common = commonPool(claim.quota, claim.standing);
  if (claim.bytesIn(common) <= roomInCommon(context, usage, common)) return common;
  review(context, mailQuotaIsFull, address.account_id, claim.quota);
  return roomInReserve(context, usage, address, claim);
}

/** Sends have a part of their own, which no mail that arrives can use up. Past that, they need room in the common part. */
export async function hasRoomToSend(context: Context, accountId: number, bytes: number): Promise<boolean> {
  const usage = await usageByPool(context, accountId);
  const ownPart = context.services.settings.mailQuotas.kept * SENDS_PART;
  return usedIn(usage, SENDS_POOL) + bytes <= ownPart || bytes <= roomInCommon(context, usage, KEPT_POOL);
}

function commonPool(quota: Quota, standing: Standing): string {
  if (quota === "held") return HELD_POOL;
  return standing === "known" ? KEPT_POOL : STRANGERS_POOL;
}

function roomInCommon({ services }: Context, usage: Usage, pool: string): number {
  const { held, kept } = services.settings.mailQuotas;
  if (pool === HELD_POOL) return held * COMMON_PART - usedIn(usage, HELD_POOL);
  const sends = Math.max(0, usedIn(usage, SENDS_POOL) - kept * SENDS_RESERVED_PART);
  const room = kept * COMMON_PART - usedIn(usage, KEPT_POOL) - usedIn(usage, STRANGERS_POOL) - sends;
  return pool === KEPT_POOL ? room : Math.min(room, kept * STRANGERS_PART - usedIn(usage, STRANGERS_POOL));
}

/** An address may take as much of a reserve as it leaves free, and its promised share in any case. */
async function roomInReserve(
  context: Context,
  usage: Usage,
  address: AddressRow,
  { quota, standing, bytesIn }: Need,
): Promise<string | undefined> {
  if (standing === "unproven") return undefined;
  const reserve = quota === "held" ? "held:proven" : (`kept:${standing}` as const);
  const size = context.services.settings.mailQuotas[quota] * RESERVED_PART[reserve];
  // Strangers can bring the role addresses into being, so those count as one.
  const pool = `${reserve}:${ROLE_NAMES.has(address.local) ? "roles" : address.id}`;
  const own = usedIn(usage, pool) + bytesIn(pool);
  const taken = [...usage].reduce((sum, [name, bytes]) => sum + (name.startsWith(reserve) ? bytes : 0), bytesIn(pool));
  if (own <= size - taken) return pool;

  const claimed = await context.db.count(
    sql`FROM addresses WHERE account_id = ${address.account_id} AND NOT (local ${among([...ROLE_NAMES])})`,
  );
  return own <= (size * PROMISED_PART) / (claimed + 1) ? pool : undefined;
}

function usedIn(usage: Usage, pool: string): number {
  return usage.get(pool) ?? 0;
}

/** A large mail would not fit in the common part of the quota that is the subject. */
export const mailQuotaIsFull: Alert = {
  name: "mail-quota",
  async check(context, accountId, subject) {
    const quota = subject === "held" ? "held" : "kept";
    // A mail takes more than its raw size. A quota that is too small for any such mail is judged by a quarter of itself.
    const largeMail = Math.min(2 * LARGEST_MAIL_BYTES, context.services.settings.mailQuotas[quota] / 4);
    if (roomInCommon(context, await usageByPool(context, accountId), commonPool(quota, "unproven")) > largeMail)
      return undefined;
    const { advice, ...ways } = HOW_TO_MAKE_ROOM[quota];
    return {
      ...ways,
      summary: `${quota === "held" ? "Held and rejected mail" : "Mail"} is filling its quota, and some is being turned away`,
      body:
        "Proven mail still arrives while its address has room in reserve. Other senders are told to try again later, " +
        `which their servers do for a few days. ${advice}`,
    };
  },
};
