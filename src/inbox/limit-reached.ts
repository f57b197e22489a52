import { Refusal } from "../platform/errors.js";
import { type Services, transact, type WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import type { Alert } from "./alerts.js";
import { review } from "./alerts.js";

/** A refusal that only the owner can lift, and so must hear of. */
export class OwnerMustHear extends Refusal {
  constructor(
    code: string,
    message: string,
    /** `lane` is the one that is refused. */
    readonly tell: (context: WriteContext, lane: LaneRef) => Promise<void>,
  ) {
    super(409, code, message);
  }
}

/** The alert's subject is the lane that is refused. */
export class LimitReached extends OwnerMustHear {
  constructor(message: string, alert: Alert) {
    super("limit_reached", message, async (context, lane) =>
      review(context, alert, lane.account_id, lane.id, { isNews: true }),
    );
  }
}

/** Throws the error on. A refusal has undone its transaction, so the telling gets one of its own. */
export async function tellIfLimitReached(
  services: Services,
  { lane }: { lane: LaneRef },
  error: unknown,
): Promise<never> {
  if (error instanceof OwnerMustHear) await transact(services, (context) => error.tell(context, lane));
  throw error;
}
