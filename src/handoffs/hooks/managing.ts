import type { Caller } from "../../accounts/caller.js";
import { laneNamed } from "../../accounts/lanes.js";
import type { Hook } from "../../contract/hooks.js";
import type { Input, Output } from "../../contract/operations.js";
import { review } from "../../inbox/alerts.js";
import { cancelJobs, laneJob } from "../../jobs/outbox.js";
import { publicUrl } from "../../platform/config/settings.js";
import { conflict, invalid } from "../../platform/errors.js";
import { randomHex } from "../../platform/ids.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { oldestFirst, toAwaitedPage } from "../../platform/store/paging.js";
import { insertInto, sql } from "../../platform/store/sql.js";
import { isoTime } from "../../platform/time.js";
import { ROTATION_OVERLAP, signingIdOf } from "../../platform/vault.js";
import { hookIsFlooded, hookRefusesCalls } from "./alerts.js";
import { heldBy } from "./call-log.js";
import { heldCalls, scheduleRelease } from "./handing-over.js";
import { changeHook, findHook, HOOKS, type HookRow, laneOf, lockHook } from "./hook-rows.js";
import { payloadPruning, schedulePruning } from "./payloads.js";
import { isMadeBySender, makeSecret, secretAsPasted } from "./secrets.js";

const MOST_HOOKS = 50;

export async function createHook(
  context: WriteContext,
  caller: Caller,
  input: Input<"createHook">,
): Promise<Output<"createHook">> {
  const { db, now, services } = context;
  const { name, kind } = input;
  const account_id = caller.account.id;
  const lane = await laneNamed(context, account_id, input.lane);
  const secret = input.secret ? secretAsPasted(kind, input.secret) : makeSecret(kind);
  await requireFreeName(context, account_id, name);
  if ((await db.count(sql`FROM hooks WHERE account_id = ${account_id}`)) >= MOST_HOOKS)
    throw conflict("limit_reached", `An account can have ${MOST_HOOKS} hooks. Delete one first.`);
  // Wholly random, so that only those who were given the URL can knock.
  const id = `hook_${randomHex(32)}`;
  await db.run(
    insertInto("hooks", {
      id,
      account_id,
      lane_id: lane.id,
      name,
      kind,
      conditions: JSON.stringify(input.when ?? {}),
      instructions: input.instructions ?? "",
      secret: services.vault.seal(secret),
      needs_secret: !input.secret && isMadeBySender(kind),
      created_at: now,
    }),
  );
  return { ...(await getHook(context, caller, { id })), secret };
}

async function requireFreeName({ db }: WriteContext, accountId: number, name: string, ownId = ""): Promise<void> {
  await db.lock("request", `hooks:${accountId}`);
  if (await db.find(sql`SELECT 1 FROM hooks WHERE account_id = ${accountId} AND name = ${name} AND id <> ${ownId}`))
    throw conflict("hook_exists", `There is a hook named "${name}" already. Choose another name.`);
}

export async function getHook(context: Context, caller: Caller, { id }: Input<"getHook">): Promise<Hook> {
  return viewHook(context, await findHook(context, caller, id));
}

export async function listHooks(
  context: Context,
  caller: Caller,
  page: Input<"listHooks">,
): Promise<Output<"listHooks">> {
  const hooks = await context.db.all<HookRow>(
    sql`${HOOKS} WHERE account_id = ${caller.account.id} ${oldestFirst(sql`seq`, page)}`,
  );
  return toAwaitedPage(hooks, page, (hook) => viewHook(context, hook));
}

export async function updateHook(
  context: WriteContext,
  caller: Caller,
  input: Input<"updateHook">,
): Promise<Output<"updateHook">> {
  const found = await findHook(context, caller, input.id);
  const lane = input.lane ? await laneNamed(context, found.account_id, input.lane) : undefined;
  if (input.name) await requireFreeName(context, found.account_id, input.name, found.id);
  const hook = await lockHook(context, found, lane && [lane.id]);
  const made = input.new_secret ? makeSecret(hook.kind) : undefined;
  await changeHook(context, hook, {
    name: input.name ?? hook.name,
    lane_id: lane?.id ?? hook.lane_id,
    conditions: input.when === undefined ? hook.conditions : JSON.stringify(input.when ?? {}),
    instructions: input.instructions === undefined ? hook.instructions : (input.instructions ?? ""),
    ...changesOfSecret(context, hook, input, made),
  });
  const changed = await findHook(context, caller, hook.id);
  if (changed.lane_id !== hook.lane_id) await moveJobs(context, changed);
  reviewAlerts(context, hook);
  return { ...(await viewHook(context, changed)), secret: made };
}

function changesOfSecret(
  { services, now }: Context,
  hook: HookRow,
  { secret: pasted, keep_old_secret }: Input<"updateHook">,
  made: string | undefined,
): Partial<HookRow> {
  if (made && pasted) throw invalid("secret must be left out with new_secret.");
  if (made && isMadeBySender(hook.kind))
    throw invalid(`new_secret cannot be used, as ${hook.kind} makes the secret itself. Give that as secret.`);
  const secret = pasted ? secretAsPasted(hook.kind, pasted) : made;
  if (!secret && keep_old_secret) throw invalid("keep_old_secret needs secret or new_secret.");
  if (!secret) return {};
  return {
    secret: services.vault.seal(secret),
    old_secret: keep_old_secret ? hook.secret : null,
    old_secret_until: keep_old_secret ? now + ROTATION_OVERLAP : null,
    needs_secret: 0,
    bad_calls: 0,
  };
}

/** A job runs under the lock of the lane that it was made for. */
async function moveJobs(context: WriteContext, hook: HookRow): Promise<void> {
  for (const kind of [heldCalls, payloadPruning])
    await cancelJobs(context, laneJob(kind, laneOf(hook), hook.id, null).queue);
  await scheduleRelease(context, hook);
  await schedulePruning(context, hook, context.now);
}

export async function deleteHook(
  context: WriteContext,
  caller: Caller,
  { id }: Input<"deleteHook">,
): Promise<Output<"deleteHook">> {
  const { db } = context;
  const hook = await lockHook(context, await findHook(context, caller, id));
  await db.run(sql`DELETE FROM hook_calls WHERE hook_id = ${hook.id}`);
  await db.run(sql`DELETE FROM hook_marks WHERE hook_id = ${hook.id}`);
  await db.run(sql`DELETE FROM hooks WHERE id = ${hook.id}`);
  await schedulePruning(context, hook, context.now);
  reviewAlerts(context, hook);
  return { deleted: true };
}

function reviewAlerts(context: WriteContext, hook: HookRow): void {
  for (const alert of [hookRefusesCalls, hookIsFlooded]) review(context, alert, hook.account_id, hook.id);
}

async function viewHook(context: Context, hook: HookRow): Promise<Hook> {
  const { id, name, lane, kind, instructions, last_call_at } = hook;
  return {
    id,
    name,
    lane,
    kind,
    url: `${publicUrl(context.services.settings)}/hooks/${id}`,
    when: JSON.parse(hook.conditions),
    instructions,
    signing_id: signingIdOf(hook),
    needs_secret: Boolean(hook.needs_secret),
    held: (await heldBy(context, hook)).count,
    last_call_at: last_call_at === null ? null : isoTime(last_call_at),
    created_at: isoTime(hook.created_at),
  };
}
