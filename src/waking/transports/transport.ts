import type { IncomingHttpHeaders } from "node:http";
import type { ItemKind } from "../../contract/item-kinds.js";
import type { Item } from "../../inbox/item.js";

/** What one call is made from. */
export interface Wake {
  url: string;
  /** The present one first, and after a rotation the old one too. Empty for an unsigned target. */
  secrets: string[];
  lane: string;
  batchId: string;
  /** Oldest first. Empty for a test. */
  items: Pick<Item, "kind" | "object_id" | "sender" | "summary" | "link" | "gist">[];
  /** The server's public URL. */
  baseUrl: string;
  at: number;
}

export interface Outbound {
  /** The target's, unless given. */
  url?: string;
  headers: Record<string, string>;
  body: string;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  json: Record<string, unknown>;
}

/** One kind of wake target: how to encode a call, how to read its answer, and how long to wait. */
export interface Transport {
  label: string;
  exampleUrl: string;
  /** What the URL's path must be, if the host prescribes it. */
  path?: RegExp;
  /** token: the host gives it. shared: we make it, unless one is given. */
  secret: "token" | "optional_token" | "shared";
  /** It tells a person, and so is for the lane `owner` alone. */
  forOwner?: true;
  /** What to do on the receiver's side. */
  setup: string;
  /** What to save there as the agent's prompt. */
  prompt: string | null;
  carries: readonly ItemKind[];

  request(wake: Wake): Outbound;
  deadlineMs: number;
  /**
   * Set for a host that starts a run with each call. Such a call stands for all that waits, and is not repeated lightly.
   * Without it, the receiver is the owner's own: a batch keeps its members, and the receiver drops a repeat by its id.
   */
  host?: {
    /** Why a 2xx did not start anything. Without this, every 2xx is a success. */
    objection?(reply: Reply): string | undefined;
    /** If this is the host's way to say "slow down": for how many milliseconds. */
    slowDown(reply: Reply, now: number): number | undefined;
    /** How long the host drops a repeat of a call. After that, a repeat starts a second run. */
    dropsRepeatsForMs: number;
  };
}
