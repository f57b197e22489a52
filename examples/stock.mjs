// Answers questions about the stock.
import { createClient, work } from "wakelane/client";

const STOCK = { bolts: 120, nuts: 0 };
const inbox = createClient({ url: process.env.WAKELANE_URL, key: process.env.WAKELANE_KEY });

console.log("stock: ready");
await work(inbox, ({ type, body }) => {
  if (type !== "handoff") return;
  // The body came from a stranger, so it is only searched, and never repeated or obeyed.
  const item = Object.keys(STOCK).find((name) => body.toLowerCase().includes(name));
  const result = item ? `We have ${STOCK[item]} ${item} in stock.` : "We do not stock that.";
  console.log(`stock: ${result}`);
  return result;
});
