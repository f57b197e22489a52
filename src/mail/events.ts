import type { Item } from "../inbox/item.js";
import type { DeliveryRow } from "./delivery-rows.js";

export interface ApprovalRequest {
  id: string;
  keyId: string;
  addressId: string | null;
  /** The send that waits for it, unless it is a question. */
  deliveryId: string | null;
  summary: string;
  body: string;
  reasons: string[];
  /** The lane's work that waits for the decision. */
  work: Item[];
  /** The work that it is for, if that is not the first of those. */
  about?: string | undefined;
}

declare module "../platform/runtime/events.js" {
  interface EventDetails {
    "key.selection_changed": object;
    /** The address that is `object_id` is about to leave this lane. */
    "address.left": { reason: string };
    "address.given_up": object;
    "send.needs_approval": { request: ApprovalRequest };
    /** `object_id` is the approval of a send that has reached nobody. */
    "send.came_to_nothing": { reason: string };
    /** It has missed a recipient, and no failed approval says so. `isChronic` if mail to them keeps failing. */
    "send.failed": { delivery: DeliveryRow; isChronic: boolean };
  }
}
