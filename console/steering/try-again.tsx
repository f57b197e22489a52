import { Group } from "@mantine/core";
import type { ReactNode } from "react";
import { showRetried } from "../../src/cli/retry-text.js";
import { api } from "../data/api.js";
import { useApi } from "../data/hooks.js";
import { Act } from "../parts/actions.js";
import { Muted } from "../parts/layout.js";
import { useOutcome } from "../parts/outcome.js";

/** For all of a lane's stalled work, or with `id` for one piece. */
export function TryAgain({ lane, id, isStalled }: { lane: string; id?: string; isStalled: boolean }): ReactNode {
  const [said, setSaid] = useOutcome();
  if (!isStalled && !said) return null;
  return (
    <Group gap="xs">
      {isStalled && <Act does={() => api.retryWork({ lane, id }).then(showRetried).then(setSaid)}>Try again</Act>}
      <div role="status">{said && <Muted>{said}</Muted>}</div>
    </Group>
  );
}

export function TryOneAgain({ lane, id }: { lane: string; id: string }): ReactNode {
  return <TryAgain lane={lane} id={id} isStalled={useApi("explain", { id }).data?.stalled ?? false} />;
}
