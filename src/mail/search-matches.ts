import type { DeliverySummary } from "../contract/deliveries.js";
import type { Context } from "../platform/runtime/context.js";
import { termsOf, termsToFind } from "../platform/search-terms.js";
import { raw, sql } from "../platform/store/sql.js";
import { type DeliveryRow, factsOf } from "./delivery-rows.js";

type Match = NonNullable<DeliverySummary["matches"]>[number];

const MOST_MATCHES = 3;
/** In characters. A page of long mails must not hold up a wake. */
const TEXT_LOOKED_AT = 100_000;
/** About a line, which ends between words where there are any. */
const PASSAGE = /\S.{0,119}(?=\s|$)|\S{1,120}/gsu;

/** Why a search found this mail: for each of its words, the first passage that has it. */
export async function matchesIn(context: Context, delivery: DeliveryRow, query: string): Promise<Match[]> {
  const missing = new Set(termsToFind(query));
  const matches: Match[] = [];
  for (const [field, whole] of await searchedFields(context, delivery)) {
    for (const { 0: passage, index } of whole.matchAll(PASSAGE)) {
      if (termsOf(passage).filter((term) => missing.delete(term)).length === 0) continue;
      const [before, after] = [index > 0 ? "…" : "", index + passage.length < whole.length ? "…" : ""];
      matches.push({ field, excerpt: before + passage.replace(/\s+/g, " ").trim() + after });
      if (missing.size === 0 || matches.length === MOST_MATCHES) return matches;
    }
  }
  return matches;
}

async function searchedFields({ db }: Context, delivery: DeliveryRow): Promise<[Match["field"], string][]> {
  const { subject, from, to, cc = [], attachments = [] } = factsOf(delivery);
  const people = (list: typeof to): string => list.map(({ name, address }) => `${address} ${name}`.trim()).join(", ");
  const stored = await db.find<{ text: string }>(
    sql`SELECT substr(text, 1, ${raw(String(TEXT_LOOKED_AT))}) AS text FROM delivery_texts WHERE seq = ${delivery.seq}`,
  );
  return [
    ["subject", subject],
    ["text", stored?.text.trim() ?? ""],
    ["attachments", attachments.map(({ filename }) => filename).join(", ")],
    ["from", people([from])],
    ["to", people(to)],
    ["cc", people(cc)],
  ];
}
