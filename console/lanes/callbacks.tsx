import type { ReactNode } from "react";
import { useApi } from "../data/hooks.js";
import { Section } from "../parts/layout.js";
import { Paged, Rows } from "../parts/loading.js";
import { Status, Time } from "../parts/status.js";

/** Shown only for a lane whose MCP host has subscribed. */
export function Callbacks({ lane }: { lane: string }): ReactNode {
  const hasAny = useApi("listCallbacks", { lane, limit: 1 }).data?.data.length;
  if (!hasAny) return null;
  return (
    <Section title="MCP Events" hint="What its hosts have subscribed to. Each ends with its key.">
      <Paged list="listCallbacks" name="callbacks" input={{ lane }} empty="None.">
        {(callbacks) => (
          <Rows
            label="MCP Events"
            rows={callbacks}
            keyOf={({ id }) => id}
            columns={{
              event: ({ event }) => event,
              host: ({ host }) => host,
              status: ({ failing_since }) => <Status>{failing_since ? "failing" : "active"}</Status>,
              cause: ({ last_error }) => last_error?.replace("_", " "),
              "last delivered": ({ delivered_at }) => <Time at={delivered_at} />,
              ends: ({ expires_at }) => <Time at={expires_at} />,
            }}
          />
        )}
      </Paged>
    </Section>
  );
}
