import type { z } from "zod";
import { accountOperations } from "./accounts.js";
import { handoffOperations } from "./handoffs.js";
import { wakeOperations } from "./wake.js";

export const operationGroups = {
  Accounts: accountOperations,
  Handoffs: handoffOperations,
  Wakes: wakeOperations,
};

export const operations: typeof accountOperations & typeof handoffOperations & typeof wakeOperations = {
  ...accountOperations,
  ...handoffOperations,
  ...wakeOperations,
};

export type OperationName = keyof typeof operations;

export const operationNames = Object.keys(operations) as OperationName[];

/** What a caller gives. */
export type Arguments<Name extends OperationName> = z.input<(typeof operations)[Name]["input"]>;
/** The same, checked and with its defaults filled in. */
export type Input<Name extends OperationName> = z.output<(typeof operations)[Name]["input"]>;
export type Output<Name extends OperationName> = z.output<(typeof operations)[Name]["output"]>;
