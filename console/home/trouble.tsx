import type { ReactNode } from "react";
import type { LaneState } from "../../src/contract/overview.js";
import { useApi } from "../data/hooks.js";
import { LaneDetail } from "../lanes/lane-table.js";
import { Muted, Section, To } from "../parts/layout.js";
import { Rows } from "../parts/loading.js";
import { Status } from "../parts/status.js";

const MOST_LANES = 200;
const REFRESH_MS = 10_000;

/** A lane that the owner has paused is as they want it. */
function needsOwner({ state, stalled, paused, open_handoffs, open_mail }: LaneState): boolean {
  if (state === "no_runner") return open_handoffs + open_mail > 0;
  return !paused && (stalled || state === "failing" || state === "over_budget");
}

/** Read from the lanes themselves: an alert about one can be closed, or held back, while its cause goes on. */
export function Trouble({ isAllElseDone }: { isAllElseDone: boolean }): ReactNode {
  const lanes = useApi("listLaneStates", { limit: MOST_LANES }, REFRESH_MS).data;
  if (!lanes) return null;
  const stuck = lanes.data.filter(needsOwner);
  const hint = lanes.next_cursor && `Only the ${MOST_LANES} oldest lanes are checked here.`;
  if (stuck.length === 0)
    return (
      isAllElseDone && (
        <Section title="Nothing is waiting for you" hint={hint}>
          <Muted>
            Approvals, held mail, handoffs and mail to you, and lanes that are stuck appear here.{" "}
            <To href="/lanes/owner?closed=yes">See what you have closed</To>
          </Muted>
        </Section>
      )
    );
  return (
    <Section title={`Lanes that need you (${stuck.length})`} hint={hint}>
      <Rows
        label="Lanes that need you"
        rows={stuck}
        keyOf={({ name }) => name}
        columns={{
          lane: ({ name }) => <To href={`/lanes/${name}`}>{name}</To>,
          state: ({ state }) => <Status>{state}</Status>,
          detail: (lane) => <LaneDetail lane={lane} />,
        }}
      />
    </Section>
  );
}
