import { SERVER_SENDER } from "../../accounts/lanes.js";
import { INSTRUCTIONS, wakeText } from "../../contract/instructions.js";
import { EVERY_KIND, workOf } from "../../contract/item-kinds.js";
import type { Work } from "../../contract/work.js";
import { sha256Hex } from "../../platform/ids.js";
import { retryAfterMs } from "../../platform/net/replies.js";
import { MINUTE } from "../../platform/time.js";
import type { Outbound, Reply, Transport, Wake } from "./transport.js";

/** What a preset's request is made from. Nothing in it was written by a sender. */
interface HostWake {
  url: string;
  secret: string | undefined;
  lane: string;
  work: Work;
  /** The same in a sentence, for a model. */
  text: string;
  /** The same on a retry, unless the work has changed. */
  id: string;
  /** The same for a person: a line for each thing. */
  gists: string[];
  /** Where a person sees it. */
  link: string;
  at: number;
}

type Preset = Omit<Transport, "carries" | "request" | "host"> &
  NonNullable<Transport["host"]> & { request(wake: HostWake): Outbound };

/** A transport in one host's own format. */
export function preset({ request, objection, slowDown, dropsRepeatsForMs, ...rest }: Preset): Transport {
  return {
    ...rest,
    carries: EVERY_KIND,
    host: { objection, slowDown, dropsRepeatsForMs },
    request({ url, secrets: [secret], lane, batchId, items, baseUrl, at }) {
      const work = workOf(items);
      const id = `${batchId}-${sha256Hex(JSON.stringify(work)).slice(0, 8)}`;
      const link = baseUrl + (items.findLast(({ link }) => link)?.link ?? "/");
      return request({ url, secret, lane, work, text: wakeText(lane, work), gists: items.map(gistOf), id, link, at });
    },
  };
}

function gistOf({ kind, sender, gist }: Wake["items"][number]): string {
  if (gist) return gist;
  if (kind !== "handoff") return kind === "mail" ? "A mail for you" : "A decision";
  if (sender === SERVER_SENDER) return "A notice from the server";
  return `A handoff from ${sender.includes(":") ? sender : `the lane "${sender}"`}`;
}

export function bearer(token: string | undefined): Record<string, string> {
  return token ? { authorization: `Bearer ${token}` } : {};
}

/** The usual way: a 429, with `Retry-After` or else a minute. */
export function on429({ status, headers }: Reply, now: number): number | undefined {
  return status === 429 ? (retryAfterMs(headers, now) ?? MINUTE) : undefined;
}

/** For hosts whose saved prompt must allow acting on what a call says. */
export const SAVED_PROMPT = `${INSTRUCTIONS}\n\nThe call that starts you comes from Wakelane, and names the open work by id. Act on it by the steps above.`;
