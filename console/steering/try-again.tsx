import { Group } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { showRetried } from "../../src/cli/retry-text.js";
import type { Explanation } from "../../src/contract/work.js";
import { api } from "../data/api.js";
import { useApi } from "../data/hooks.js";
import { isMail } from "../later/putting-off.js";
import { Act } from "../parts/actions.js";
import { Muted } from "../parts/layout.js";

/** A mail does not say whether it has stalled. In these states it may have. */
const MAY_HAVE_STALLED: Explanation["state"][] = ["target_failing", "runs_failing", "never_read", "read"];

/** For all of a lane's stalled work, or with `id` for one piece. What came of it stays in view. */
export function TryAgain({ lane, id, isStalled }: { lane: string; id?: string; isStalled: boolean }): ReactNode {
  const [said, setSaid] = useState<string>();
  if (!isStalled && !said) return null;
  return (
    <Group gap="xs">
      {isStalled && <Act does={() => api.retryWork({ lane, id }).then(showRetried).then(setSaid)}>Try again</Act>}
      <div role="status">{said && <Muted>{said}</Muted>}</div>
    </Group>
  );
}

export function TryOneAgain({ lane, id, state }: { lane: string } & Pick<Explanation, "id" | "state">): ReactNode {
  // Asked first, as it is one request for a whole list.
  if (!useApi("listLaneStates", { name: lane }).data?.data[0]?.stalled) return null;
  if (isMail(id)) return <TryAgain lane={lane} id={id} isStalled={MAY_HAVE_STALLED.includes(state)} />;
  return <TryHandoffAgain lane={lane} id={id} />;
}

function TryHandoffAgain({ lane, id }: { lane: string; id: string }): ReactNode {
  return <TryAgain lane={lane} id={id} isStalled={useApi("getHandoff", { id }).data?.stalled ?? false} />;
}
