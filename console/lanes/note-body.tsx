import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Note } from "../../src/contract/handoffs.js";
import { useApi } from "../data/hooks.js";
import { To, Written } from "../parts/layout.js";
import { ServerNotice } from "../parts/sentence.js";

/** Only the server's own words hold links. */
export function NoteBody({ from, body }: Pick<Note, "from" | "body">): ReactNode {
  return from === "wakelane" ? <ServerNotice text={body} /> : <Written>{body}</Written>;
}

/** The way from a notice to the page on which its cause can be dealt with. */
export function NoticeLink({ id }: { id: string }): ReactNode {
  const link = useApi("getHandoff", { id }, false).data?.link;
  return (
    link && (
      <Text size="sm">
        <To href={link}>Open the page about it</To>
      </Text>
    )
  );
}
