import { Group, Spoiler, Stack, Text, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import type { Note } from "../../src/contract/handoffs.js";
import { api } from "../data/api.js";
import { useApi } from "../data/hooks.js";
import { useAttaching } from "../files/attach.js";
import { NoteFiles } from "../files/note-files.js";
import { Snooze } from "../later/putting-off.js";
import { Act, Form } from "../parts/actions.js";
import { Muted, To, Written } from "../parts/layout.js";
import { Loaded } from "../parts/loading.js";
import { Status, Time } from "../parts/status.js";
import { Why } from "../parts/why.js";
import { SteerHandoff } from "../steering/handoff-actions.js";

/** The server, a schedule and a hook read no answers, and nor does the owner of their own reminder. */
function awaitsOwnersAnswer({ from, to, is_result, deliver_at }: Note): boolean {
  const isFromLane = from !== "wakelane" && !from.includes(":");
  return to === "owner" && !is_result && isFromLane && !(from === to && deliver_at);
}

/** Only for the server's own words: an alert about failing runs names the last of them. */
function RunLink({ notice }: { notice: string }): ReactNode {
  const [id] = /\brun_[0-9a-f]{16,32}\b/.exec(notice) ?? [];
  return (
    id && (
      <Text size="sm">
        <To href={`/runs/${id}`}>See what the run printed</To>
      </Text>
    )
  );
}

export function OpenHandoff({ id }: { id: string }): ReactNode {
  const handoff = useApi("getHandoff", { id }, false);
  const { picker, sendWith } = useAttaching();
  const close = (
    <Act size="sm" does={() => api.closeHandoff({ id })}>
      Close
    </Act>
  );
  const others = (
    <>
      <Snooze id={id} size="sm" />
      {handoff.data && <SteerHandoff handoff={handoff.data} size="sm" />}
    </>
  );
  return (
    <Stack component="article" gap={6}>
      <Loaded query={handoff}>
        {({ from, to, summary, body, thread_id, is_result, outcome, created_at, files, attachments }) => (
          <>
            <Text fw={600} size="sm">
              <To href={`/threads/${thread_id}`}>{summary}</To>
            </Text>
            <Muted>
              {is_result ? "Result from" : "From"} {from} · <Time at={created_at} />{" "}
              {outcome && <Status>{outcome}</Status>}
            </Muted>
            {body !== summary && (
              <Spoiler maxHeight={110} showLabel="Show all" hideLabel="Show less" fz="sm">
                <Written>{body}</Written>
              </Spoiler>
            )}
            {from === "wakelane" && <RunLink notice={body} />}
            <NoteFiles files={files} attachments={attachments} />
            {to !== "owner" && <Why id={id} lane={to} isOpen />}
            {handoff.data && awaitsOwnersAnswer(handoff.data) ? (
              <>
                <Form
                  inline
                  submit="Answer and close"
                  beside={
                    <>
                      {close}
                      {others}
                    </>
                  }
                  does={(field) => sendWith((files) => api.closeHandoff({ id, result: field("result"), files }))}
                >
                  <TextInput
                    name="result"
                    aria-label={`Your answer to ${from}`}
                    placeholder="Your answer"
                    flex="1 1 14rem"
                    required
                  />
                </Form>
                {picker}
              </>
            ) : (
              <Group gap="xs">
                {close}
                {others}
              </Group>
            )}
          </>
        )}
      </Loaded>
    </Stack>
  );
}
