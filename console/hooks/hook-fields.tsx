import { Textarea, TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Hook } from "../../src/contract/hooks.js";
import { writeConditions } from "../../src/contract/typed-conditions.js";
import { LaneSelect } from "../parts/lane-select.js";

/** What adding a hook and changing one have in common. */
export function HookFields({ hook }: { hook?: Hook }): ReactNode {
  const [lane, setLane] = useState(hook?.lane);
  return (
    <>
      <TextInput
        name="name"
        label="Name"
        placeholder="ci"
        defaultValue={hook?.name}
        autoCapitalize="none"
        required
        withAsterisk={false}
      />
      <LaneSelect name="lane" label="Lane to wake" {...(hook && { value: lane, onChange: setLane })} />
      <Textarea
        name="when"
        label="Only when"
        description="One condition on each line, and all must match. Put commas between values if any of them will do. Leave it empty for every call."
        placeholder={"event=workflow_run\nworkflow_run.conclusion=failure,timed_out"}
        defaultValue={hook && writeConditions(hook.when).join("\n")}
        autoCapitalize="none"
        spellCheck={false}
        rows={3}
      />
      <Textarea
        name="instructions"
        label="Instructions"
        description="What the agent is to do with a call. It gets the payload as a file."
        defaultValue={hook?.instructions}
        rows={4}
      />
    </>
  );
}
