import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { systemClock } from "../../platform/clock.js";
import { SetupError } from "../../platform/errors.js";
import { isoTime, SECOND } from "../../platform/time.js";
import type { Spent } from "../../runner/agents/agent.js";
import { AGENTS } from "../../runner/agents/index.js";
import type { CommandLine } from "../../runner/command.js";
import { findExecutable } from "../../runner/command.js";
import { mcpUrlAt } from "../../runner/hosts.js";
import type { RunnerEvent } from "../../runner/runner.js";
import { Runner } from "../../runner/runner.js";
import type { Parent } from "../command.js";
import { api, connection, keyOf, numberFrom, printing, repeated } from "../command.js";
import { say, sayJson, time, warn } from "../output.js";

const SHARED_USER =
  "wakelane: warning: this runs as the server's own user, or as root. An agent with a shell or file tools can then read the " +
  "server's data folder, and make itself an owner key. Run it as another user.";

const STOP_REASONS = { cancelled: "its work was cancelled or taken away", paused: "the lane was paused" };

export function addRunCommand(program: Parent): void {
  printing(program, "run", "run a command whenever the lane has work; needs a lane key and no public URL")
    .usage("[options] -- COMMAND…")
    .argument("[command...]", "after --: the program and its arguments, or with --agent, more arguments for the host")
    .option("--agent <host>", `supply the command for ${Object.keys(AGENTS).join(", ")}`, keyOf(AGENTS))
    .option("--allow-tool <name>", "with --agent: also allow one of the host's own tools; repeat it for more", repeated)
    .option("--timeout <seconds>", "stop a run after this long", numberFrom(1, 86_400), 1800)
    .option("--max-per-hour <runs>", "start no more runs than this in any hour", numberFrom(1, 3600), 30)
    .action(async (words, { json, agent, allowTool: tools = [], timeout, maxPerHour }) => {
      const { url, key } = connection();
      if (!agent && words.length === 0)
        throw new SetupError("Give a command after --, as in `wakelane run -- node agent.js`, or --agent.");
      if (!agent && tools.length > 0)
        throw new SetupError("--allow-tool needs --agent. A command of your own has the tools that you give it.");
      const host = agent && AGENTS[agent];
      const format = words.find((word) => host?.formatOption.test(word));
      if (format)
        throw new SetupError(`Leave out ${format}. The runner chooses what ${agent} prints, to read its cost.`);

      const folder = mkdtempSync(join(tmpdir(), "wakelane-run-"));
      process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
      const line: CommandLine = host
        ? host.commandLine({ mcpUrl: mcpUrlAt(url), tools, folder })
        : { program: words[0] as string, args: [] };
      // The server's settings may be in this shell too, the master key among them.
      const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("WAKELANE_"));
      const env = { ...Object.fromEntries(inherited), ...line.env, WAKELANE_URL: url, WAKELANE_KEY: key };
      const command = {
        ...line,
        program: findExecutable(line.program),
        args: [...line.args, ...words.slice(agent ? 0 : 1)],
        env,
      };

      let mayNeedWarning = !agent || tools.length > 0;
      function tell(event: RunnerEvent): void {
        if (json) sayJson({ at: isoTime(Date.now()), ...event }, 0);
        else say(`${time(isoTime(Date.now()))}  ${showEvent(event, url)}`);
        if (event.event !== "connected") return;
        if (event.runs_as_server && mayNeedWarning) warn(SHARED_USER);
        mayNeedWarning = false;
      }

      const runner = new Runner({
        client: api(),
        clock: systemClock,
        command,
        agent: host,
        key,
        stdout: json ? process.stderr : process.stdout,
        stderr: process.stderr,
        timeoutMs: timeout * SECOND,
        maxPerHour,
        tell,
      });
      // The work goes on when nobody reads along any more.
      process.stderr.on("error", () => {});
      for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => runner.stop(signal));
      await runner.work();
    });
}

function showEvent(event: RunnerEvent, url: string): string {
  if (event.event === "connected") return `Connected to ${url}, and waiting for work.`;
  if (event.event === "disconnected") return `${event.cause} Trying again.`;
  if (event.event === "capped") return `Work waits until ${time(event.until)}, because of --max-per-hour.`;
  if (event.event === "over_budget")
    return `The lane has spent its daily budget. Work waits until ${time(event.until)}, unless the owner raises it.`;
  if (event.event === "paused") return "The lane is paused. Work waits until the owner resumes it.";
  if (event.event === "resumed") return "The lane is no longer paused.";
  if (event.event === "lease_lost")
    return `${event.run} could not renew its lease with the server, so its command is stopped.`;
  if (event.event === "stopping") return `${event.run} is being stopped, because ${STOP_REASONS[event.reason]}.`;
  if (event.event === "started") return `${event.run} starts, for ${event.work}.`;
  const next = event.next_attempt_at && `The next try is at ${time(event.next_attempt_at)}.`;
  return [
    `${event.run} ended after ${(event.duration_ms / SECOND).toFixed(1)} s.`,
    showSpent(event.spent),
    event.error,
    next,
  ]
    .filter(Boolean)
    .join(" ");
}

function showSpent(spent: Spent | null): string | null {
  if (!spent) return null;
  const cost = typeof spent.cost_usd === "number" ? `, for $${spent.cost_usd.toFixed(4)}` : "";
  return `It used ${spent.input_tokens} tokens of input and ${spent.output_tokens} of output${cost}.`;
}
