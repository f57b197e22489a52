import { Textarea } from "@mantine/core";
import type { ReactNode } from "react";
import type { Note } from "../../src/contract/handoffs.js";
import { api } from "../data/api.js";
import { useAttaching } from "../files/attach.js";
import { Form } from "../parts/actions.js";
import { To } from "../parts/layout.js";
import { announce } from "../parts/notices.js";

export function AnswerForm({ question, beside }: { question: Note; beside: ReactNode }): ReactNode {
  const { id, from, to, thread_id } = question;
  const { picker, sendWith } = useAttaching();
  async function answer(result: string): Promise<void> {
    if (!result.trim()) throw new Error("Write an answer, or press Close to give none.");
    await sendWith((files) => api.closeHandoff({ id, if_open_with: to, result, files }));
    announce(
      <>
        Your answer went to {from}. <To href={`/threads/${thread_id}`}>Open the thread</To>
      </>,
    );
  }
  return (
    <Form submit="Answer and close" beside={beside} does={(field) => answer(field("result"))}>
      <Textarea
        name="result"
        aria-label={`Your answer to ${from}`}
        placeholder="Your answer"
        rows={2}
        resize="vertical"
        required
      />
      {picker}
    </Form>
  );
}
