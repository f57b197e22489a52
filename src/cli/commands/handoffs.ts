import type { Note, NoteSummary, Output } from "../../client/index.js";
import { SetupError } from "../../platform/errors.js";
import { counted } from "../../platform/text.js";
import { attachOption, filesFrom } from "../attach.js";
import { awaitAnswer } from "../await-answer.js";
import { api, listing, numberFrom, type Parent, print, printing, textFrom } from "../command.js";
import { localTime } from "../local-time.js";
import { facts, indented, moreHint, pageTable, say, sayJson, time, warn } from "../output.js";
import { fileFacts } from "../show-files.js";
import { atOption, inOption, whenFrom } from "../when-options.js";

export const NOTE_COLUMNS = {
  id: (note: NoteSummary) => note.id,
  created: (note: NoteSummary) => time(note.created_at),
  from: (note: NoteSummary) => note.from,
  to: (note: NoteSummary) => note.to,
  status: ({ status, outcome, is_result }: NoteSummary) =>
    // A result's summary starts with its outcome, and its status is whether it has been read and closed.
    outcome && outcome !== "done" && !is_result && status ? `${status}, ${outcome}` : status,
  summary: (note: NoteSummary) => (note.is_result ? `Result: ${note.summary}` : note.summary),
};

function showNote(note: Note & { stalled?: boolean }): string {
  const head = facts({
    id: note.id,
    thread: note.thread_id,
    from: note.from,
    to: note.to ?? undefined,
    status: note.status ?? undefined,
    outcome: note.outcome ?? undefined,
    stalled: note.stalled ? `yes; \`wakelane why ${note.id}\` has the cause` : undefined,
    hop: note.hop ?? undefined,
    "result of": note.result_of ?? undefined,
    created: time(note.created_at),
    "set for": note.deliver_at && localTime(note.deliver_at),
    summary: note.summary,
    ...fileFacts(note),
  });
  return note.body ? `${head}\n\n${indented(note.body)}` : head;
}

function showEnd({ id, outcome, is_result }: Note, failed: boolean): string {
  if (is_result) return `Closed ${id}.`;
  if (outcome === "cancelled") return `${id} had been cancelled.`;
  if (outcome === "failed") return failed ? `Closed ${id} as failed.` : `${id} had been closed as failed.`;
  return failed ? `${id} had been closed as done, and stays so.` : `Closed ${id}.`;
}

async function showClosed(closed: Output<"closeHandoff">, failed: boolean): Promise<string> {
  const { result_id, already_answered } = closed;
  const end = showEnd(closed, failed);
  if (!result_id) return end;
  if (already_answered) return `${end} You answered it before, with ${result_id}; nothing more was sent.`;
  const { to } = await api().getNote({ id: result_id });
  return to
    ? `${end} ${to} has the result as ${result_id}.`
    : `${end} The result is kept in its thread as ${result_id}, and is sent to nobody.`;
}

export function addHandoffCommands(program: Parent): void {
  const writing = (name: string, description: string) =>
    printing(program, name, description)
      .option("--body <text>", "the full text")
      .option("--body-file <file>", "read the full text from a file, or with - from standard input")
      .addOption(attachOption())
      .option("--thread <id>", "go on in this thread")
      .option("--idempotency-key <key>", "makes it safe to run this command again");

  writing("send", "hand work to a lane")
    .argument("<lane>")
    .argument("<summary>", "one line, in quotes")
    .option("--about <id>", "your own open work, which then waits for the answer")
    .addOption(inOption("hand it over"))
    .addOption(atOption("hand it over"))
    .option("--wait", "wait for the answer, and print it; exit 1 if the work fails, is cancelled or stalls")
    .option(
      "--timeout <seconds>",
      "with --wait: exit 1 if there is none this long after it is handed over",
      numberFrom(1, 604_800),
      600,
    )
    .action(
      async (to, summary, { json, body, bodyFile, attach, thread, about, idempotencyKey, wait, timeout, ...when }) => {
        const deliver_at = whenFrom(when);
        const sent = await api().sendHandoff(
          {
            to,
            summary,
            body: await textFrom(body, bodyFile),
            files: await filesFrom(attach),
            thread_id: thread,
            about,
            deliver_at,
          },
          { idempotencyKey },
        );
        const saysSent = sent.deliver_at
          ? `${sent.id} will reach ${sent.to} on ${localTime(sent.deliver_at)}, in the thread ${sent.thread_id}.`
          : `Sent ${sent.id} to ${sent.to}, in the thread ${sent.thread_id}.`;
        if (!wait) return print(json, sent, () => saysSent);
        if (!json) warn(`${saysSent} Waiting for the answer.`);
        const { handoff, answer, failure } = await awaitAnswer(api(), sent, timeout);
        if (json) sayJson({ ...handoff, answer });
        if (failure) throw failure;
        if (json) return;
        if (answer && !answer.is_result) warn("This is no result, but a handoff back to you. Yours may still be open.");
        say(answer ? showNote(answer) : `${handoff.to} closed it without an answer.`);
      },
    );

  printing(program, "why", "say why a handoff, a mail or an approval has not been handled, or how a run ended")
    .argument("<id>")
    .action(async (id, { json }) => {
      print(json, await api().explain({ id }), ({ state, why, timeline }) => {
        const steps = Object.entries((state !== "scheduled" && timeline) || {}).map(([step, at]) => [
          step.replace("_at", ""),
          time(at),
        ]);
        const isPutOff = state === "scheduled" || state === "snoozed";
        const sentence = isPutOff ? why.replace(/\d{4}-\d\d-\d\dT[\d:]{8}Z/g, localTime) : why;
        return `${sentence}\n\n${facts(Object.fromEntries(steps))}`.trimEnd();
      });
    });

  listing(program, "inbox", "list your open handoffs, or read one")
    .argument("[id]", "a handoff to read in full")
    .option("--closed", "list those closed in the last 7 days")
    .option("--lane <lane>", "another lane's inbox (owner)")
    .action(async (id, { json, closed, ...filter }) => {
      if (id) return print(json, await api().getHandoff({ id }), showNote);
      const status = closed ? "closed" : "open";
      print(json, await api().listHandoffs({ status, ...filter }), (page) =>
        pageTable(page, NOTE_COLUMNS, `No ${status} handoffs.`),
      );
    });

  printing(program, "close", "close a handoff, with a result for its sender if you give one")
    .argument("<id>")
    .option("--result <text>", "the answer")
    .option("--result-file <file>", "read the answer from a file, or with - from standard input")
    .option("--failed", "it could not be done; say why in the result")
    .addOption(attachOption())
    .action(async (id, { json, result, resultFile, attach, failed = false }) => {
      const input = { id, result: await textFrom(result, resultFile), files: await filesFrom(attach) };
      const closed = await api().closeHandoff({ ...input, outcome: failed ? "failed" : undefined });
      if (json) sayJson(closed);
      else say(await showClosed(closed, failed));
    });

  writing("note", "store a note that wakes nobody")
    .argument("<summary>", "one line, in quotes")
    .action(async (summary, { json, body, bodyFile, attach, thread, idempotencyKey }) => {
      const input = {
        summary,
        body: await textFrom(body, bodyFile),
        files: await filesFrom(attach),
        thread_id: thread,
      };
      print(
        json,
        await api().storeNote(input, { idempotencyKey }),
        (note) => `Stored ${note.id}, in the thread ${note.thread_id}.`,
      );
    });

  listing(program, "notes", "list or search notes and handoffs, newest first")
    .argument("[words...]", "words that must all occur")
    .action(async (words, { json, ...page }) => {
      print(json, await api().listNotes({ q: words.join(" ") || undefined, ...page }), (notes) =>
        pageTable(notes, { thread: (note) => note.thread_id, ...NOTE_COLUMNS }, "No notes."),
      );
    });

  addThreadCommands(program.command("thread").description("read or delete threads"));
}

function addThreadCommands(threads: Parent): void {
  listing(threads, "show", "read a thread in full", true)
    .argument("<id>", "of the thread, or of any note in it")
    .action(async (given, { json, ...page }) => {
      const id = /^\s*note_/i.test(given) ? (await api().getNote({ id: given })).thread_id : given;
      print(
        json,
        await api().getThread({ id, ...page }),
        (thread) => thread.data.map(showNote).join("\n\n") + moreHint(thread),
      );
    });

  printing(threads, "delete", "delete for good one thread, or all that meet every condition (owner)")
    .argument("[id]", "of one thread, whose open handoffs end with it")
    .option("--lane <lane>", "in which this lane wrote")
    .option("--before <date>", "whose last note came before this date or time, in UTC")
    .option("--since <date>", "that began at this date or time or later, in UTC")
    .option("--include-open", "also those that have an open handoff")
    .action(async (id, { json, includeOpen, ...filter }) => {
      if (id !== undefined && Object.keys(filter).length > 0)
        throw new SetupError("Give a thread's id or conditions, not both.");
      if (id !== undefined) return print(json, await api().deleteThread({ id }), () => "Deleted 1 thread.");
      print(json, await api().deleteThreads({ ...filter, include_open: includeOpen }), ({ deleted, spared }) => {
        const kept = spared > 0 ? ` Kept ${spared} with open handoffs, which --include-open deletes too.` : "";
        return `Deleted ${counted(deleted, "thread")}.${kept}`;
      });
    });
}
