import { deliveryById, factsOf, viewDelivery } from "../../mail/delivery-rows.js";
import { asHeldNow } from "../../mail/receiving/held-now.js";
import { perform } from "../../operations/perform.js";
import { type Sql, sql } from "../../platform/store/sql.js";
import { shorten } from "../../platform/text.js";
import { HOUR } from "../../platform/time.js";
import { hasNoCard } from "./card-rows.js";
import { fits, type Quote } from "./message.js";
import { type Chat, inConsole, type Topic } from "./topic.js";

/** Anyone can have mail held, so only the newest few arrive, and only so many in an hour. One message stands for the rest. */
const NEWEST = 10;
const MOST_AN_HOUR = 20;

export const heldMail: Topic = {
  async next({ db, now }, chat) {
    const { bot } = chat;
    const lately = sql`created_at > ${now - HOUR} AND created_at <= ${now} AND message_id IS NOT NULL`;
    const sent = await db.count(
      sql`FROM telegram_cards WHERE account_id = ${bot.account_id} AND kind = 'held' AND ${lately}`,
    );
    if (sent >= MOST_AN_HOUR) return undefined;
    const mail = await db.find<{ id: string }>(sql`
      SELECT id FROM (SELECT id, seq ${heldIn(chat)} ORDER BY seq DESC LIMIT ${NEWEST}) AS newest
      WHERE ${hasNoCard(bot, "held", sql`newest.id`)} ORDER BY seq LIMIT 1`);
    return mail?.id;
  },

  round: (id) => sql`(SELECT 'held' FROM deliveries WHERE deliveries.id = ${id} AND status = 'held')`,

  // Its address may move, and Release would then give it to another lane than the card names.
  look: (id) =>
    sql`(SELECT CAST(lane_id AS TEXT) || coalesce(held_code, '') FROM deliveries WHERE deliveries.id = ${id})`,

  async face(context, _chat, id) {
    const delivery = await deliveryById(context, id);
    if (!delivery) return undefined;
    const mail = await viewDelivery(context, await asHeldNow(context, delivery));
    // The address comes first and alone, as a display name can be made to look like another.
    const quotes: Quote[] = [
      [mail.from_proven ? "From (proven)" : "From (not proven)", shorten(mail.from.address, 320)],
      ["To", mail.address],
      ["Subject", shorten(mail.subject, 300)],
      ["Text", mail.text],
    ];
    const isWhole = fits(quotes) && !mail.truncated && mail.attachments.length === 0;
    return {
      heading: `A mail for ${mail.lane} is held. ${mail.held_reason}`,
      quotes,
      footer: [
        ...(isWhole
          ? []
          : [`It has more text or files than are shown here. See all of it ${inConsole(context, `/mail/${id}`)}`]),
        `Release lets ${mail.lane} read all of this one mail. Neither button allows or blocks its sender.`,
      ],
      buttons: { yes: "Release", no: "Reject" },
    };
  },

  async fate(context, _chat, id) {
    const mail = await deliveryById(context, id);
    if (!mail) return { heading: "Deleted." };
    const heading =
      mail.status === "held"
        ? "Rejected, and brought back in a newer message."
        : mail.status === "rejected"
          ? "Rejected."
          : `Released to ${mail.lane}.`;
    const { from, subject } = factsOf(mail);
    return { heading, quotes: [["The held mail", `${from.address}\n${subject}`]] };
  },

  press: ({ services }, { caller }, { object_id: id }, isYes) =>
    perform(services, { name: isYes ? "releaseDelivery" : "rejectDelivery", caller, input: { id } }),
};

export const moreHeldMail: Topic = {
  next: async ({ db }, chat) => ((await db.find(sql`SELECT 1 ${firstUnshown(chat)}`)) ? "more" : undefined),
  round: (_id, chat) => sql`(SELECT 'held' ${firstUnshown(chat)})`,
  face: async (context) => ({
    heading: "More mail is held than is shown here.",
    footer: [
      `The newest ${NEWEST} arrive, and at most ${MOST_AN_HOUR} in an hour. All of it is ${inConsole(context, "/")}`,
    ],
  }),
  fate: async () => ({ heading: "More mail was held. It has all been shown here or decided since." }),
};

function heldIn({ bot }: Chat): Sql {
  return sql`FROM deliveries WHERE deliveries.account_id = ${bot.account_id} AND deliveries.status = 'held'`;
}

function firstUnshown(chat: Chat): Sql {
  return sql`${heldIn(chat)} AND ${hasNoCard(chat.bot, "held", sql`deliveries.id`)} LIMIT 1`;
}
