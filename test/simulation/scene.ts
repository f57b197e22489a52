import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { diceFor } from "../../chaos/dice.js";
import type { LaterWork } from "../../src/contract/later.js";
import { DESK, FRIEND } from "../support/mail.js";
import { mcpHost } from "../support/mcp.js";
import { startSendingWorld } from "../support/relay.js";
import { temporaryFolder } from "../support/store.js";
import type { Seen } from "./look.js";

/** Three lanes, each woken in ways that the seed chooses, and what an observer outside the server knows of them. */

export const TARGET_KINDS = ["webhook", "wakelane", "claude_routine"] as const;
const SET_UPS = [
  ["webhook"],
  ["webhook"],
  ["webhook", "subscription"],
  ["wakelane"],
  ["claude_routine"],
  ["claude_routine"],
  ["runner"],
  ["runner"],
  ["loop"],
  ["loop"],
  ["loop", "webhook"],
  ["subscription"],
  ["callbacks"],
  ["wakelane", "runner", "subscription"],
  [],
] as const;

export type Scene = Awaited<ReturnType<typeof startScene>>;
export type Lane = Scene["lanes"][number];
export type Way = "target" | "subscription" | "callbacks";

/** A call as the receiver saw it, a run as the runner did, or a piece as a loop did. */
export interface Wake {
  lane: string;
  way: Way | "run" | "piece";
  ids: string[];
  status: number;
  /** The agent was started by it, whatever the server was told. */
  started: boolean;
  /** A host's answer left the server unable to tell whether it was. */
  isInDoubt?: boolean;
}

export interface Run {
  id: string;
  until: number;
  output: string;
  usd: number;
  /** Its lane's inbox at the last check. */
  inbox: Seen["open"];
  /** The last of its work was taken away. Undefined while only the server can tell. */
  mustStop: boolean | undefined;
  isToldToStop?: boolean;
}

/** Work that a loop has taken and not finished. It may have lost it since. */
export interface Piece {
  id: string;
  claimId: string;
  lane: string;
}

/** Something that the server has agreed to do at a time. */
export interface Plan {
  kind: LaterWork["kind"];
  /** The lane that set it, or whose work is snoozed. */
  lane: string;
  at: number;
  /** How many wakes there had been when it was set. */
  wakesBefore: number;
  mail?: { id: string; subject: string };
  /** The work that its mail is for, and must end with. */
  about?: string | undefined;
  /** Its mail had gone out by the last check. */
  hasLeft?: boolean;
  /** It was called off, closed or answered, and so must never come. */
  isOff?: boolean;
}

export async function startScene(seed: number) {
  const dice = diceFor(seed, "simulation");
  const plans = join(temporaryFolder(), "plans.json");
  const wakes_per_month = dice.pick([null, null, 6]);
  writeFileSync(plans, JSON.stringify({ sim: { wakes_per_month, threads_per_day: null, rate_limits: false } }));
  const mail = await startSendingWorld({}, { plan: "sim", env: { WAKELANE_PLANS_FILE: plans } });
  const { world, owner } = mail;
  const wakes: Wake[] = [];

  const lanes = [];
  for (const name of ["a", "b", "c"]) {
    const client = await world.lane(name);
    const { address } = await client.claimAddress({ local: name });
    await owner.updateAddress({ id: address, allow: [FRIEND, DESK] });
    lanes.push({
      name,
      address,
      ways: dice.pick([...SET_UPS]) as readonly string[],
      client: client as ReturnType<typeof world.clientFor>,
      keyId: client.keyId,
      keyPaused: false,
      glances: dice.chance(0.2),
      wasWakeable: false,
      target: undefined as (typeof TARGET_KINDS)[number] | undefined,
      subscriptionId: undefined as string | undefined,
      /** What each of its receivers answers. */
      answers: { target: 200, subscription: 200, callbacks: 200 },
      /** What each last answered to real work. */
      lastAnswer: {} as Partial<Record<Way, number>>,
      run: undefined as Run | undefined,
      /** While the lane is paused, how many wakes there had been before that. */
      pausedAfter: undefined as number | undefined,
      budget: undefined as number | undefined,
      /** Dollars, by the start of the day. */
      spent: new Map<number, number>(),
    });
  }

  world.receiver.respond = async ({ path, raw, body, response }) => {
    const [, name, way] = path.split("/") as [string, string, Way];
    const lane = scene.lanes.find((each) => each.name === name) as Lane;
    const challenge = body.challenge ?? body.data?.challenge;
    // A receiver can answer challenges and still fail all that is real.
    if (challenge) return void response.end(JSON.stringify({ challenge }));
    const status = lane.answers[way];
    const ids = [...new Set(raw.match(/\b(note|dlv|apr)_[0-9a-f]+/g))].filter((id) => !/_0+$/.test(id));
    const isWake = way !== "subscription" || /received|approved|rejected|failed/.test(body.type);
    const isInDoubt = status >= 500 && lane.target === "claude_routine" && way === "target";
    const started = isWake && (status === 200 || (isInDoubt && status === 502));
    if (ids.length > 0 || way !== "target")
      wakes.push({ lane: name, way, ids, status, started: started && ids.length > 0, isInDoubt });
    if (status === 200 || ids.length > 0 || way !== "target") lane.lastAnswer[way] = status;
    // A quick agent acts before its receiver has answered.
    const glanced = started && lane.glances ? ids.filter((id) => id.startsWith("note_") && !scene.claims.has(id)) : [];
    for (const id of glanced) {
      const claim = await lane.client.claimHandoff({ id }).catch(() => undefined);
      if (claim) await lane.client.claimHandoff({ id, claim_id: claim.claim_id, lease_seconds: 0 }).catch(() => {});
    }
    response.writeHead(status).end("{}");
  };

  const urlOf = (lane: Lane, way: Way) => `http://127.0.0.1:${world.receiver.port}/${lane.name}/${way}`;
  const scene = {
    ...mail,
    dice,
    lanes,
    wakes,
    /** The steps so far, for the message of a failure. */
    story: [] as string[],
    claims: new Map<string, { claimId: string; until: number; lasts: number; lane: string }>(),
    /** By their ids in the list of later work. */
    plans: new Map<string, Plan>(),
    /** Each schedule as it was after the last step. */
    schedules: new Map<string, { sent: number; nextAt: number; isHeldUp: boolean }>(),
    pieces: new Set<Piece>(),
    /** The lane that each moved handoff went to last. */
    moves: new Map<string, string>(),
    /** For each handoff that failed or was cancelled, who must be told what. */
    endings: new Map<string, string[]>(),
    /** The notices of stalls that have since ended, by their items. A new stall gets a new one. */
    pastNotices: new Set<number>(),
    /** Work that has left its lane since the last check, with who did that. */
    takenAway: new Map<string, string>(),
    /** Each got its 200. */
    hookCalls: [] as { hookId: string; event: string }[],
    /** Work that must be woken for again, from this place in `wakes` on. Any of `or` may stand in for it. */
    duties: new Map<
      string,
      { from: number; cause: string; or?: string; mayFindIt?: boolean; wasHeldBack?: boolean; foundIt?: boolean }
    >(),

    async saveTarget(lane: Lane, kind: (typeof TARGET_KINDS)[number]) {
      const isHost = kind === "claude_routine";
      const url = urlOf(lane, "target") + (isHost ? "/v1/claude_code/routines/r/fire" : "");
      Object.assign(lane, { target: kind, wasWakeable: true });
      lane.lastAnswer.target = undefined;
      const quiet_seconds = dice.pick([0, 0, 120]);
      await owner.setWakeTarget({ lane: lane.name, kind, url, quiet_seconds, ...(isHost && { secret: "token" }) });
    },

    /** What the lane's agent does when it starts up with a key. */
    async subscribe(lane: Lane) {
      if (lane.ways.includes("subscription")) {
        const url = urlOf(lane, "subscription");
        lane.subscriptionId = (await lane.client.createSubscription({ address: lane.address, url })).id;
        lane.wasWakeable = true;
      }
      if (!lane.ways.includes("callbacks")) return;
      await lane.client.selectAddresses({ addresses: [lane.address] });
      for (const name of ["handoff.received", "message.received", "approval.decided"])
        await mcpHost(world, lane.client.key).subscribe(name, { url: urlOf(lane, "callbacks") });
      lane.wasWakeable = true;
    },
  };

  for (const lane of lanes) {
    const kind = TARGET_KINDS.find((each) => lane.ways.includes(each));
    if (kind) await scene.saveTarget(lane, kind);
    await scene.subscribe(lane);
  }
  return scene;
}
