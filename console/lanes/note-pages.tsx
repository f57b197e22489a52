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
import { Scope } from "../parts/scope.js";
import { Status, Time, TimeAhead } from "../parts/status.js";
import { Why } from "../parts/why.js";
import { Reopen } from "../steering/reopen.js";
import { HandoffDecision } from "./handoff-decision.js";
import { NoteBody, NoticeLink } from "./note-body.js";
import { SendHandoff } from "./send-handoff.js";

const NOTES_ON_A_PAGE = 25;

/** A closed handoff and a result show their outcome. */
function statusOf({ status, outcome, deliver_at, closed_at }: NoteSummary): string | null {
  if (!deliver_at) return outcome ?? status;
  if (closed_at) return outcome === "cancelled" && closed_at < deliver_at ? "called off" : (outcome ?? status);
  return Date.parse(deliver_at) > Date.now() ? "scheduled" : status;
}

/** The page of a note's thread, opened at that note. */
export function placeOf({ id, thread_id }: Pick<NoteSummary, "id" | "thread_id">): string {
  return `/threads/${thread_id}?note=${id}`;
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
                summary: (note) => (
                  <>
                    <To href={placeOf(note)}>{note.summary}</To>
                    {note.excerpt && <Written>{note.excerpt}</Written>}
                  </>
                ),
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
  return <Loaded query={note}>{(found) => <Redirect to={placeOf(found)} replace />}</Loaded>;
}

/** The one lane that has put something to the owner here. Its open questions come first. */
function askerIn(notes: Note[]): string | undefined {
  const asked = notes.filter(
    ({ from, to }) => to === "owner" && !["owner", "wakelane"].includes(from) && !from.includes(":"),
  );
  const open = asked.filter(({ status }) => status === "open");
  const [asker, ...others] = new Set((open.length > 0 ? open : asked).map(({ from }) => from));
  return others.length === 0 ? asker : undefined;
}

export function ThreadPage({ id }: { id: string }): ReactNode {
  const [, navigate] = useLocation();
  const [sought] = useUrlValue("note");
  const start = useApi("getThread", { id, limit: NOTES_ON_A_PAGE });
  return (
    <Page title="Thread">
      <Section title="Conversation">
        <Loaded query={start}>
          {({ data }) => {
            const after = data.some((note) => note.id === sought) ? undefined : sought;
            return (
              <>
                {after && <LaterStart threadId={id} noteId={after} />}
                <Paged
                  list="getThread"
                  input={{ id, after, limit: NOTES_ON_A_PAGE }}
                  empty={!after && "This thread is empty."}
                >
                  {(notes) => (
                    <div className="entries">
                      {notes.map((note) => (
                        <Turn key={note.id} note={note} isSought={note.id === sought} />
                      ))}
                    </div>
                  )}
                </Paged>
              </>
            );
          }}
        </Loaded>
      </Section>
      <Section
        title="Hand this thread on"
        hint="This sends new work, and leaves any question above open. A handoff from you starts its count of 20 hops again."
      >
        {start.data && (
          <SendHandoff threadId={id} suggested={start.data.next_cursor ? undefined : askerIn(start.data.data)} />
        )}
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

/** The note that was sought, when it lies beyond the thread's first page. */
function LaterStart({ threadId, noteId }: { threadId: string; noteId: string }): ReactNode {
  const note = useApi("getNote", { id: noteId });
  const [cursor] = useUrlValue("cursor");
  return (
    <>
      <Muted>
        Earlier notes are left out. <To href={`/threads/${threadId}`}>Read from the start</To>
      </Muted>
      {!cursor && <Loaded query={note}>{(found) => <Turn note={found} isSought />}</Loaded>}
    </>
  );
}

function reveal(turn: HTMLElement | null): void {
  turn?.scrollIntoView({ block: "nearest" });
  turn?.focus({ preventScroll: true });
}

const SOUGHT = {
  ref: reveal,
  tabIndex: -1,
  "aria-current": true,
  pl: "sm",
  style: { borderLeft: "3px solid var(--mantine-primary-color-filled)" },
};

function Turn({ note, isSought }: { note: Note; isSought: boolean }): ReactNode {
  const { id, from, to, summary, body, status, is_result, hop, created_at, deliver_at, files, attachments } = note;
  const shownStatus = statusOf(note);
  const isOwners = to === "owner" && shownStatus !== "scheduled";
  return (
    <Stack component="article" gap={4} {...(isSought && SOUGHT)}>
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
        {shownStatus && <Status>{shownStatus}</Status>}
      </Group>
      {!is_result && (
        <Text fw={600} size="sm" className="written">
          {summary}
        </Text>
      )}
      <NoteBody from={from} body={body} />
      {from === "wakelane" && to && <NoticeLink id={id} />}
      <NoteFiles files={files} attachments={attachments} />
      {to && <Why id={id} lane={to} isOpen={status === "open"} />}
      {status === "open" && (
        <Scope name={id}>
          <HandoffDecision note={note} size={isOwners ? "sm" : "xs"} canClose={isOwners}>
            <SnoozeOrCallOff id={id} lane={to} size={isOwners ? "sm" : "xs"} />
          </HandoffDecision>
        </Scope>
      )}
      {status === "closed" && (
        <Group>
          <Reopen handoff={note} />
        </Group>
      )}
    </Stack>
  );
}
