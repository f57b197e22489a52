import type { z } from "zod";
import { accountOperations } from "./accounts.js";
import { addressOperations } from "./addresses.js";
import { approvalOperations } from "./approvals.js";
import { deliveryOperations } from "./deliveries.js";
import { fileOperations } from "./files.js";
import { handoffOperations } from "./handoffs.js";
import { hookOperations } from "./hooks.js";
import { laterOperations } from "./later.js";
import { mailboxOperations } from "./mailboxes.js";
import { messageOperations } from "./messages.js";
import { overviewOperations } from "./overview.js";
import { readingOperations } from "./reading.js";
import { runOperations } from "./runs.js";
import { scheduleOperations } from "./schedules.js";
import { steeringOperations } from "./steering.js";
import { subscriptionOperations } from "./subscriptions.js";
import { telegramOperations } from "./telegram.js";
import { wakeOperations } from "./wake.js";
import { workOperations } from "./work.js";
import { workerOperations } from "./workers.js";

export const operationGroups = {
  Accounts: accountOperations,
  Handoffs: handoffOperations,
  Later: laterOperations,
  Schedules: scheduleOperations,
  Hooks: hookOperations,
  Files: fileOperations,
  Reading: readingOperations,
  Wakes: wakeOperations,
  Addresses: addressOperations,
  Mailboxes: mailboxOperations,
  Mail: deliveryOperations,
  Sending: messageOperations,
  Approvals: approvalOperations,
  Work: workOperations,
  Steering: steeringOperations,
  Runs: runOperations,
  Workers: workerOperations,
  Events: subscriptionOperations,
  Telegram: telegramOperations,
  Overview: overviewOperations,
};

type Intersection<Union> = (Union extends unknown ? (each: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

export const operations: Intersection<(typeof operationGroups)[keyof typeof operationGroups]> = Object.assign(
  {},
  ...Object.values(operationGroups),
);

export type OperationName = keyof typeof operations;

export const operationNames = Object.keys(operations) as OperationName[];

/** What a caller gives. */
export type Arguments<Name extends OperationName> = z.input<(typeof operations)[Name]["input"]>;
/** The same, checked and with its defaults filled in. */
export type Input<Name extends OperationName> = z.output<(typeof operations)[Name]["input"]>;
export type Output<Name extends OperationName> = z.output<(typeof operations)[Name]["output"]>;
