import { Textarea } from "@mantine/core";
import type { ReactNode } from "react";
import type { Note } from "../../src/contract/handoffs.js";
import { api } from "../data/api.js";
import { useAttaching } from "../files/attach.js";
import { Form } from "../parts/actions.js";
import { To, Written } from "../parts/layout.js";
import { announce } from "../parts/notices.js";

export function AnswerForm({ question, beside }: { question: Note; beside: ReactNode }): ReactNode {
  const { id, from, thread_id } = question;
  const { picker, sendWith } = useAttaching();
  async function answer(result: string): Promise<void> {
    if (!result.trim()) throw new Error("Write an answer, or press Close to give none.");
    const { already_answered, outcome } = await sendWith((files) => api.closeHandoff({ id, result, files }));
    const thread = <To href={`/threads/${thread_id}`}>Open the thread</To>;
    if (already_answered)
      announce(
        <>
          {from} had been answered already, so this was not sent: <Written>{result}</Written> {thread}
        </>,
        { tone: "bad" },
      );
    else if (outcome === "cancelled")
      announce(
        <>
          The question had been cancelled, so {from} is not woken for your answer. {thread}
        </>,
        { tone: "wait" },
      );
    else
      announce(
        <>
          Your answer went to {from}. {thread}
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
