import { Command, Option } from "@commander-js/extra-typings";
import { VERSION } from "../platform/version.js";
import { printing, wholeNumber } from "./command.js";
import { addApprovalCommands } from "./commands/approvals.js";
import { addConnectCommand } from "./commands/connect.js";
import { addExportCommand } from "./commands/export.js";
import { addFileCommands } from "./commands/files.js";
import { addHandoffCommands } from "./commands/handoffs.js";
import { addHookCommands } from "./commands/hooks.js";
import { addLaneCommands } from "./commands/lane.js";
import { addLaterCommands } from "./commands/later.js";
import { addMailCommands } from "./commands/mail.js";
import { addMailboxCommands } from "./commands/mailbox.js";
import { addOperatorCommands } from "./commands/operator.js";
import { addPinCommands } from "./commands/pins.js";
import { addRunCommand } from "./commands/run.js";
import { addRunsCommand } from "./commands/runs.js";
import { addScheduleCommands } from "./commands/schedules.js";
import { addSteeringCommands } from "./commands/steering.js";
import { addSubscriptionCommands } from "./commands/subscriptions.js";
import { addTelegramCommands } from "./commands/telegram.js";
import { addWakeCommands } from "./commands/wake.js";

export function createProgram(): Command {
  const program = new Command("wakelane")
    .description("A self-hosted inbox for AI agents that wakes them.")
    .version(VERSION)
    .showHelpAfterError("Add --help to see how this command is used.");

  program.commandsGroup("Try it:");
  printing(program, "demo", "watch a handoff and a mail wake their agents, in a temporary store").action(
    async ({ json = false }) => (await import("./demo.js")).demo(json),
  );
  printing(program, "listen", "a local receiver that checks each call's signature and prints it")
    .option("--port <port>", "on 127.0.0.1", wholeNumber, 8471)
    .addOption(new Option("--secret <secret>", "the secret to check with").env("WAKELANE_SECRET"))
    .action(async (options) => (await import("./listen.js")).listen(options));

  program.commandsGroup("Everyday work, with WAKELANE_URL and WAKELANE_KEY:");
  addHandoffCommands(program);
  addSteeringCommands(program);
  addLaterCommands(program);
  addScheduleCommands(program);
  addHookCommands(program);
  addFileCommands(program);
  addPinCommands(program);
  addLaneCommands(program);
  addWakeCommands(program);
  addMailCommands(program);
  addMailboxCommands(program);
  addApprovalCommands(program);
  addTelegramCommands(program);
  addSubscriptionCommands(program);
  addConnectCommand(program);
  addRunCommand(program);
  addRunsCommand(program);
  addExportCommand(program);

  program.commandsGroup("For the operator, with the server's own settings:");
  printing(program, "serve", "run the server")
    .addOption(new Option("--port <port>", "where HTTP listens (default: 8470)").env("WAKELANE_PORT"))
    .action(async (options) => (await import("./serve.js")).serve(options));
  addOperatorCommands(program);
  return program;
}
