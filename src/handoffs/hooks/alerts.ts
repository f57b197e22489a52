import { type Alert, REMINDED_EVERY, review } from "../../inbox/alerts.js";
import type { Context, WriteContext } from "../../platform/runtime/context.js";
import { DAY, HOUR, MINUTE } from "../../platform/time.js";
import { oldestHeld } from "./call-log.js";
import { changeHook, type HookRow, hookById } from "./hook-rows.js";

const BAD_CALLS_TO_TELL = 3;
const HELD_TOO_LONG = 15 * MINUTE;

function badCallsOf({ now }: Context, hook: HookRow): number {
  return now - hook.last_bad_at < DAY ? hook.bad_calls : 0;
}

export async function noteBadCall(context: WriteContext, hook: HookRow): Promise<void> {
  const bad_calls = badCallsOf(context, hook) + 1;
  await changeHook(context, hook, { bad_calls, last_bad_at: context.now });
  if (bad_calls === BAD_CALLS_TO_TELL) review(context, hookRefusesCalls, hook.account_id, hook.id);
}

export async function noteGoodCall(context: WriteContext, hook: HookRow): Promise<void> {
  const { now } = context;
  if (badCallsOf(context, hook) < BAD_CALLS_TO_TELL)
    return changeHook(context, hook, { last_call_at: now, bad_calls: 0 });
  // A stranger's calls between the real ones would open and close the alert all day.
  if (now - hook.mended_at < DAY && now - hook.last_bad_at < HOUR)
    return changeHook(context, hook, { last_call_at: now });
  await changeHook(context, hook, { last_call_at: now, bad_calls: 0, mended_at: now });
  review(context, hookRefusesCalls, hook.account_id, hook.id);
}

export const hookRefusesCalls: Alert = {
  name: "hook-signatures",
  paceMs: REMINDED_EVERY,
  async check(context, _accountId, id) {
    const hook = await hookById(context, id);
    if (!hook || badCallsOf(context, hook) < BAD_CALLS_TO_TELL) return undefined;
    return {
      summary: `The hook ${hook.name} keeps refusing calls whose signature it cannot confirm`,
      body:
        "Its log says why. If the calls are your sender's, give both sides the same secret, and have it deliver them again. If they are a stranger's, " +
        "they have woken nobody. This closes at the next good call, or after a day without a bad one.",
      link: `/webhooks/${id}`,
      commands: [`hook log ${hook.name}`, `hook set ${hook.name} --secret-stdin`],
    };
  },
};

export const hookIsFlooded: Alert = {
  name: "hook-storm",
  paceMs: REMINDED_EVERY,
  async check(context, _accountId, id) {
    const hook = await hookById(context, id);
    if (!hook) return undefined;
    const link = `/webhooks/${id}`;
    const advice = "Narrow its filter, or give up the held calls.";
    const commands = [`hook log ${hook.name}`, `hook set ${hook.name} --when`, `hook drop-held ${hook.name}`];
    const [oldest] = await oldestHeld(context, hook, 1);
    const isHolding = oldest !== undefined && context.now - oldest.at >= HELD_TOO_LONG;
    if (context.now - hook.turned_away_at < DAY) {
      const body =
        "They were over a limit that its log names. GitHub does not try again by itself, so have it deliver those that matter again." +
        (isHolding ? ` It is also holding other calls back, which are kept. ${advice}` : "");
      return { summary: `The hook ${hook.name} has had to turn calls away`, body, link, commands };
    }
    if (!isHolding) return undefined;
    const body = `They are kept, and reach ${hook.lane} several to a handoff as it closes the earlier ones. ${advice}`;
    return { summary: `The hook ${hook.name} is holding calls back`, body, link, commands };
  },
};
