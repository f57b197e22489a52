import type { ReactNode } from "react";
import type { NoteSummary } from "../../src/contract/handoffs.js";
import { api } from "../data/api.js";
import { Act } from "../parts/actions.js";
import { announce } from "../parts/notices.js";

/** Says what has ended a handoff, whose row has just gone, and offers to bring it back. */
export function announceEnded({ id, summary }: Pick<NoteSummary, "id" | "summary">, how: string): void {
  announce(`${how}: “${summary}”`, { undo: () => api.reopenHandoff({ id }) });
}

export function Reopen({ handoff: { id, to, summary } }: { handoff: NoteSummary }): ReactNode {
  return (
    <Act
      confirm={to === "owner" ? undefined : `“${summary}” goes back to ${to}, which is woken for it again.`}
      does={() => api.reopenHandoff({ id }).then(() => announce(`Open again: “${summary}”`))}
    >
      Reopen
    </Act>
  );
}
