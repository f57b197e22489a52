import { laneById } from "../accounts/lanes.js";
import type { Explanation } from "../contract/work.js";
import type { WriteContext } from "../platform/runtime/context.js";
import type { LaneRef } from "../platform/runtime/events.js";
import { sql } from "../platform/store/sql.js";
import { counted } from "../platform/text.js";
import { DAY } from "../platform/time.js";
import type { Alert } from "./alerts.js";
import { REMINDED_EVERY, review } from "./alerts.js";
import type { Item, Stall } from "./item.js";
import { BLOCKED, GIVEN_UP } from "./item.js";
import { isStalledIn } from "./items.js";
import { KEPT_OPEN_FOR, MOST_SNOOZES } from "./transitions.js";
import { asClause, timeInWords } from "./wording.js";

/** What each stall means: the state that `why` gives it, its sentence, and what the owner is told. */

interface Meaning {
  state(item: Item): Explanation["state"];
  why(lane: string, item: Item): string;
  /** Left out where the cause has an alert of its own, which is open for as long. */
  alert?: {
    name: string;
    summary(lane: string): string;
    advice(items: Item[]): string;
    /** If there is a better view of it than the lane's. */
    link?(items: Item[]): string | undefined;
    paceMs?: number;
  };
}

const ANOTHER_TRY = "Once the cause is mended, give the work another try.";

/** What a lane can lack, so that nothing wakes it. The `detail` of such a stall has the words of each that is true. */
export const LACKS = {
  runner: { words: "its runner was last seen at", remedy: "Start its runner again, with a key that works." },
  subscriberKey: { words: "the key that subscribed is paused", remedy: "Resume the key that subscribed." },
  event: {
    words: "came later, or did not take the event",
    remedy: "Have the agent subscribe again, or give the lane a wake target of the kind wakelane.",
  },
  fullTarget: {
    words: "its webhook carries handoffs only",
    remedy: "Save its target with the kind wakelane, which carries mail and decisions too.",
  },
  anyWay: {
    words: "no runner is connected, and it has no wake target",
    remedy: "Start a runner for it, or give it a wake target.",
  },
};

function remediesFor(items: Item[]): string {
  const lacks = Object.values(LACKS).filter(({ words }) => items.some(({ detail }) => detail?.includes(words)));
  return lacks.map(({ remedy }) => remedy).join(" ");
}

/** The `detail` of work whose run failed is in our own words, and names the run. */
function lastRunOf(items: Item[]): string | undefined {
  const [latest] = items.toSorted((a, b) => b.since - a.since);
  return latest?.detail?.match(/\brun_[0-9a-f]+/)?.[0];
}

function whyUnread(lane: string, { woken_at, read_at }: Item): string {
  return `${lane} was woken for it at ${timeInWords(woken_at)}, and has ${read_at === null ? "never read it" : "not read it since"}`;
}

export const STALLS: Record<Stall, Meaning> = {
  target_failing: {
    state: () => "target_failing",
    why: (_, { detail }) => `Its wake was given up: ${asClause(detail)}`,
  },
  no_allowance: {
    state: () => "allowance_used_up",
    why: (_, { detail }) => `Its wake is withheld: ${asClause(detail)}`,
  },
  unreached: {
    state: () => "no_runner",
    why: (lane, { detail }) => `Nothing wakes ${lane} for it: ${asClause(detail)}`,
    alert: {
      name: "not-woken",
      summary: (lane) => `The lane "${lane}" has work, and nothing wakes it`,
      advice: remediesFor,
      paceMs: REMINDED_EVERY,
    },
  },
  unread: {
    state: () => "never_read",
    why: whyUnread,
    alert: {
      name: "not-listening",
      summary: (lane) => `The lane "${lane}" is not listening`,
      advice: () => "Check that a wake really starts the agent, and that the agent has a working key of this lane.",
      paceMs: REMINDED_EVERY,
    },
  },
  paused: {
    state: () => "paused",
    why: (lane) => `The owner has paused ${lane}, so it waits until the lane is resumed`,
    alert: {
      name: "lane-paused",
      summary: (lane) => `The lane "${lane}" is paused, and work waits for it`,
      advice: () => "Resume the lane, or move the work to another.",
      paceMs: REMINDED_EVERY,
    },
  },
  refused: {
    state: () => "target_failing",
    why: (_, { detail }) => `The receiver takes other calls, but keeps failing this one: ${asClause(detail)}`,
    alert: {
      name: "calls-refused",
      summary: (lane) => `The receiver of the lane "${lane}" keeps failing on some of its work`,
      advice: () => ANOTHER_TRY,
    },
  },
  runs_failing: {
    state: () => "runs_failing",
    // It gives no count, because claims and waits use up tries too, and each restart adds a run.
    why: (_, { detail }) =>
      `It has used up its tries, and starts no more runs until it is given another. Its last run failed: ${asClause(detail)}`,
    alert: {
      name: "runs-failing",
      summary: (lane) => `Runs of the lane "${lane}" are not getting its work done`,
      advice: (items) => `See what ${lastRunOf(items) ?? "the lane's runner or loop"} printed. ${ANOTHER_TRY}`,
      link(items) {
        const id = lastRunOf(items);
        return id && `/runs/${id}`;
      },
    },
  },
  claims_lapse: {
    state: () => "runs_failing",
    why: (lane) => `The claim of ${lane} on it keeps running out, so it is not woken for it again`,
    alert: {
      name: "claims-lapse",
      summary: (lane) => `The lane "${lane}" keeps claiming work that it does not finish`,
      advice: () => `The agent may be crashing, or may need a longer lease. ${ANOTHER_TRY}`,
    },
  },
  unanswered: {
    state: () => "runs_failing",
    why: (lane, { detail }) =>
      `${lane} keeps asking about it and gets no answer, last to ${detail}, so it is not woken for it again`,
    alert: {
      name: "asks-unanswered",
      summary: (lane) => `The lane "${lane}" is not getting its work done, as what it asks goes unanswered`,
      advice: () => ANOTHER_TRY,
    },
  },
  left_open: {
    state: ({ unread }) => (unread ? "never_read" : "read"),
    why: (lane, item) =>
      item.unread
        ? whyUnread(lane, item)
        : `${lane} has had it since ${timeInWords(item.woken_at)}, and has neither closed it nor asked about it`,
    alert: {
      name: "left-open",
      summary: (lane) => `The lane "${lane}" has left work open for ${counted(KEPT_OPEN_FOR / DAY, "day")}`,
      advice: () => `If the work is done, have the agent close it, or close it yourself. ${ANOTHER_TRY}`,
      // Some agents never close anything.
      paceMs: REMINDED_EVERY,
    },
  },
  keeps_snoozing: {
    state: () => "runs_failing",
    why: (lane) =>
      `${lane} has snoozed it ${MOST_SNOOZES} times and wanted to again, so it is not woken for it any more`,
    alert: {
      name: "keeps-snoozing",
      summary: (lane) => `The lane "${lane}" keeps snoozing its work`,
      advice: () => "Close the work, or snooze it yourself, which starts the count again.",
    },
  },
};

const MOST_NAMED = 10;

/** One alert for each stall, whose subject is the lane. */
export const stallAlerts = new Map<Item["reason"], Alert>(
  [...BLOCKED, ...GIVEN_UP].flatMap((stall) => {
    const { why, alert } = STALLS[stall];
    if (!alert) return [];
    const check: Alert["check"] = async (context, _accountId, laneId) => {
      const lane = await laneById(context, Number(laneId));
      const items = await context.db.all<Item>(
        sql`SELECT * FROM items WHERE ${isStalledIn(lane, [stall])} ORDER BY seq DESC LIMIT ${MOST_NAMED + 1}`,
      );
      if (items.length === 0) return undefined;
      const lines = items.slice(0, MOST_NAMED).map((item) => `- ${item.object_id}: ${why(lane.name, item)}.`);
      const more = items.length > MOST_NAMED ? ["- And older work."] : [];
      const run = stall === "runs_failing" && lastRunOf(items);
      const remedy = stall === "paused" ? "resume" : GIVEN_UP.some((each) => each === stall) && "retry";
      return {
        commands: [
          run ? `runs ${run}` : `why ${items[0]?.object_id}`,
          ...(remedy ? [`lane ${remedy} ${lane.name}`] : []),
        ],
        summary: alert.summary(lane.name),
        body: `${[...lines, ...more].join("\n")}\n\n${alert.advice(items)} This note closes by itself when that is over.`,
        link: alert.link?.(items) ?? `/lanes/${lane.name}`,
      };
    };
    return [[stall, { name: alert.name, paceMs: alert.paceMs, check }]];
  }),
);

/** An item has entered or left this reason. */
export function reviewStall(
  context: WriteContext,
  lane: LaneRef,
  reason: Item["reason"],
  { isNews = false } = {},
): void {
  const alert = stallAlerts.get(reason);
  if (alert) review(context, alert, lane.account_id, lane.id, { isNews });
}
