import type { ReactNode } from "react";
import { sortedByName } from "../../src/client/by-name.js";
import type { LaneState } from "../../src/contract/overview.js";
import { counted } from "../../src/platform/text.js";
import { To } from "../parts/layout.js";
import { Paged, Rows } from "../parts/loading.js";
import { Sentence } from "../parts/sentence.js";
import { Status, Time } from "../parts/status.js";

/** The server's sentence on how a lane is doing. */
export function LaneDetail({ lane: { name, state, detail } }: { lane: LaneState }): ReactNode {
  return (
    <>
      <Sentence text={detail} /> {state === "pull_only" && <To href={`/account?lane=${name}`}>Set a wake target</To>}
    </>
  );
}

export function LaneTable(): ReactNode {
  return (
    <Paged list="listLaneStates" name="lanes" input={{}} empty="No lanes.">
      {(lanes) => (
        <Rows
          label="Lanes"
          rows={sortedByName(lanes)}
          keyOf={({ name }) => name}
          columns={{
            lane: ({ name }) => <To href={`/lanes/${name}`}>{name}</To>,
            state: (lane) => <Status>{lane.state}</Status>,
            detail: (lane) => <LaneDetail lane={lane} />,
            open: ({ open_handoffs, open_mail }) =>
              [open_handoffs > 0 && counted(open_handoffs, "handoff"), open_mail > 0 && counted(open_mail, "mail")]
                .filter(Boolean)
                .join(", "),
            "last wake": ({ last_wake }) => <Time at={last_wake?.at ?? null} />,
          }}
        />
      )}
    </Paged>
  );
}
