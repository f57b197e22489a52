import { describe, test } from "vitest";
import { type Ledger, violations } from "../../chaos/ledger.js";
import { runChaos } from "../../chaos/run.js";
import type { NoteSummary } from "../../src/contract/handoffs.js";
import { findDovecot } from "../support/dovecot.js";
import { findInitdb } from "../support/programs.js";

const run = (store: "sqlite" | "postgres") => runChaos({ seed: 1, rounds: 1, store, tell: () => {} });

const comesOnce = ({ claims, snoozes }: Ledger, id: string) =>
  !claims.includes(id) && !snoozes.some((snooze) => snooze.id === id);

function addTwin({ afterwards: { handoffs } }: Ledger, isMeant: (note: NoteSummary) => boolean) {
  handoffs.push(...handoffs.filter(isMeant).map((note) => ({ ...note, id: "twin" })));
}

/** Each spoils a true ledger as one sort of fault would have. */
const FAULTS: Record<string, (ledger: Ledger) => unknown> = {
  "cannot be read": ({ afterwards, handoffs }) =>
    afterwards.handoffs.splice(
      afterwards.handoffs.findIndex(({ id }) => id === handoffs[0]?.id),
      1,
    ),
  "stored twice": (ledger) => addTwin(ledger, ({ id }) => id === ledger.handoffs[0]?.id),
  "neither woken nor logged as failed": ({ wakes }) => wakes.splice(0),
  "another batch with no reason": (ledger) => {
    const { wakes, handoffs, afterwards } = ledger;
    const hasFailed = (id: string) =>
      afterwards.log.some(({ outcome, handoff_ids }) => outcome === "failed" && handoff_ids.includes(id));
    const id = handoffs.find(({ id }) => comesOnce(ledger, id) && !hasFailed(id))?.id as string;
    wakes.push(...["wb_1", "wb_2"].map((batchId) => ({ batchId, handoffIds: [id], answered2xx: true, at: 0 })));
  },
  "stored 0 times": ({ afterwards, mails }) =>
    afterwards.mails.splice(
      afterwards.mails.findIndex(({ subject }) => subject === mails[0]?.subject),
      1,
    ),
  "never reached its subscriber": ({ told }) => told.splice(0),
  "had a gap": ({ streams }) => streams["lane-0"]?.splice(1, 1),
  "in its stream 2 times": (ledger) => {
    const { streams, handoffs } = ledger;
    const { id, lane } = handoffs.find(({ id }) => comesOnce(ledger, id)) as Ledger["handoffs"][0];
    streams[lane]?.push(...streams[lane].filter(({ data }) => data.object_id === id));
  },
  "never reached the receiver": ({ wakes }) => wakes.splice(0),
  "from before its mailbox was connected": ({ afterwards, oldMails }) =>
    afterwards.mails.push({ id: "old", subject: oldMails[0] as string }),
  "never taken from its mailbox": ({ tidiedMails }) => tidiedMails.push("lost"),
  "came back after it was deleted": ({ sightings }) =>
    sightings.push({ id: "twin", subject: sightings[0]?.subject as string }),
  "woke its lane before its time": ({ later, wakes }) =>
    wakes.push(...later.map(({ id, until }) => ({ batchId: id, handoffIds: [id], answered2xx: true, at: until - 1 }))),
  "in its stream before its time": ({ later, heardAt }) => later.map(({ id, until }) => heardAt[id]?.fill(until - 1)),
  "never came back from its snooze": ({ snoozes, heardAt }) => snoozes.map(({ id }) => heardAt[id]?.splice(1)),
  "came back from its snooze early": ({ snoozes, heardAt }) =>
    snoozes.map(({ id, until }) => heardAt[id]?.fill(until - 1)),
  "woke nobody after its snooze": ({ wakes, afterwards }) => {
    for (const wake of wakes) wake.at = 0;
    afterwards.log = [];
  },
  "was taken 0 times": ({ hookCalls }) => hookCalls.push("lost"),
  "was taken 2 times": ({ afterwards: { hookCalls } }) => hookCalls.push(...hookCalls),
  "in a hook's log, but is no handoff": ({ afterwards }) => afterwards.handoffs.splice(0),
  "from a hook, but for no call": (ledger) => addTwin(ledger, ({ from }) => from.startsWith("hook:")),
  "schedule never ran": ({ afterwards }) => afterwards.handoffs.splice(0),
  "schedule ran before its time": (ledger) => Object.assign(ledger, { firstTickAt: Infinity }),
  "schedule ran twice": (ledger) => addTwin(ledger, ({ from }) => from.startsWith("schedule:")),
  "Usage is": ({ afterwards }) => afterwards.usage++,
  "called, but not logged": ({ wakes }) => wakes.push({ batchId: "wb_1", handoffIds: [], answered2xx: true, at: 0 }),
};

describe.concurrent("a round of faults under load breaks no promise", { timeout: 360_000 }, () => {
  test.skipIf(!findInitdb() || !findDovecot())("with three nodes on PostgreSQL", async ({ expect }) => {
    const { ledger, crashes } = await run("postgres");

    expect([crashes, violations(ledger)]).toEqual([[], []]);
    const overSmtp = ledger.mails.filter(({ subject }) => subject.startsWith("mail "));
    expect(Math.min(ledger.handoffs.length, overSmtp.length)).toBeGreaterThan(10);
  });

  test.skipIf(!findDovecot())("on SQLite, and the checker notices each sort of broken promise", async ({ expect }) => {
    const { ledger, crashes } = await run("sqlite");
    expect([crashes, violations(ledger)]).toEqual([[], []]);

    for (const [complaint, spoil] of Object.entries(FAULTS)) {
      const spoiled = structuredClone(ledger);
      spoil(spoiled);
      expect(violations(spoiled).join("\n")).toContain(complaint);
    }
  });
});
