import type { Client } from "../../src/client/client.js";
import type { OperationName, Output } from "../../src/contract/operations.js";
import { isGone } from "./failures.js";

type Checks = { [Name in OperationName]?: (client: Client, answer: Output<Name>) => Promise<boolean> };

const CHECKS: Checks = {
  sendHandoff: async (client, { id }) => (await client.getHandoff({ id })).outcome !== "cancelled",
  closeHandoff: async (client, { id }) => !(await isOpen(client, id)),
  async createPin(client, { id, lane }) {
    const { data, next_cursor } = await client.listPins({ lane: lane ?? undefined, limit: 200 });
    return next_cursor !== null || data.some((pin) => pin.id === id);
  },
  createSchedule: (client, { id }) => client.getSchedule({ id }).then(() => true),
  runSchedule: (client, { last_handoff }) => isOpen(client, last_handoff?.id),
  replayHookCall: (client, { handoff_id }) => isOpen(client, handoff_id),
  claimAddress: (client, { id }) => client.getAddress({ id }).then(() => true),
};

/** Whether what a call did has not been undone, finished or deleted since it gave this answer. */
export async function stillStands(client: Client, name: OperationName, answer: unknown): Promise<boolean> {
  try {
    return (await CHECKS[name]?.(client, answer as never)) ?? true;
  } catch (error) {
    if (isGone(error)) return false;
    throw error;
  }
}

async function isOpen(client: Client, id: string | null | undefined): Promise<boolean> {
  return !id || (await client.getHandoff({ id })).status === "open";
}
