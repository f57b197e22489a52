// Takes a customer's mail, asks the lane `stock`, and replies. All that it must remember is in the inbox.
import { createClient, work } from "wakelane/client";

const inbox = createClient({ url: process.env.WAKELANE_URL, key: process.env.WAKELANE_KEY });

// A mail comes back each time that something we asked about it is answered. The keys make the sends safe to repeat after a crash.
async function answer({ id, subject, results: [stock], unanswered, decisions }) {
  if (unanswered.length > 0 || decisions.length > 0) return;
  if (!stock) {
    await inbox.sendHandoff(
      { to: "stock", summary: "Check the stock", body: subject, about: id },
      { idempotencyKey: id },
    );
    return console.log("desk: asked stock");
  }
  const text = stock.outcome === "done" ? stock.body : "We could not check our stock. Please ask again later.";
  const reply = await inbox.sendMessage({ reply_to: id, text }, { idempotencyKey: id });
  console.log(`desk: the reply is ${reply.status}`);
}

console.log("desk: ready");
await work(inbox, async (piece) => {
  if (piece.type === "mail") await answer(piece);
  if (piece.type === "decision") console.log(`desk: the owner has ${piece.status} the reply`);
  // A notice says, for example, that a reply did not arrive. This desk can do nothing about that, so it tells the owner.
  if (piece.type === "notice")
    await inbox.sendHandoff({ to: "owner", summary: piece.summary }, { idempotencyKey: piece.id });
});
