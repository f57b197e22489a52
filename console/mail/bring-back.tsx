import type { ReactNode } from "react";
import type { DeliverySummary } from "../../src/contract/deliveries.js";
import { api } from "../data/api.js";
import { Act } from "../parts/actions.js";
import { announce } from "../parts/notices.js";
import { nameOf } from "./message.js";

export function CloseMail({ mail }: { mail: DeliverySummary }): ReactNode {
  const { id, lane } = mail;
  async function close(): Promise<void> {
    await api.closeDelivery({ id });
    const effect = lane === "owner" ? "" : ` It is no longer work for ${lane}.`;
    announce(`Closed ${nameOf(mail)}.${effect}`, { undo: () => api.reopenDelivery({ id }) });
  }
  return <Act does={close}>Close</Act>;
}

/** Shows only for mail that was rejected or closed. */
export function BringBack({ mail }: { mail: DeliverySummary }): ReactNode {
  const { id, status, closed_at, lane } = mail;
  if (status !== "rejected" && !(status === "delivered" && closed_at)) return null;
  async function bringBack(): Promise<void> {
    const now = await api.reopenDelivery({ id });
    announce(`Brought back ${nameOf(mail)}. It waits for ${now.status === "delivered" ? lane : "your decision"}.`);
  }
  return <Act does={bringBack}>Bring back</Act>;
}
