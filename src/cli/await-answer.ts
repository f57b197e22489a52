import { setTimeout } from "node:timers/promises";
import type { Client } from "../client/client.js";
import { mayPass } from "../client/transport.js";
import type { Note } from "../contract/handoffs.js";
import type { Output } from "../contract/operations.js";
import { codeOf, messageOf, SetupError } from "../platform/errors.js";
import { counted } from "../platform/text.js";
import { SECOND } from "../platform/time.js";

const POLL_SECONDS = 10;
const NOTICE_COMES_WITHIN = 10 * SECOND;

type Handoff = Output<"getHandoff">;

export interface Ending {
  /** As it is now. */
  handoff: Handoff | (Omit<Note, "status"> & { status: "deleted" });
  answer: Note | null;
  failure?: Undone;
}

/** The handoff was sent, and its work will not be done. */
export class Undone extends SetupError {
  constructor(
    readonly code: "failed" | "cancelled" | "stalled" | "deleted",
    message: string,
  ) {
    super(message);
  }
}

/** Resolves once the handoff is answered or has come to an end, and rejects when the time is up. */
export async function awaitAnswer(client: Client, sent: Note, seconds: number): Promise<Ending> {
  // Nobody can answer a handoff before it is handed over.
  const startsAt = Math.max(Date.now(), sent.deliver_at ? Date.parse(sent.deliver_at) : 0);
  const endsAt = startsAt + seconds * SECOND;
  for (;;) {
    try {
      const ending = await endingBy(client, sent, endsAt);
      if (ending) return ending;
      throw new SetupError(
        `It has no answer after ${counted(seconds, "second")}. ${(await client.explain({ id: sent.id })).why}`,
      );
    } catch (error) {
      if (codeOf(error) === "not_found") {
        const failure = new Undone("deleted", `${sent.id} was deleted with its thread.`);
        return { handoff: { ...sent, status: "deleted" }, answer: null, failure };
      }
      // The server may only be restarting. And whatever went wrong, nobody must take it for a failed send.
      if (!mayPass(error) || Date.now() >= endsAt) throw new SetupError(`${sent.id} was sent. ${messageOf(error)}`);
      await setTimeout(SECOND);
    }
  }
}

async function endingBy(client: Client, sent: Note, endsAt: number): Promise<Ending | undefined> {
  const notes: Note[] = [];
  let noticeDueBy: number | undefined;
  for (;;) {
    // Asked first: a result is stored before its handoff is closed, so one that exists is then sure to be read.
    const handoff = await client.getHandoff({ id: sent.id });
    const news = await takeNews(client, sent, notes, 0);
    notes.push(...news);
    const result = notes.find(({ id }) => id === handoff.result_id);
    // It has only just come, or else is from before the handoff was reopened.
    if (!result && news.some(({ result_of }) => result_of === sent.id)) continue;

    const answer = result ?? notes.find((note) => isHandoffBack(note, sent)) ?? null;
    if (answer || handoff.status === "closed") return { handoff, answer, failure: failureOf(handoff, result) };

    // The notice of a stall follows it by a moment, and would be left in the inbox.
    noticeDueBy = handoff.stalled ? (noticeDueBy ?? Date.now() + NOTICE_COMES_WITHIN) : undefined;
    const left = (noticeDueBy ?? endsAt) - Date.now();
    if (handoff.stalled && (left <= 0 || !awaitsNotice(handoff, notes))) {
      const { why } = await client.explain({ id: sent.id });
      return { handoff, answer, failure: new Undone("stalled", `${sent.id} has stalled, and is still open. ${why}`) };
    }
    if (left <= 0) return undefined;
    notes.push(...(await takeNews(client, sent, notes, Math.min(POLL_SECONDS, left / SECOND))));
  }
}

/** Reads on in the thread. A result or a notice has been taken by whoever waited for it. A question is theirs to close. */
async function takeNews(client: Client, sent: Note, known: Note[], wait: number): Promise<Note[]> {
  const after = (known.at(-1) ?? sent).id;
  const { data, next_cursor } = await client.getThread({ id: sent.thread_id, after, wait });
  for (const note of data)
    if (note.status === "open" && (note.result_of === sent.id || isStallNotice(note, sent)))
      await client.closeHandoff({ id: note.id });
  return next_cursor ? [...data, ...(await takeNews(client, sent, data, 0))] : data;
}

function isHandoffBack({ from, to, is_result }: Note, sent: Note): boolean {
  return to === sent.from && from !== "wakelane" && !is_result;
}

function isStallNotice({ from, to, summary }: Note, sent: Note): boolean {
  return from === "wakelane" && to === sent.from && summary.endsWith(sent.id);
}

/** The owner gets none, and nor does a lane that has sent itself the work. One from before a move is of another stall. */
function awaitsNotice(handoff: Handoff, notes: Note[]): boolean {
  const { from, to, timeline } = handoff;
  const isOfThisStall = (note: Note): boolean => isStallNotice(note, handoff) && note.created_at >= timeline.landed_at;
  return from !== "owner" && from !== to && !notes.some(isOfThisStall);
}

function failureOf({ id, to, outcome }: Handoff, result: Note | undefined): Undone | undefined {
  const reason = result?.body.trim() ? `: ${result.body.trim()}` : ", with no reason given.";
  if (outcome === "cancelled")
    return new Undone("cancelled", `${id} was cancelled${result ? ` by ${result.from}` : ""}${reason}`);
  if (outcome === "failed" || result?.outcome === "failed")
    return new Undone("failed", `${result?.from ?? to} closed ${id} as failed${reason}`);
  return undefined;
}
