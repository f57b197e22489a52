import { setTimeout } from "node:timers/promises";
import type { Output } from "../../client/index.js";
import { mayPass } from "../../client/transport.js";
import type { RunRecord } from "../../contract/runs.js";
import { SetupError } from "../../platform/errors.js";
import { MINUTE, SECOND } from "../../platform/time.js";
import { showBudget, showCount, showDollars, showTokens } from "../amounts.js";
import { api, listing, numberFrom, type Parent, print } from "../command.js";
import { facts, indented, pageTable, printable, say, sayJson, table, time } from "../output.js";
import { plainOutput, showDuration, showOmitted, showWork } from "../run-text.js";

type RunInFull = Output<"getRun">;

const POLL_SECONDS = 25;
const LONGEST_RESTART = MINUTE;

/** A line end or a colour that the next part of the output may complete. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: it looks for them.
const UNFINISHED = /(?:\r|\x1b(?:\[[0-?]{0,32})?)$/;

export function addRunsCommand(program: Parent): void {
  listing(program, "runs", "list runs, read what one printed, or add up what they cost")
    .argument("[id]", "a run to show with its output")
    .option("-f, --follow", "with an id: print its output as it comes, until the run ends")
    .option("--lane <lane>", "of this lane only")
    .option("--by-day", "add up cost and tokens by lane and UTC day")
    .option("--days <count>", "how many days to add up, up to 30 (default: 14)", numberFrom(1, 30))
    .action(async (id, { json, follow, byDay, days, lane, ...page }) => {
      const addsUp = byDay || days !== undefined;
      if (id !== undefined && addsUp) throw new SetupError("Give a run's id or --by-day, not both.");
      if (id !== undefined) return follow ? followRun(id, json) : print(json, await api().getRun({ id }), showRun);
      if (follow) throw new SetupError("--follow needs a run's id. `wakelane runs` lists them.");
      if (addsUp) return print(json, await api().getSpending({ lane, days }), showSpending);
      print(json, await api().listRuns({ lane, ...page }), showRuns);
    });
}

function showRuns(page: Output<"listRuns">): string {
  return pageTable(
    page,
    {
      id: (run) => run.id,
      lane: (run) => run.lane,
      started: (run) => time(run.started_at),
      took: showDuration,
      status: ({ status, exit_code }) => (exit_code ? `${status}, exit ${exit_code}` : status),
      work: showWork,
      cost: (run) => showDollars(run.cost_usd),
      tokens: showTokens,
    },
    "No runs yet.",
  );
}

function showSpending({ days, budgets }: Output<"getSpending">): string {
  const sums = table(
    days,
    {
      day: (row) => row.day,
      lane: (row) => row.lane,
      runs: (row) => row.runs,
      cost: (row) => showDollars(row.cost_usd),
      "tokens in": (row) => showCount(row.input_tokens),
      "tokens out": (row) => showCount(row.output_tokens),
    },
    "No runs in these days.",
  );
  return `${sums}\n\n${budgets.map(showBudget).join("\n")}`.trimEnd();
}

function startOf({ id, lane, started_at, work }: RunRecord): Record<string, string | null> {
  const ids = Object.values(work).flatMap((kind) => kind.ids);
  const more = Object.values(work).reduce((sum, { count }) => sum + count, 0) - ids.length;
  return { id, lane, started: time(started_at), work: ids.join(", ") + (more > 0 ? ` and ${more} more` : "") };
}

function endOf(run: RunRecord): Record<string, string | number | undefined> {
  return {
    status: run.status,
    took: showDuration(run) ?? undefined,
    "exit code": run.exit_code ?? undefined,
    cause: run.error ?? undefined,
    cost: showDollars(run.cost_usd) ?? undefined,
    tokens: showTokens(run) ?? undefined,
  };
}

function showRun(run: RunInFull): string {
  const omitted = run.omitted > 0 ? `${showOmitted(run.omitted)}\n` : "";
  const output = omitted + indented(plainOutput(run.output));
  return `${facts({ ...startOf(run), ...endOf(run) })}\n\n${output || "It has printed nothing."}`;
}

async function followRun(id: string, json: true | undefined): Promise<void> {
  const printer = outputPrinter();
  let run = await api().getRun({ id });
  if (!json) say(`${facts(startOf(run))}\n`);
  for (;;) {
    if (json) sayJson(run, 0);
    else printer(run);
    if (run.ended_at !== null) break;
    run = await moreOf(run);
  }
  if (!json) say(`\n${facts(endOf(run))}`);
}

/** A run outlives a restart of the server, and so does this. */
async function moreOf({ id, printed }: RunInFull): Promise<RunInFull> {
  for (let givesUpAt: number | undefined; ; await setTimeout(SECOND)) {
    try {
      return await api().getRun({ id, after: printed, wait: POLL_SECONDS });
    } catch (error) {
      givesUpAt ??= Date.now() + LONGEST_RESTART;
      if (!mayPass(error) || Date.now() >= givesUpAt) throw error;
    }
  }
}

/** Indents output that comes in parts, which may end anywhere in a line, so that it cannot pose as our own lines. */
function outputPrinter(): (part: RunInFull) => void {
  let held = "";
  let isInLine = false;
  function write(text: string): void {
    const lines = printable(text).replace(/^(?=.)/gm, (_, at) => (at === 0 && isInLine ? "" : "    "));
    process.stdout.write(lines);
    if (lines) isInLine = !lines.endsWith("\n");
  }
  const endLine = (): void => write(isInLine ? "\n" : "");
  return ({ output, omitted, ended_at }) => {
    if (omitted > 0) {
      held = "";
      endLine();
      say(showOmitted(omitted));
    }
    const text = held + output;
    held = (ended_at === null && UNFINISHED.exec(text)?.[0]) || "";
    write(plainOutput(text.slice(0, text.length - held.length)));
    if (ended_at !== null) endLine();
  };
}
