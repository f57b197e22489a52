import { availableParallelism, totalmem } from "node:os";
import { Argument, Command, InvalidArgumentError } from "@commander-js/extra-typings";
import { largeMail } from "./scenarios/large-mail.js";
import { latency } from "./scenarios/latency.js";
import { mail } from "./scenarios/mail.js";
import type { Scenario } from "./scenarios/scenario.js";
import { throughput } from "./scenarios/throughput.js";

const SCENARIOS: Scenario[] = [throughput, latency, mail, largeMail];

const command = new Command("npm run bench --")
  .description("Measures the built server, and exits 1 if it misses a target.")
  .addArgument(new Argument("[scenarios...]", "all, unless some are named").choices(SCENARIOS.map(({ name }) => name)))
  .option("--rounds <count>", "measured rounds for each contender", positiveNumber, 5)
  .option("--profile <folder>", "write a CPU profile of each server there")
  .parse();
const { rounds, profile } = command.opts();
const chosen = SCENARIOS.filter(({ name }) => command.args.length === 0 || command.args.includes(name));

const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
console.log(`Node ${process.version}, ${process.platform} ${process.arch}, ${availableParallelism()} cores, ${memory}`);

for (const scenario of chosen) {
  console.log(`\n${scenario.name}: ${scenario.workload}`);
  const { table, targets } = await scenario.run({ rounds, profile });
  console.table(table);
  for (const { claim, met } of targets) console.log(`${met ? "met" : "MISSED"}: ${claim}`);
  if (targets.some(({ met }) => !met)) process.exitCode = 1;
}

function positiveNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1 up.");
  return Number(text);
}
