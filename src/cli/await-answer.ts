import { setTimeout } from "node:timers/promises";
import type { Client } from "../client/client.js";
import { mayPass } from "../client/transport.js";
import type { Note } from "../contract/handoffs.js";
import { messageOf, SetupError } from "../platform/errors.js";
import { counted } from "../platform/text.js";
import { SECOND } from "../platform/time.js";

const POLL_SECONDS = 10;

/** Resolves to the answer, to null if the handoff is closed without one, and rejects when the time is up. */
export async function awaitAnswer(client: Client, sent: Note, seconds: number): Promise<Note | null> {
  // Nobody can answer a handoff before it is handed over.
  const startsAt = Math.max(Date.now(), sent.deliver_at ? Date.parse(sent.deliver_at) : 0);
  const endsAt = startsAt + seconds * SECOND;
  for (;;) {
    try {
      const answer = await answerBy(client, sent, endsAt);
      if (answer !== undefined) return answer;
      throw new SetupError(
        `It has no answer after ${counted(seconds, "second")}. ${(await client.explain({ id: sent.id })).why}`,
      );
    } catch (error) {
      // The server may only be restarting. And whatever went wrong, nobody must take it for a failed send.
      if (!mayPass(error) || Date.now() >= endsAt) throw new SetupError(`${sent.id} was sent. ${messageOf(error)}`);
      await setTimeout(SECOND);
    }
  }
}

async function answerBy(client: Client, sent: Note, endsAt: number): Promise<Note | null | undefined> {
  for (let after = sent.id; ; ) {
    // Asked first: a result is stored before its handoff is closed, so one that exists is then sure to be read.
    const isClosed = (await client.getHandoff({ id: sent.id })).status === "closed";
    const wait = isClosed ? 0 : Math.min(POLL_SECONDS, Math.max(0, endsAt - Date.now()) / SECOND);
    const { data, next_cursor } = await client.getThread({ id: sent.thread_id, after, wait });
    const answer = data.find(({ to, result_of }) => (result_of ? result_of === sent.id : to === sent.from));
    // A result has been taken by whoever waited for it. A question is theirs to close.
    if (answer?.is_result && answer.to) await client.closeHandoff({ id: answer.id });
    if (answer) return answer;
    after = data.at(-1)?.id ?? after;
    if (next_cursor) continue;
    if (isClosed) return null;
    if (Date.now() >= endsAt) return undefined;
  }
}
