import { Group, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { Redirect, useLocation } from "wouter";
import type { Note, NoteSummary } from "../../src/contract/handoffs.js";
import { api } from "../data/api.js";
import { useApi, useUrlValue } from "../data/hooks.js";
import { NoteFiles } from "../files/note-files.js";
import { SnoozeOrCallOff } from "../later/putting-off.js";
import { Act, SearchBox } from "../parts/actions.js";
import { Muted, Page, Section, To, Written } from "../parts/layout.js";
import { Loaded, Paged, Rows } from "../parts/loading.js";
import { Status, Time, TimeAhead } from "../parts/status.js";
import { Why } from "../parts/why.js";
import { SteerHandoff } from "../steering/handoff-actions.js";
import { SendHandoff } from "./send-handoff.js";

/** A closed handoff and a result show their outcome. */
function statusOf({ status, outcome, deliver_at, closed_at }: NoteSummary): string | null {
  if (!deliver_at) return outcome ?? status;
  if (closed_at) return outcome === "cancelled" && closed_at < deliver_at ? "called off" : (outcome ?? status);
  return Date.parse(deliver_at) > Date.now() ? "scheduled" : status;
}

export function NotesPage(): ReactNode {
  const [q] = useUrlValue("q");
  return (
    <Page title="Notes and threads">
      <Section title={q ? "Results" : "Newest first"}>
        <SearchBox label="Words to find" />
        <Paged list="listNotes" input={{ q }} empty={q ? "No note has all of those words." : "No notes yet."}>
          {(notes) => (
            <Rows
              label="Notes"
              rows={notes}
              keyOf={({ id }) => id}
              columns={{
                summary: ({ summary, thread_id }) => <To href={`/threads/${thread_id}`}>{summary}</To>,
                from: ({ from }) => from,
                to: ({ to }) => to,
                status: (note) => <Status>{statusOf(note) ?? "note"}</Status>,
                when: ({ created_at }) => <Time at={created_at} />,
              }}
            />
          )}
        </Paged>
      </Section>
    </Page>
  );
}

/** For a link from a list that knows a note, but not its thread. */
export function ThreadOfNote({ id }: { id: string }): ReactNode {
  const note = useApi("getNote", { id }, false);
  return <Loaded query={note}>{({ thread_id }) => <Redirect to={`/threads/${thread_id}`} replace />}</Loaded>;
}

export function ThreadPage({ id }: { id: string }): ReactNode {
  const [, navigate] = useLocation();
  return (
    <Page title="Thread">
      <Section title="Conversation">
        <Paged list="getThread" input={{ id }} empty="This thread is empty.">
          {(notes) => (
            <div className="entries">
              {notes.map((note) => (
                <Turn key={note.id} note={note} />
              ))}
            </div>
          )}
        </Paged>
      </Section>
      <Section title="Hand this thread on" hint="A handoff from you starts its count of 20 hops again.">
        <SendHandoff threadId={id} />
      </Section>
      <Section title="Delete this thread" hint="This frees room in the quota of each lane that wrote in it.">
        <Group>
          <Act
            confirm="The thread and all its notes are deleted for good. Its open handoffs end without a result."
            does={() => api.deleteThread({ id }).then(() => navigate("/notes"))}
          >
            Delete thread
          </Act>
        </Group>
      </Section>
    </Page>
  );
}

function Turn({ note }: { note: Note }): ReactNode {
  const { id, from, to, summary, body, status, is_result, hop, created_at, deliver_at, files, attachments } = note;
  const shownStatus = statusOf(note);
  return (
    <Stack component="article" gap={4}>
      <Group justify="space-between" gap="xs">
        <Muted>
          <b>{from}</b>{" "}
          {to ? (
            <>
              {is_result ? "answered" : `handed hop ${hop} to`} <b>{to}</b>
            </>
          ) : is_result ? (
            "noted the result"
          ) : (
            "noted"
          )}{" "}
          · <Time at={created_at} />
          {deliver_at && (
            <>
              {" "}
              · set for <TimeAhead at={deliver_at} />
            </>
          )}
        </Muted>
        <Group gap={6}>
          {shownStatus && <Status>{shownStatus}</Status>}
          {is_result && status === "open" && <Status>open</Status>}
        </Group>
      </Group>
      {!is_result && (
        <Text fw={600} size="sm" className="written">
          {summary}
        </Text>
      )}
      <Written>{body}</Written>
      <NoteFiles files={files} attachments={attachments} />
      {to && <Why id={id} lane={to} isOpen={status === "open"} />}
      {status === "open" && (
        <Group gap="xs">
          <SnoozeOrCallOff id={id} />
          <SteerHandoff handoff={note} />
        </Group>
      )}
    </Stack>
  );
}
