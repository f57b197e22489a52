import { Button } from "@mantine/core";
import type { ReactNode } from "react";
import { useUrlValue } from "../data/hooks.js";
import { Section, To } from "../parts/layout.js";
import { Paged, Rows } from "../parts/loading.js";
import { Status, Time } from "../parts/status.js";
import { Reopen } from "../steering/reopen.js";
import { OpenHandoff } from "./open-handoff.js";

export function LaneInbox({ lane }: { lane: string }): ReactNode {
  const [showsClosed, setShowsClosed] = useUrlValue("closed");
  return (
    <Section
      title={showsClosed ? "Closed in the last 7 days" : "Open handoffs"}
      aside={
        <Button size="xs" variant="default" onClick={() => setShowsClosed(showsClosed ? null : "yes")}>
          {showsClosed ? "Show open ones" : "Show closed ones"}
        </Button>
      }
    >
      {showsClosed ? (
        <ClosedHandoffs lane={lane} />
      ) : (
        <Paged list="listHandoffs" name="open" input={{ lane, limit: 10 }} empty="Its inbox is empty.">
          {(handoffs) => (
            <div className="entries">
              {handoffs.map(({ id }) => (
                <OpenHandoff key={id} id={id} lane={lane} />
              ))}
            </div>
          )}
        </Paged>
      )}
    </Section>
  );
}

function ClosedHandoffs({ lane }: { lane: string }): ReactNode {
  return (
    <Paged list="listHandoffs" name="closed" input={{ lane, status: "closed" }} empty="None were closed in this time.">
      {(handoffs) => (
        <Rows
          label="Closed handoffs"
          rows={handoffs}
          keyOf={({ id }) => id}
          columns={{
            summary: ({ id, summary }) => <To href={`/notes/${id}`}>{summary}</To>,
            from: ({ from }) => from,
            outcome: ({ outcome }) => outcome && <Status>{outcome}</Status>,
            closed: ({ closed_at }) => <Time at={closed_at} />,
            action: (handoff) => <Reopen handoff={handoff} />,
          }}
        />
      )}
    </Paged>
  );
}
