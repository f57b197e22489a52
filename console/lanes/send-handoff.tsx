import { Textarea, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { api } from "../data/api.js";
import { useRepeatable } from "../data/once.js";
import { useAttaching } from "../files/attach.js";
import { WhenField, whenIn } from "../later/when-field.js";
import { Form } from "../parts/actions.js";
import { LaneSelect } from "../parts/lane-select.js";
import { To } from "../parts/layout.js";
import { Callout, TimeAhead } from "../parts/status.js";

export function SendHandoff({ to, threadId }: { to?: string; threadId?: string }): ReactNode {
  const { picker, sendWith } = useAttaching();
  const send = useRepeatable(api.sendHandoff);
  return (
    <Form
      submit="Send handoff"
      clears
      does={async (field) => {
        const deliver_at = whenIn(field);
        return sendWith((files) =>
          send({
            to: to ?? field("to"),
            summary: field("summary"),
            body: field("body"),
            thread_id: threadId,
            files,
            deliver_at,
          }),
        );
      }}
      done={(sent) => (
        <Callout tone="good">
          {sent.deliver_at ? (
            <>
              It will reach {sent.to} <TimeAhead at={sent.deliver_at} />.
            </>
          ) : (
            `Sent to ${sent.to}.`
          )}{" "}
          {!threadId && <To href={`/threads/${sent.thread_id}`}>Open its thread</To>}
        </Callout>
      )}
    >
      {!to && <LaneSelect name="to" label="To" />}
      <TextInput name="summary" label="Summary" required withAsterisk={false} />
      <Textarea name="body" label="Details" rows={3} resize="vertical" />
      <WhenField label="When" placeholder="Now" />
      {picker}
    </Form>
  );
}
