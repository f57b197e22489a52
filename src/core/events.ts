/** A lane, with what it takes to act for it. */
export interface LaneRef {
  id: number;
  account_id: number;
  name: string;
}

/** Anything that a lane must deal with. */
export type ItemKind = "handoff" | "mail";

export interface Item {
  seq: number;
  kind: ItemKind;
  object_id: string;
  /** Who it is from and what it is about, for a wake to show. */
  sender: string;
  summary: string;
}

/** Something that the owner should hear once, however often it happens. */
export interface Notice {
  cause: string;
  summary: string;
  body: string;
}

/** Each type of event, with what its reactions get beyond the ids that the journal keeps. */
export interface EventDetails {
  "handoff.received": { item: Item };
  "message.received": { item: Item };
  "message.held": object;
  "binding.paused": object;
  "key.resumed": object;
  /** Reactions add to `ended` what they end with the key. */
  "key.revoked": { ended: { subscriptions: string[] } };
  "account.wakes_allowed": object;
  "notice.raised": { notice: Notice };
}

export type EventType = keyof EventDetails;

export type LaneEvent<Type extends EventType = EventType> = {
  [T in Type]: { type: T; lane: LaneRef; object_id: string; address_id?: string } & EventDetails[T];
}[Type];

/** An event as its lane's journal keeps it. */
export interface JournalEntry {
  position: number;
  id: string;
  type: EventType;
  object_id: string;
  address_id: string | null;
  at: number;
}
