import { randomInt } from "node:crypto";
import { planOf, spendRate } from "../../accounts/accounts.js";
import type { Caller } from "../../accounts/caller.js";
import { laneNamed } from "../../accounts/lanes.js";
import type { Input, Output } from "../../contract/operations.js";
import type { WakeKind, WakeTarget } from "../../contract/wake.js";
import { hurry } from "../../jobs/outbox.js";
import { conflict, invalid, notFound, Refusal } from "../../platform/errors.js";
import { newSecret } from "../../platform/ids.js";
import { type Context, transact, type WriteContext } from "../../platform/runtime/context.js";
import type { LaneRef } from "../../platform/runtime/events.js";
import type { Rate } from "../../platform/runtime/rate-limiter.js";
import { standardSecretOf } from "../../platform/signatures.js";
import { sql } from "../../platform/store/sql.js";
import { isoTime, isoTimeOrNull, MINUTE } from "../../platform/time.js";
import { ROTATION_OVERLAP, signingIdOf } from "../../platform/vault.js";
import { endOutage, findOutage } from "../outages.js";
import { reconsider, welcome } from "../reconsider.js";
import { transportOf } from "../transports/index.js";
import { isPullOnly } from "./allowance.js";
import { wakeQueue } from "./batches.js";
import { authHeaderToSet, checkFitsKind, type Saving, secretToSet } from "./credentials.js";
import { endpointOfTarget } from "./health.js";
import { authHeaderOf, DEFAULT_QUIET_SECONDS, findTarget, quietUntil, type Target } from "./target-rows.js";

const CALLS_BY_HAND: Rate = { what: "test calls and manual retries for one account", count: 60, perMs: MINUTE };

export async function setWakeTarget(
  context: Context,
  caller: Caller,
  input: Input<"setWakeTarget">,
): Promise<Output<"setWakeTarget">> {
  const lane = await laneNamed(context, caller.account.id, input.lane);
  requireWakes(context, caller);
  checkFitsKind(withKind(input, await findTarget(context, lane.id)));
  await context.services.guard.check(new URL(input.url));
  return transact(context.services, (writing) => saveTarget(writing, lane, input));
}

/** A save without a kind means the generic webhook, but must not quietly stop mail and decisions from waking a lane. */
function withKind(input: Input<"setWakeTarget">, before: Target | undefined): Saving {
  return { ...input, kind: input.kind ?? (before?.kind === "wakelane" ? "wakelane" : "webhook") };
}

async function saveTarget(
  context: WriteContext,
  lane: LaneRef,
  asked: Input<"setWakeTarget">,
): Promise<Output<"setWakeTarget">> {
  const { db, now, services } = context;
  await db.lock("lane", lane.id);
  const before = await findTarget(context, lane.id);
  if (asked.if_edition !== undefined && asked.if_edition !== (before?.edition ?? null))
    throw conflict("target_changed", "This target was changed or removed after you read it, so nothing was saved.");
  const input = withKind(asked, before);
  const quietSeconds = input.quiet_seconds ?? before?.quiet_seconds ?? DEFAULT_QUIET_SECONDS;
  await db.run(sql`
    INSERT INTO wake_targets (lane_id, kind, url, quiet_seconds, updated_at, edition)
    VALUES (${lane.id}, ${input.kind}, ${input.url}, ${quietSeconds}, ${now}, ${randomInt(2 ** 47)})
    ON CONFLICT (lane_id) DO UPDATE
    SET kind = excluded.kind, url = excluded.url, quiet_seconds = excluded.quiet_seconds, updated_at = excluded.updated_at,
        slow_until = NULL, edition = excluded.edition`);

  const secret = secretToSet(input, before);
  if (secret !== undefined) {
    const sealed = secret === null ? null : services.vault.seal(secret);
    await db.run(
      sql`UPDATE wake_targets SET secret = ${sealed}, old_secret = NULL, old_secret_until = NULL WHERE lane_id = ${lane.id}`,
    );
  }
  const header = authHeaderToSet(input, before);
  if (header !== undefined)
    await db.run(
      sql`UPDATE wake_targets SET auth_header = ${header && services.vault.seal(header)} WHERE lane_id = ${lane.id}`,
    );

  // Retries need not wait for a new URL. The held batch looks at the new quiet period, and waits on if it must.
  if (before && (before.url !== input.url || before.kind !== input.kind))
    await hurry(context, { queue: wakeQueue(lane.id) });
  else if (before?.held_batch_id) await hurry(context, { id: before.held_batch_id });
  await endOutage(context, endpointOfTarget(lane));
  await welcome(context, lane, ({ kind }) => transportOf(input).carries.includes(kind));
  await reconsider(context, lane);
  return {
    ...(await viewTarget(context, lane, await targetOf(context, lane))),
    ...(secret && isShared(input) ? shownOnce(input, secret) : {}),
  };
}

export async function getWakeTarget(
  context: Context,
  caller: Caller,
  input: Input<"getWakeTarget">,
): Promise<WakeTarget> {
  const lane = await laneNamed(context, caller.account.id, input.lane);
  return viewTarget(context, lane, await targetOf(context, lane));
}

export async function deleteWakeTarget(
  context: WriteContext,
  caller: Caller,
  input: Input<"deleteWakeTarget">,
): Promise<Output<"deleteWakeTarget">> {
  const lane = await lockLaneWithTarget(context, caller, input.lane);
  await context.db.run(sql`DELETE FROM wake_targets WHERE lane_id = ${lane.id}`);
  // Waiting batches find the target gone, and let go of their work.
  await hurry(context, { queue: wakeQueue(lane.id) });
  await endOutage(context, endpointOfTarget(lane));
  await reconsider(context, lane);
  return { deleted: true };
}

export async function rotateWakeSecret(
  context: WriteContext,
  caller: Caller,
  input: Input<"rotateWakeSecret">,
): Promise<Output<"rotateWakeSecret">> {
  const { db, now, services } = context;
  const lane = await lockLaneWithTarget(context, caller, input.lane);
  const target = await targetOf(context, lane);
  if (!isShared(target))
    throw invalid(
      "This target has its host's token, which only the host can replace. Save the target with the new one as secret.",
    );
  const secret = newSecret("wksec");
  await db.run(sql`
    UPDATE wake_targets
    SET old_secret = secret, old_secret_until = ${now + ROTATION_OVERLAP}, secret = ${services.vault.seal(secret)}, updated_at = ${now}
    WHERE lane_id = ${lane.id}`);
  return { ...(await viewTarget(context, lane, await targetOf(context, lane))), ...shownOnce(target, secret) };
}

export async function targetOf(context: Context, lane: LaneRef): Promise<Target> {
  const target = await findTarget(context, lane.id);
  if (!target) throw notFound(`wake target on the lane "${lane.name}"`, "Save one first.");
  return target;
}

/** Test calls and manual retries use no allowance, so they have a rate instead. */
export function spendCallByHand(context: Context, caller: Caller): void {
  requireWakes(context, caller);
  spendRate(context, caller.account, CALLS_BY_HAND, caller.account.id);
}

function requireWakes(context: Context, { account }: Caller): void {
  if (!isPullOnly(planOf(context, account))) return;
  throw new Refusal(
    403,
    "plan_has_no_wake",
    `The ${account.plan} plan is pull-only. The operator can change it with \`wakelane account set-plan\`.`,
  );
}

async function lockLaneWithTarget(context: WriteContext, caller: Caller, name: string): Promise<LaneRef> {
  const lane = await laneNamed(context, caller.account.id, name);
  await context.db.lock("lane", lane.id);
  await targetOf(context, lane);
  return lane;
}

/** A secret that we share with the receiver, as against a token of its own. */
function isShared(target: { kind: WakeKind }): boolean {
  return transportOf(target).secret === "shared";
}

function shownOnce(target: { kind: WakeKind }, secret: string): { secret: string; standard_secret?: string } {
  return transportOf(target).host ? { secret } : { secret, standard_secret: standardSecretOf(secret) };
}

async function viewTarget(context: Context, lane: LaneRef, target: Target): Promise<WakeTarget> {
  return {
    lane: lane.name,
    kind: target.kind,
    url: target.url,
    quiet_seconds: target.quiet_seconds,
    signed: target.secret !== null,
    signing_id: signingIdOf(target),
    auth_header: authHeaderOf(context.services, target)?.[0] ?? null,
    quiet_until: isoTimeOrNull(quietUntil(context, target)),
    failing_since: isoTimeOrNull((await findOutage(context, wakeQueue(lane.id)))?.down_at ?? null),
    updated_at: isoTime(target.updated_at),
    edition: target.edition,
  };
}
