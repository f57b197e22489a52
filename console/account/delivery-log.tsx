import type { ReactNode } from "react";
import type { AttemptView } from "../../src/contract/fields.js";
import type { WakeAttempt } from "../../src/contract/wake.js";
import { counted } from "../../src/platform/text.js";
import { api } from "../data/api.js";
import { Act } from "../parts/actions.js";
import { To } from "../parts/layout.js";
import { Paged, Rows } from "../parts/loading.js";
import { Status, Time } from "../parts/status.js";

export const ATTEMPT_COLUMNS: Record<string, (attempt: AttemptView) => ReactNode> = {
  attempt: ({ attempt }) => attempt,
  outcome: ({ outcome }) => <Status>{outcome}</Status>,
  status: ({ http_status }) => http_status,
  took: ({ duration_ms }) => duration_ms !== null && `${duration_ms} ms`,
  cause: ({ error }) => error,
  "next try": ({ next_attempt_at }) => <Time at={next_attempt_at} />,
};

export function DeliveryLog({ lane }: { lane?: string }): ReactNode {
  return (
    <Paged
      list="listWakes"
      name="log"
      input={{ lane, limit: 10 }}
      refreshMs={1500}
      empty="No wakes yet. Save a target, then send its lane a handoff."
    >
      {(attempts) => (
        <Rows<WakeAttempt>
          label="Delivery log"
          rows={attempts}
          keyOf={({ batch_id, attempt }) => `${batch_id} ${attempt}`}
          columns={{
            when: ({ at }) => <Time at={at} />,
            ...(!lane && { lane: (attempt: WakeAttempt) => <To href={`/lanes/${attempt.lane}`}>{attempt.lane}</To> }),
            carries: describeLoad,
            ...ATTEMPT_COLUMNS,
            status: ({ kind, batch_id, http_status, exit_code }) =>
              kind === "run" ? (
                <To href={`/runs/${batch_id}`}>run{exit_code !== null && `, exit ${exit_code}`}</To>
              ) : (
                http_status
              ),
            action: ({ can_retry, batch_id }) => can_retry && <Act does={() => api.retryWake({ batch_id })}>Retry</Act>,
          }}
        />
      )}
    </Paged>
  );
}

function describeLoad({ test, count, handoff_ids, mail_ids, approval_ids }: WakeAttempt): string {
  if (test) return "a test";
  const kinds = [
    [handoff_ids, "handoff"],
    [mail_ids, "mail"],
    [approval_ids, "decision"],
  ] as const;
  const only = kinds.filter(([ids]) => ids.length > 0);
  return counted(count, only.length === 1 && only[0] ? only[0][1] : "item");
}
