import { accountNamed } from "../../accounts/accounts.js";
import type { Caller } from "../../accounts/caller.js";
import { laneFilter, laneInReach, laneNamed, lockLanes } from "../../accounts/lanes.js";
import type { Address } from "../../contract/addresses.js";
import type { Input, Output } from "../../contract/operations.js";
import { normalDomain } from "../../platform/email.js";
import { conflict, invalid, Refusal } from "../../platform/errors.js";
import { newId } from "../../platform/ids.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import { oldestFirst, toAwaitedPage } from "../../platform/store/paging.js";
import { assignments, given, row, sql } from "../../platform/store/sql.js";
import { isoTime } from "../../platform/time.js";
import { judgeDraftsAgain } from "../sending/waiting-drafts.js";
import {
  ADDRESSES,
  type AddressRow,
  ALL_ADDRESSES,
  accountAtDomain,
  addressById,
  findAddress,
  fullAddress,
  inReach,
  isMailbox,
  lockAddress,
  ROLE_NAMES,
} from "./address-rows.js";
import {
  addEntries,
  blockedAmong,
  entriesOf,
  latestWrittenTo,
  OWNERS_LISTS,
  removeEntries,
  replaceList,
} from "./lists.js";
import { moveAddress } from "./moving.js";
import { isSelected, select } from "./selection.js";

const MOST_PER_LANE = 100;

/** Undefined if the account has that address already. */
export async function addAddress(context: WriteContext, lane: LaneRef, local: string): Promise<string | undefined> {
  const id = newId("addr");
  const added = await context.db.change(
    sql`INSERT INTO addresses ${row({ id, account_id: lane.account_id, lane_id: lane.id, local, created_at: context.now })} ON CONFLICT DO NOTHING`,
  );
  return added ? id : undefined;
}

export async function claimAddress(
  context: WriteContext,
  caller: Caller,
  { local, lane: name }: Input<"claimAddress">,
): Promise<Address> {
  const lane = await laneInReach(context, caller, name);
  if (ROLE_NAMES.has(local) && !caller.isOwner) {
    throw new Refusal(
      403,
      "owner_only",
      `"${local}" speaks for the whole domain, so it belongs to the owner. Claim another name.`,
    );
  }
  const address = await takeAddress(context, caller, lane, local);
  if (!caller.isOwner) await select(context, caller.keyId, address.id);
  return viewAddress(context, caller, address);
}

/** People go on writing to an address that was given up. So only the owner can take it up again, and its mail comes with it. */
export async function takeAddress(
  context: WriteContext,
  caller: Caller,
  lane: LaneRef,
  local: string,
): Promise<AddressRow> {
  const earlier = await context.db.find<AddressRow>(
    sql`${ALL_ADDRESSES} WHERE addresses.account_id = ${lane.account_id} AND addresses.local = ${local} AND given_up_at IS NOT NULL`,
  );
  if (earlier && !caller.isOwner)
    throw conflict("address_taken", `"${local}" was given up, and only the owner can claim it again. Claim another.`);
  await lockLanes(context, [lane.id, earlier?.lane_id ?? lane.id]);
  await requireRoomIn(context, lane);
  if (earlier) {
    await moveAddress(context, await lockAddress(context, earlier), lane);
    await context.db.run(sql`UPDATE addresses SET given_up_at = NULL WHERE id = ${earlier.id}`);
  }
  const id = earlier?.id ?? (await addAddress(context, lane, local));
  if (!id)
    throw conflict(
      "address_taken",
      `"${local}" is claimed already. List your addresses to see if it is yours, or claim another.`,
    );
  return addressById(context, id);
}

async function requireRoomIn({ db }: WriteContext, lane: LaneRef): Promise<void> {
  if ((await db.count(sql`FROM addresses WHERE lane_id = ${lane.id} AND given_up_at IS NULL`)) >= MOST_PER_LANE)
    throw conflict("limit_reached", `A lane can have ${MOST_PER_LANE} addresses. Use a +tag on one that it has.`);
}

export async function listAddresses(
  context: Context,
  caller: Caller,
  input: Input<"listAddresses">,
): Promise<Output<"listAddresses">> {
  const lane = await laneFilter(context, caller, input.lane);
  const addresses = await context.db.all<AddressRow>(sql`
    ${ADDRESSES} WHERE ${inReach(caller, "addresses")} ${given(lane, ({ id }) => sql`AND addresses.lane_id = ${id}`)}
    ${oldestFirst(sql`addresses.seq`, input)}`);
  return toAwaitedPage(addresses, input, (address) => viewAddress(context, caller, address));
}

export async function getAddress(
  context: Context,
  caller: Caller,
  { id }: Input<"getAddress">,
): Promise<Output<"getAddress">> {
  const address = await viewAddress(context, caller, await findAddress(context, caller, id));
  if (!caller.isOwner) return address;
  const { allow, approved, block } = address;
  const written_to = await latestWrittenTo(context, address.id);
  return { ...address, written_to, still_blocked: blockedAmong([...allow, ...approved, ...written_to], block) };
}

export async function updateAddress(
  context: WriteContext,
  caller: Caller,
  input: Input<"updateAddress">,
): Promise<Address> {
  const found = await findAddress(context, caller, input.id);
  const lane = input.lane ? await laneNamed(context, caller.account.id, input.lane) : undefined;
  await lockLanes(context, [found.lane_id, lane?.id ?? found.lane_id]);
  const address = await lockAddress(context, found);
  const { id } = address;
  if (input.inbound === "expected" && isMailbox(address))
    throw invalid("inbound must be known or anyone: an agent could otherwise get at the codes of a person's accounts.");
  if (lane && lane.id !== address.lane_id) {
    await requireRoomIn(context, lane);
    await moveAddress(context, address, lane);
  }
  const { inbound = address.inbound, outbound = address.outbound, name = address.name } = input;
  await context.db.run(
    sql`UPDATE addresses SET ${assignments({ inbound, outbound, name: name || null })} WHERE id = ${id}`,
  );
  const { add = {}, remove = {} } = input;
  for (const list of OWNERS_LISTS) if (input[list]) await replaceList(context, id, list, input[list]);
  for (const list of [...OWNERS_LISTS, "written_to"] as const)
    if (remove[list]) await removeEntries(context, id, list, remove[list]);
  for (const list of OWNERS_LISTS) if (add[list]) await addEntries(context, id, list, add[list]);
  await judgeDraftsAgain(context, id);
  return viewAddress(context, caller, await addressById(context, id));
}

/** `none` takes the account's own domain away. Resolves to what was set. */
export async function setDomain(context: WriteContext, slug: string, text: string): Promise<string | null> {
  const account = await accountNamed(context, slug);
  const domain = text.trim().toLowerCase() === "none" ? null : normalDomain(text.trim().replace(/^@/, ""));
  if (domain === undefined || domain?.includes(".") === false)
    throw invalid("The domain must be one such as example.com, or none.");
  if (domain?.endsWith(`.${context.services.settings.mailDomain}`)) {
    throw invalid("The domain must not be below WAKELANE_MAIL_DOMAIN, where each account has its name already.");
  }
  const holder = domain && (await accountAtDomain(context, domain));
  if (holder && holder.id !== account.id)
    throw invalid(`${domain} belongs to another account. Take it from that one first.`);
  await context.db.run(sql`UPDATE accounts SET domain = ${domain} WHERE id = ${account.id}`);
  return domain;
}

async function viewAddress(context: Context, caller: Caller, address: AddressRow): Promise<Address> {
  const { id, name, lane, inbound, outbound } = address;
  const [allow, block] = [await entriesOf(context, id, "allow"), await entriesOf(context, id, "block")];
  return {
    id,
    address: fullAddress(context, address),
    name,
    lane,
    inbound,
    outbound,
    allow,
    block,
    approved: await entriesOf(context, id, "approved"),
    selected: await isSelected(context, caller.keyId, id),
    created_at: isoTime(address.created_at),
  };
}
