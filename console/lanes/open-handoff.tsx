import { Spoiler, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Note } from "../../src/contract/handoffs.js";
import { useApi } from "../data/hooks.js";
import { NoteFiles } from "../files/note-files.js";
import { Snooze } from "../later/putting-off.js";
import { Muted, To } from "../parts/layout.js";
import { Loaded } from "../parts/loading.js";
import { Scope } from "../parts/scope.js";
import { Status, Time } from "../parts/status.js";
import { Why } from "../parts/why.js";
import { HandoffDecision } from "./handoff-decision.js";
import { NoteBody, NoticeLink } from "./note-body.js";
import { placeOf } from "./note-pages.js";

/** It is shown and acted on as work of the inbox that lists it, even if it has just been moved out of that. */
export function OpenHandoff({ id, lane = "owner" }: { id: string; lane?: string }): ReactNode {
  const handoff = useApi("getHandoff", { id });
  return (
    <Stack component="article" gap={6}>
      <Scope name={id}>
        <Loaded query={handoff}>{(note) => <Handoff note={{ ...note, to: lane }} />}</Loaded>
      </Scope>
    </Stack>
  );
}

function Handoff({ note }: { note: Note }): ReactNode {
  const { id, from, to, summary, body, is_result, outcome, created_at, files, attachments } = note;
  return (
    <>
      <Text fw={600} size="sm">
        <To href={placeOf(note)}>{summary}</To>
      </Text>
      <Muted>
        {is_result ? "Result from" : "From"} {from} · <Time at={created_at} /> {outcome && <Status>{outcome}</Status>}
      </Muted>
      {body !== summary && (
        <Spoiler maxHeight={110} showLabel="Show all" hideLabel="Show less" fz="sm">
          <NoteBody from={from} body={body} />
        </Spoiler>
      )}
      {from === "wakelane" && <NoticeLink id={id} />}
      <NoteFiles files={files} attachments={attachments} />
      {to !== "owner" && <Why id={id} lane={to} isOpen />}
      <HandoffDecision note={note} size="sm" canClose>
        <Snooze id={id} lane={to} size="sm" />
      </HandoffDecision>
    </>
  );
}
