import { spendRate } from "../../accounts/accounts.js";
import type { Caller } from "../../accounts/caller.js";
import { MAIL_EVENTS } from "../../contract/mail-fields.js";
import type { Input, Output } from "../../contract/operations.js";
import { type AddressRow, findAddress, laneOf } from "../../mail/addresses/address-rows.js";
import { conflict, Refusal } from "../../platform/errors.js";
import { newId } from "../../platform/ids.js";
import { type Context, transact, type WriteContext } from "../../platform/runtime/context.js";
import { row, sql } from "../../platform/store/sql.js";
import { welcomeSubscriber } from "../reconsider.js";
import { CHALLENGES, challenge, newStandardSecret } from "./calls.js";
import { resume } from "./pausing.js";
import { replaceSecret, type SubscriptionRow, subscriptionById, viewSubscription } from "./subscription-rows.js";

const MOST_PER_ADDRESS = 20;

interface Wanted {
  address: AddressRow;
  keyId: string;
  url: string;
  events: string | null;
}

export async function createSubscription(
  context: Context,
  caller: Caller,
  input: Input<"createSubscription">,
): Promise<Output<"createSubscription">> {
  const { services } = context;
  const { url } = input;
  const address = await findAddress(context, caller, input.address);
  const events = input.events ? JSON.stringify(MAIL_EVENTS.filter((type) => input.events?.includes(type))) : null;
  // A sign-in stands for the key that began it, so that revoking that key ends what was subscribed with it.
  const key = await context.db.one<{ id: string }>(
    sql`SELECT CASE kind WHEN 'sign_in' THEN coalesce(parent_id, id) ELSE id END AS id FROM keys WHERE id = ${caller.keyId}`,
  );
  const wanted = { address, keyId: key.id, url, events };
  const secret = input.secret ?? newStandardSecret();

  await services.guard.check(new URL(url));
  spendRate(context, caller.account, CHALLENGES, caller.account.id);
  const subscriptionId = (await findSame(context, wanted)) ?? newId("sub");
  const { error } = await challenge(services, { subscriptionId, url, secrets: [secret] });
  if (error !== null)
    throw new Refusal(422, "challenge_failed", `The URL failed its challenge, so nothing was saved. ${error}`);

  return transact(services, async (writing) => {
    const id = await save(writing, wanted, subscriptionId, secret);
    await welcomeSubscriber(writing, laneOf(address), id);
    return { ...viewSubscription(writing, (await subscriptionById(writing, id)) as SubscriptionRow), secret };
  });
}

/** An agent that subscribes at every start keeps one subscription, and so is not woken twice. */
async function findSame({ db }: Context, { address, keyId, url, events }: Wanted): Promise<string | undefined> {
  // Each sign-in by link has an id of its own, and all are the one owner.
  const isSameMaker = sql`(key_id = ${keyId} OR (SELECT count(*) FROM keys WHERE id IN (key_id, ${keyId}) AND kind = 'sign_in') = 2)`;
  const same = await db.find<{ id: string }>(sql`
    SELECT id FROM subscriptions WHERE address_id = ${address.id} AND ${isSameMaker} AND url = ${url} AND coalesce(events, '') = ${events ?? ""}`);
  return same?.id;
}

async function save(context: WriteContext, wanted: Wanted, id: string, secret: string): Promise<string> {
  const { db, now, services } = context;
  const { address, keyId, url, events } = wanted;
  await db.lock("lane", address.lane_id);
  const same = await findSame(context, wanted);
  if (same) {
    await replaceSecret(context, "subscriptions", same, secret);
    await resume(context, { ...address, id: same });
    return same;
  }
  if ((await db.count(sql`FROM subscriptions WHERE address_id = ${address.id}`)) >= MOST_PER_ADDRESS) {
    throw conflict("limit_reached", `An address can have ${MOST_PER_ADDRESS} subscriptions. Delete one first.`);
  }
  const { account_id, lane_id } = address;
  await db.run(sql`
    INSERT INTO subscriptions
    ${row({ id, account_id, lane_id, key_id: keyId, address_id: address.id, url, events, secret: services.vault.seal(secret), created_at: now })}`);
  return id;
}
