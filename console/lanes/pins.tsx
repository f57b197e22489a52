import { Group, Textarea } from "@mantine/core";
import type { ReactNode } from "react";
import { shorten } from "../../src/platform/text.js";
import { api } from "../data/api.js";
import { Act, Form } from "../parts/actions.js";
import { Muted, Section, Written } from "../parts/layout.js";
import { Paged } from "../parts/loading.js";
import { Callout } from "../parts/status.js";

export function Pins({ lane }: { lane?: string }): ReactNode {
  return (
    <Section title="Pins" hint="Rules that an agent reads before any handoff.">
      <Paged list="listPins" name="pins" input={{ lane }} empty="No pins yet.">
        {(pins) => (
          <div className="entries">
            {pins.map(({ id, text, lane: pinnedTo, fits_mount }) => (
              <Group key={id} justify="space-between" align="start" wrap="nowrap">
                <div>
                  <Written>{text}</Written>
                  <Muted>For {pinnedTo ?? "the whole team"}</Muted>
                  {!fits_mount && (
                    <Callout tone="wait">
                      Agents are not shown this pin when they start: older ones fill the room. Remove one to make room.
                    </Callout>
                  )}
                </div>
                <Act
                  flex="none"
                  confirm={`“${shorten(text, 200)}” will no longer be shown to ${pinnedTo ?? "the team"}.`}
                  does={() => api.deletePin({ id })}
                >
                  Remove pin
                </Act>
              </Group>
            ))}
          </div>
        )}
      </Paged>
      <Form submit="Add pin" clears does={(field) => api.createPin({ text: field("text"), lane })}>
        <Textarea
          name="text"
          label={`New pin for ${lane ?? "the whole team"}`}
          resize="vertical"
          required
          withAsterisk={false}
        />
      </Form>
    </Section>
  );
}
