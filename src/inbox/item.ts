import type { Timeline } from "../contract/fields.js";
import type { ItemKind } from "../contract/item-kinds.js";
import type { Flag } from "../platform/store/store.js";
import { isoTime, isoTimeOrNull } from "../platform/time.js";
import type { JournalType } from "./journal.js";

/** An item is one thing that a lane must deal with. `transitions.ts` has the rules by which it changes. */

export type ItemState = "later" | "due" | "woken" | "claimed" | "waiting" | "stalled" | "closed";

/** Why an item has become due, other than by landing. */
export type Comeback =
  | "claim_lapsed"
  | "key_revoked"
  | "lane_paused"
  | "run_failed"
  | "answered"
  | "ask_closed"
  | "wait_over"
  | "time_came"
  | "snooze_over";

/** Stalls that end by themselves, once something changes about how the lane is woken. */
export const BLOCKED = ["target_failing", "no_allowance", "unreached", "unread", "paused"] as const;
/** Stalls that come after the item has had its tries. They last until it is closed, or a person gives it another. */
export const GIVEN_UP = [
  "refused",
  "runs_failing",
  "claims_lapse",
  "unanswered",
  "left_open",
  "keeps_snoozing",
] as const;

export type Stall = (typeof BLOCKED)[number] | (typeof GIVEN_UP)[number];

/** What the lane's domain says of an item when it lands. */
export interface Landing {
  kind: ItemKind;
  object_id: string;
  /** The type of event that tells subscribers of it. */
  announced_as: JournalType;
  address_id?: string | null;
  /** Who it is from and what it is about. Only the generic webhook shows these, and only for handoffs. */
  sender?: string;
  summary?: string;
  /** The console's view of it, as a path. */
  link?: string | null;
  /** What it is, in our own words, if its kind and sender do not say. */
  gist?: string | null;
}

export interface Item extends Required<Landing> {
  seq: number;
  lane_id: number;

  state: ItemState;
  reason: Comeback | Stall | null;
  /** What goes with the reason: an error, or the id of an ask. */
  detail: string | null;
  deadline: number | null;
  /** Why it is in no inbox until its deadline. A handoff that is closed before its time stays `scheduled`, as it never came. */
  put_off: "scheduled" | "snoozed" | null;
  /** How often its lane has snoozed it, since a person last had a hand in it. */
  snoozes: number;
  /** When the deadline was set. */
  since: number;
  /** The journal position of the event that last announced it. A subscriber acknowledges that event and no earlier one. */
  generation: number;
  /** How often it has come back without progress. */
  tries: number;
  /** How often it has followed a call that got through, since it last got through itself. */
  resent: number;
  /** It has not been shown to its lane since it last became due. */
  unread: Flag;
  /** When a call or a run took it, since it last became due. */
  woken_at: number | null;

  /** The batch that carries it. It leaves that batch when it is due anew, so a late answer acknowledges nothing. */
  batch_id: string | null;
  run_id: string | null;
  claim_id: string | null;
  claim_key_id: string | null;
  waits_for: string | null;
  wait_until: number | null;

  landed_at: number;
  first_woken_at: number | null;
  read_at: number | null;
  claimed_at: number | null;
  closed_at: number | null;
}

/** Something that the lane has asked of someone else, and how long its work may wait for the answer. */
export interface Ask {
  id: string;
  until: number;
}

export function isGivenUp({ reason }: Pick<Item, "reason">): boolean {
  return GIVEN_UP.some((stall) => stall === reason);
}

export function hasStalledForGood(item: Pick<Item, "state" | "reason">): boolean {
  return item.state === "stalled" && isGivenUp(item);
}

export function timelineOf(item: Item): Timeline {
  return {
    landed_at: isoTime(item.landed_at),
    woken_at: isoTimeOrNull(item.first_woken_at),
    read_at: isoTimeOrNull(item.read_at),
    claimed_at: isoTimeOrNull(item.claimed_at),
    ...(item.put_off === "snoozed" && { snoozed_until: isoTime(item.deadline ?? 0) }),
    closed_at: isoTimeOrNull(item.closed_at),
  };
}
