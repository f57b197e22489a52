import { codeOf, messageOf, SetupError } from "../../platform/errors.js";
import { budgetIn, dollarsFrom, type Limits, limitFrom, showBudget, tokensFrom } from "../amounts.js";
import { api, isMail, type Parent, print, printing } from "../command.js";
import { showRetried } from "../retry-text.js";

export function addSteeringCommands(program: Parent): void {
  printing(program, "cancel", "call off a handoff that you sent, and stop a run that has no other work")
    .argument("<id>")
    .option("--reason <text>", "kept in its thread")
    .action(async (id, { json, reason }) => {
      print(json, await api().cancelHandoff({ id, reason }), (handoff) => `Cancelled ${handoff.id} to ${handoff.to}.`);
    });

  printing(program, "reassign", "move a handoff that you sent to another lane")
    .argument("<id>")
    .argument("<lane>")
    .action(async (id, to, { json }) => {
      print(json, await api().reassignHandoff({ id, to }), (handoff) => `${handoff.id} is now with ${handoff.to}.`);
    });

  printing(program, "reopen", "bring back a closed handoff, or a rejected or closed mail (owner)")
    .argument("<id>")
    .action(async (id, { json }) => {
      if (!isMail(id))
        return print(
          json,
          await api().reopenHandoff({ id }),
          (handoff) => `${handoff.id} is open, with ${handoff.to}.`,
        );
      print(json, await api().reopenDelivery({ id }), ({ id, status, lane }) =>
        status === "delivered" ? `${id} is open, with ${lane}.` : `${id} waits for your decision again.`,
      );
    });
}

/** `pause` and `pause-key` are a slip apart, so each names the other when it is given what it cannot find. */
export function orElse(advice: string): (error: unknown) => never {
  return (error) => {
    if (codeOf(error) === "not_found" && error instanceof Error) error.message = `${messageOf(error)} ${advice}`;
    throw error;
  };
}

export function addLaneSteeringCommands(lanes: Parent): void {
  printing(lanes, "pause", "stop a lane's wakes and its run; work still lands, and waits")
    .argument("<lane>")
    .action(async (name, { json }) => {
      const paused = await api().pauseLane({ lane: name }).catch(orElse("To pause a key, use `lane pause-key`."));
      print(
        json,
        paused,
        ({ lane }) =>
          `The lane ${lane} is paused, and its work waits until \`wakelane lane resume ${lane}\`.\n` +
          "Its keys are not refused. `wakelane lane pause-key` does that.",
      );
    });

  printing(lanes, "resume", "wake a paused lane for all that has waited")
    .argument("<lane>")
    .action(async (name, { json }) => {
      const resumed = await api().resumeLane({ lane: name }).catch(orElse("To resume a key, use `lane resume-key`."));
      const keys = json ? [] : (await api().listKeys({ lane: resumed.lane, limit: 200 })).data;
      const refused = keys
        .filter(({ status }) => status === "paused")
        .map(({ id }) => `One of its keys is still refused, until \`wakelane lane resume-key ${id}\`.`);
      print(json, resumed, ({ lane }) => [`The lane ${lane} is no longer paused.`, ...refused].join("\n"));
    });

  printing(lanes, "retry", "give a lane's stalled work another try")
    .argument("<lane>")
    .argument("[id]", "only this handoff, mail or decision")
    .action(async (lane, id, { json }) => {
      const tally = await api().retryWork({ lane, id });
      const advice = tally.blocked > 0 ? ` \`wakelane why ${id ?? "ID"}\` has the cause.` : "";
      print(json, tally, () => showRetried(tally) + advice);
      if (tally.retried === 0 && tally.blocked > 0) process.exitCode = 1;
    });

  printing(lanes, "budget", "show or set what a lane's runs may cost in a UTC day")
    .argument("<lane>")
    .argument("[amount]", "with its unit, such as 5usd, '$5' or 2M")
    .option("--usd <dollars>", "such as 5 or 2.50; off removes this limit")
    .option("--tokens <count>", "such as 500k or 2M; off removes this limit")
    .option("--off", "remove the budget")
    .action(async (lane, amount, { json, ...options }) => {
      const change = changeFrom(amount, options);
      const before = budgetIn(await api().getSpending({ lane, days: 1 }), lane);
      const { usd, tokens } = before;
      const isAsking = Object.keys(change).length === 0;
      const budget = isAsking ? before : await api().setBudget({ lane, usd, tokens, ...change });
      print(json, budget, showBudget);
    });
}

function changeFrom(amount: string | undefined, given: { usd?: string; tokens?: string; off?: true }): Limits {
  const { usd, tokens, off } = given;
  const isOff = (typed: string | undefined): boolean => /^\s*(off|none)\s*$/i.test(typed ?? "");
  if (amount !== undefined && Object.keys(given).length > 0)
    throw new SetupError("Give an amount or options, not both.");
  if (off && (usd ?? tokens) !== undefined) throw new SetupError("Give --off or a limit, not both.");
  if (off || isOff(amount)) return { usd: null, tokens: null };
  if (/^(\.\d*|0+)?$/.test(usd ?? amount ?? "-"))
    throw new SetupError(`"${usd ?? amount}" is no budget. A shell takes $5 for a variable, so write --usd 5.`);
  if (amount !== undefined) return limitFrom(amount);
  return {
    ...(usd !== undefined && { usd: isOff(usd) ? null : dollarsFrom(usd) }),
    ...(tokens !== undefined && { tokens: isOff(tokens) ? null : tokensFrom(tokens) }),
  };
}
