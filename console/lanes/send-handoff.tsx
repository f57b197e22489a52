import { Textarea, TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api } from "../data/api.js";
import { useAttaching } from "../files/attach.js";
import { WhenField, whenIn } from "../later/when-field.js";
import { Form } from "../parts/actions.js";
import { LaneSelect } from "../parts/lane-select.js";
import { Muted, To } from "../parts/layout.js";
import { Callout, TimeAhead } from "../parts/status.js";

interface SendHandoffProps {
  /** Leaves no choice of lane. */
  to?: string;
  threadId?: string;
  /** The lane that a reply on the thread is for, if that is clear. */
  suggested?: string | undefined;
}

export function SendHandoff({ to, threadId, suggested }: SendHandoffProps): ReactNode {
  const { picker, sendWith } = useAttaching();
  // Taken once, so that a question that comes in does not turn a half-written reply to another lane.
  const [chosen, choose] = useState(suggested ?? "");
  return (
    <Form
      submit="Send handoff"
      clears
      does={async (field) => {
        const deliver_at = whenIn(field);
        return sendWith((files) =>
          api.sendHandoff({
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
      {!to && <LaneSelect name="to" label="To" {...(threadId && { value: chosen, onChange: choose })} />}
      {threadId && <Muted>{chosen || "The lane that you choose"} can then read all of this thread.</Muted>}
      <TextInput name="summary" label="Summary" required withAsterisk={false} />
      <Textarea name="body" label="Details" rows={3} resize="vertical" />
      <WhenField label="When" placeholder="Now" />
      {picker}
    </Form>
  );
}
