import { Command, Option } from "@commander-js/extra-typings";
import { numberFrom } from "../src/cli/command.js";
import { violations } from "./ledger.js";
import { runChaos } from "./run.js";

const options = new Command("npm run chaos --")
  .description("Runs the built server through faults under load, and exits 1 if it breaks a promise.")
  .option("--seed <number>", "chooses the faults, their times and the load", numberFrom(0, 2 ** 32), 1)
  .option("--rounds <count>", "rounds of faults, of 20 to 50 seconds each", numberFrom(1, 100), 3)
  .addOption(
    new Option("--store <store>", "three nodes on PostgreSQL, or one on SQLite")
      .choices(["postgres", "sqlite"] as const)
      .default("postgres" as const),
  )
  .parse()
  .opts();

// Even if a server never answers again.
setTimeout(
  () => {
    console.log("BROKEN: the run did not end in time.");
    process.exit(1);
  },
  (options.rounds * 70 + 240) * 1000,
).unref();

const { ledger, crashes } = await runChaos({
  ...options,
  tell: (line) => console.log(`${new Date().toISOString().slice(11, 23)}  ${line}`),
});
const { log } = ledger.afterwards;
const byAttempt = new Map(log.map((entry) => [`${entry.batch_id} ${entry.attempt}`, Date.parse(entry.at)]));
const cutShort = log.filter(({ outcome, duration_ms }) => outcome === "failed" && duration_ms === null);
const takeovers = cutShort.map(
  ({ batch_id, attempt, at }) => (byAttempt.get(`${batch_id} ${attempt + 1}`) ?? 0) - Date.parse(at),
);
console.table({
  "handoffs accepted": ledger.handoffs.length,
  "… for later": ledger.later.length,
  "… and snoozed": ledger.snoozes.length,
  "hook calls accepted": ledger.hookCalls.length,
  "mails accepted": ledger.mails.length,
  "mails deleted on sight": ledger.tidiedMails.length,
  "wake calls": ledger.wakes.length,
  "claims left to run out": ledger.claims.length,
  "batches given up": log.filter(({ outcome, next_attempt_at }) => outcome === "failed" && !next_attempt_at).length,
  "calls cut short and taken over": cutShort.length,
  "slowest takeover, ms": Math.max(0, ...takeovers),
});

const broken = [...crashes, ...violations(ledger)];
for (const line of broken.slice(0, 20)) console.log(`BROKEN: ${line}`);
console.log(`Seed ${options.seed}: ${broken.length === 0 ? "every promise held" : `${broken.length} broken`}.`);
process.exitCode = broken.length === 0 ? 0 : 1;
