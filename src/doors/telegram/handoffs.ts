import { OWNER_LANE } from "../../accounts/caller.js";
import { approvalsWait } from "../../approvals/alert.js";
import { withoutCommands } from "../../contract/notices.js";
import { NOTE_IN_FULL, type NoteRow, viewSummary } from "../../handoffs/note-rows.js";
import type { Item } from "../../inbox/item.js";
import { isOpenIn } from "../../inbox/items.js";
import { timeInWords } from "../../inbox/wording.js";
import { mailIsHeld } from "../../mail/receiving/decide.js";
import { perform } from "../../operations/perform.js";
import type { Context } from "../../platform/runtime/context.js";
import { among, sql } from "../../platform/store/sql.js";
import { hasNoCard } from "./card-rows.js";
import { fits, type Quote } from "./message.js";
import { inConsole, type Topic } from "./topic.js";

/** What these alerts count arrives by itself. */
const DIGESTS = [approvalsWait.name, mailIsHeld.name];

type Handoff = NoteRow & Pick<Item, "put_off" | "deadline" | "link">;

/** All that is handed to the owner: questions, results, and the server's alerts. */
export const handoffs: Topic = {
  async next({ db }, { bot, caller }) {
    const item = await db.find<{ object_id: string }>(sql`
      SELECT object_id FROM items WHERE ${isOpenIn(caller.lane)} AND items.kind = 'handoff'
        AND ${hasNoCard(bot, "handoff", sql`items.object_id`)}
        AND NOT EXISTS (SELECT 1 FROM alerts WHERE account_id = ${bot.account_id} AND cause ${among(DIGESTS)} AND item_seq = items.seq)
      ORDER BY seq LIMIT 1`);
    return item?.object_id;
  },

  // A reopened handoff has a new item. The end of a snooze, and an alert's news, raise the generation.
  round: (id, { caller }) => sql`(
    SELECT CAST(items.seq AS TEXT) || ':' || CAST(items.generation AS TEXT)
    FROM notes JOIN items ON items.seq = notes.item_seq WHERE notes.id = ${id} AND ${isOpenIn(caller.lane)})`,

  look: (id) =>
    sql`(SELECT summary || body FROM notes WHERE notes.id = ${id} AND from_lane_id IS NULL AND source IS NULL)`,

  async face(context, _chat, id) {
    const handoff = await handoffById(context, id);
    if (!handoff) return undefined;
    const { from } = viewSummary(handoff);
    const quotes: Quote[] = [
      ["", handoff.summary],
      ["", isAlert(handoff) ? withoutCommands(handoff.body) : handoff.body],
    ];
    const where = inConsole(context, handoff.link ?? "/");
    const isWhole = fits(quotes) && handoff.files === null;
    const footer = isWhole
      ? handoff.link
        ? [`See more ${where}`]
        : []
      : [`It has more text or files than are shown here. See all of it ${where}`];
    if (isAlert(handoff)) return { heading: "An alert from Wakelane.", quotes, footer, buttons: { no: "Close" } };
    if (handoff.result_of) return { heading: `A result from ${from}.`, quotes, footer, buttons: { no: "Close" } };
    if (!hasAsker(handoff)) {
      const kept = "A reply to this message closes it, and is kept in its thread.";
      return { heading: `For you, from ${from}.`, quotes, footer: [...footer, kept], buttons: { no: "Close" } };
    }
    return {
      heading: `${from} asks you.`,
      quotes,
      footer: [...footer, "Reply to this message to answer. Your reply is the whole answer, and closes the question."],
      buttons: { no: "Close without an answer" },
    };
  },

  async fate(context, { caller }, id) {
    const handoff = await handoffById(context, id);
    if (!handoff) return { heading: "Deleted." };
    const quotes: Quote[] = [["", handoff.summary]];
    if (handoff.to_lane_id !== caller.lane.id) return { heading: `Moved to ${handoff.to_lane}.`, quotes };
    if (handoff.put_off && handoff.deadline)
      return { heading: `Snoozed. It arrives again at ${timeInWords(handoff.deadline)}.`, quotes };
    if (handoff.closed_at === null) return { heading: "It has come up again, in a newer message.", quotes };
    if (handoff.outcome === "cancelled") return { heading: "Cancelled.", quotes };
    if (handoff.outcome === "failed" && !handoff.result_of) return { heading: "Closed as failed.", quotes };
    const answer = await context.db.find(sql`SELECT 1 FROM notes WHERE result_of = ${id} AND round = ${handoff.round}`);
    return { heading: answer ? "Answered." : "Closed.", quotes };
  },

  press: ({ services }, { caller }, { object_id: id }) =>
    perform(services, { name: "closeHandoff", caller, input: { id, if_open_with: OWNER_LANE } }),

  async reply(context, { caller }, { object_id: id }, result) {
    const handoff = await handoffById(context, id);
    if (handoff && (isAlert(handoff) || handoff.result_of))
      return { says: "Nothing was sent: an alert or a result takes no answer." };
    const closed = await perform(context.services, {
      name: "closeHandoff",
      caller,
      input: { id, result, if_open_with: OWNER_LANE },
    });
    return {
      says:
        handoff && hasAsker(handoff)
          ? `Your answer went to ${closed.from}.`
          : "It is closed, and your reply is kept in its thread.",
    };
  },
};

/** A schedule and a hook read no answers, and the owner's own reminder asks nothing. */
function hasAsker({ from_lane_id, to_lane_id, deliver_at }: Handoff): boolean {
  return from_lane_id !== null && !(from_lane_id === to_lane_id && deliver_at !== null);
}

function isAlert({ from_lane_id, source }: Handoff): boolean {
  return from_lane_id === null && source === null;
}

function handoffById({ db }: Context, id: string): Promise<Handoff | undefined> {
  return db.find(sql`
    SELECT ${NOTE_IN_FULL}, items.put_off, items.deadline, items.link
    FROM notes JOIN items ON items.seq = notes.item_seq WHERE notes.id = ${id}`);
}
