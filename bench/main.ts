import { availableParallelism, totalmem } from "node:os";
import { Argument, Command, InvalidArgumentError, Option } from "@commander-js/extra-typings";
import { CONTENDERS } from "./contenders/index.js";
import { stopPostgres } from "./harness/databases.js";
import { rounded } from "./harness/statistics.js";
import { growth } from "./scenarios/growth.js";
import { hanging } from "./scenarios/hanging.js";
import { idle } from "./scenarios/idle.js";
import { largeMail } from "./scenarios/large-mail.js";
import { largeStore } from "./scenarios/large-store.js";
import { latency } from "./scenarios/latency.js";
import { mail } from "./scenarios/mail.js";
import { mailboxes } from "./scenarios/mailboxes.js";
import { backlog } from "./scenarios/neighbours/backlog.js";
import { documents } from "./scenarios/neighbours/documents.js";
import { htmlMail } from "./scenarios/neighbours/html-mail.js";
import { largeNotes } from "./scenarios/neighbours/large-notes.js";
import { mailboxBacklog } from "./scenarios/neighbours/mailbox-backlog.js";
import { manyRecipients } from "./scenarios/neighbours/many-recipients.js";
import { slowNames } from "./scenarios/neighbours/slow-names.js";
import { slowSubscribers } from "./scenarios/neighbours/slow-subscribers.js";
import { wholeAccount } from "./scenarios/neighbours/whole-account.js";
import { reminders } from "./scenarios/reminders.js";
import type { Scenario } from "./scenarios/scenario.js";
import { steady } from "./scenarios/steady.js";
import { streams } from "./scenarios/streams.js";
import { throughput } from "./scenarios/throughput.js";

const NEIGHBOURS = [
  hanging,
  backlog,
  slowSubscribers,
  manyRecipients,
  htmlMail,
  largeMail,
  mailboxBacklog,
  largeNotes,
  documents,
  slowNames,
  wholeAccount,
];
const SCENARIOS: Scenario[] = [
  throughput,
  steady,
  latency,
  mail,
  mailboxes,
  largeStore,
  growth,
  streams,
  idle,
  reminders,
  ...NEIGHBOURS,
];

const command = new Command("npm run bench --")
  .description("Measures the built server, and exits 1 if it misses a target.")
  .addArgument(new Argument("[scenarios...]", "all, unless some are named").choices(SCENARIOS.map(({ name }) => name)))
  .option("--rounds <count>", "measured rounds for each contender", positiveNumber, 5)
  .addOption(new Option("--only <contenders...>", "leave the others out").choices(Object.keys(CONTENDERS)))
  .option("--profile <folder>", "write a CPU profile of each server there")
  .parse();
const options = command.opts();
const chosen = SCENARIOS.filter(({ name }) => command.args.length === 0 || command.args.includes(name));

const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
console.log(`Node ${process.version}, ${process.platform} ${process.arch}, ${availableParallelism()} cores, ${memory}`);

try {
  for (const scenario of chosen) {
    console.log(`\n${scenario.name}: ${scenario.workload}`);
    const { table, targets } = await scenario.run(options);
    console.table(table);
    for (const { claim, figure, met } of targets.filter(({ figure }) => !Number.isNaN(figure))) {
      console.log(`${met ? "met" : "MISSED"}: ${claim} (${rounded(figure, 2)})`);
      if (!met) process.exitCode = 1;
    }
  }
} finally {
  await stopPostgres();
}

function positiveNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1 up.");
  return Number(text);
}
