import type { Caller } from "../accounts/caller.js";
import type { Input, OperationName, Output } from "../api/operations.js";
import type { Context, WriteContext } from "../core/context.js";

type Work<C, Name extends OperationName> = (context: C, caller: Caller, input: Input<Name>) => Promise<Output<Name>>;

export type Handler<Name extends OperationName> =
  /** Runs in one transaction, so a refusal changes nothing. */
  | { write: Work<WriteContext, Name> }
  /** Runs outside any. It only reads, or it must call out and opens a transaction of its own. */
  | { run: Work<Context, Name> };

export type Handlers = { [Name in OperationName]: Handler<Name> };
