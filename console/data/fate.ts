import { api } from "./api.js";
import { isGone } from "./failures.js";

/** A handoff, an approval or a schedule, as the person saw it. */
export interface Subject {
  id: string;
  /** Of a handoff: the lane that had it. */
  lane?: string | null;
}

/** Asks the server what has become of it. Null while it is as it was seen. */
export async function fateOf(subject: Subject): Promise<"dealt with" | "deleted" | null> {
  try {
    return (await isAsSeen(subject)) ? null : "dealt with";
  } catch (error) {
    if (isGone(error)) return "deleted";
    throw error;
  }
}

async function isAsSeen({ id, lane }: Subject): Promise<boolean> {
  if (id.startsWith("apr_")) return (await api.getApproval({ id })).status === "pending";
  if (id.startsWith("sch_")) return api.getSchedule({ id }).then(() => true);
  const { status, to } = await api.getHandoff({ id });
  return status === "open" && to === lane;
}
