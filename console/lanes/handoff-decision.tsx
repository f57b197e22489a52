import { Group } from "@mantine/core";
import type { ReactNode } from "react";
import type { Note } from "../../src/contract/handoffs.js";
import { api } from "../data/api.js";
import { Act } from "../parts/actions.js";
import { Decidable } from "../parts/unsent.js";
import { SteerHandoff } from "../steering/handoff-actions.js";
import { announceEnded } from "../steering/reopen.js";
import { AnswerForm } from "./answer-form.js";

/** The server, a schedule and a hook read no answers, and nor does the owner of their own reminder. */
function awaitsOwnersAnswer({ from, to, is_result, deliver_at }: Note): boolean {
  const isFromLane = from !== "wakelane" && !from.includes(":");
  return to === "owner" && !is_result && isFromLane && !(from === to && deliver_at);
}

interface HandoffDecisionProps {
  note: Note;
  size: "xs" | "sm";
  canClose: boolean;
  /** The button that puts it off. */
  children: ReactNode;
}

/** All that can be done with an open handoff, in an inbox or in its thread. */
export function HandoffDecision({ note, size, canClose, children }: HandoffDecisionProps): ReactNode {
  const { id, to, summary } = note;
  const actions = (
    <>
      {canClose && (
        <Act
          size={size}
          does={() => api.closeHandoff({ id, if_open_with: to }).then(() => announceEnded(note, "Closed"))}
        >
          Close
        </Act>
      )}
      {children}
      <SteerHandoff handoff={note} size={size} />
    </>
  );
  return (
    <Decidable key={to} id={id} lane={to} name={summary}>
      {canClose && awaitsOwnersAnswer(note) ? (
        <AnswerForm question={note} beside={actions} />
      ) : (
        <Group gap="xs">{actions}</Group>
      )}
    </Decidable>
  );
}
