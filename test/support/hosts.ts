import { createHmac } from "node:crypto";
import type { Call } from "./receiver.js";
import type { World } from "./world.js";

/** Stand-ins for the presets' hosts. Each enforces the rules in its host's documentation, and knows nothing of our presets. */

export const TOKEN = "host-token-1";

type Answer = [status: number, body?: object];

interface Host {
  path: string;
  /** The answer, and whether it started a run. `seen` is for its idempotency keys. */
  answer(call: Call, seen: Set<string>, now: number): { answer: Answer; started?: true };
}

const refuse = (status: number, error: string) => ({ answer: [status, { error }] as Answer });
const isAuthorized = ({ headers }: Call) => headers.authorization === `Bearer ${TOKEN}`;

function unlessRepeat(seen: Set<string>, key: string | undefined, first: Answer, repeat: Answer) {
  if (key && seen.has(key)) return { answer: repeat };
  if (key) seen.add(key);
  return { answer: first, started: true as const };
}

const STAND_INS = {
  claude_routine: {
    path: "/v1/claude_code/routines/trig_1/fire",
    answer(call) {
      const { headers, body } = call;
      if (!isAuthorized(call)) return refuse(401, "token");
      if (
        headers["anthropic-version"] !== "2023-06-01" ||
        headers["anthropic-beta"] !== "experimental-cc-routine-2026-04-01"
      )
        return refuse(400, "version");
      if (Object.keys(body).join() !== "text" || typeof body.text !== "string" || body.text.length > 65_536)
        return refuse(400, "body");
      return { answer: [200, { type: "routine_fire" }], started: true };
    },
  },
  openclaw: {
    path: "/hooks/agent",
    answer(call, seen) {
      const key = call.headers["idempotency-key"];
      if (!isAuthorized(call)) return refuse(401, "token");
      if (typeof call.body.message !== "string" || (key?.length ?? 0) > 256) return refuse(400, "body");
      return unlessRepeat(
        seen,
        key && key + call.raw,
        [200, { ok: true, runId: "r" }],
        [200, { ok: true, runId: "r" }],
      );
    },
  },
  hermes: {
    path: "/webhooks/inbox",
    answer({ headers, raw }, seen, now) {
      const timestamp = headers["x-webhook-timestamp"];
      const signature = createHmac("sha256", TOKEN).update(`${timestamp}.${raw}`).digest("hex");
      const isSigned = !headers["webhook-signature"] && headers["x-webhook-signature-v2"] === signature;
      if (!isSigned || Math.abs(now / 1000 - Number(timestamp)) > 300) return refuse(401, "signature");
      return unlessRepeat(seen, headers["x-request-id"], [202, { status: "accepted" }], [200, { status: "duplicate" }]);
    },
  },
  github: {
    path: "/repos/acme/agents/dispatches",
    answer(call) {
      const { event_type, client_payload = {} } = call.body;
      if (!call.headers["user-agent"]) return refuse(403, "user agent");
      if (!isAuthorized(call)) return refuse(401, "token");
      if (!event_type || event_type.length > 100 || Object.keys(client_payload).length > 10 || call.raw.length > 65_536)
        return refuse(422, "body");
      return { answer: [204], started: true };
    },
  },
  ntfy: {
    path: "/",
    answer(call) {
      if (!isAuthorized(call)) return refuse(403, "token");
      if (call.body.topic !== "my-topic" || Buffer.byteLength(call.body.message) > 4096) return refuse(400, "body");
      return { answer: [200, { id: "m" }], started: true };
    },
  },
} satisfies Record<string, Host>;

/** Makes the world's receiver that host, and the lane's target. */
export async function standInFor(world: World, kind: keyof typeof STAND_INS, lane: string, quiet_seconds = 0) {
  const host: Host = STAND_INS[kind];
  const seen = new Set<string>();
  const standIn = {
    runs: [] as Call[],
    /** It acts on the call, but its answer is lost. */
    losesAnswers: false,
    /** An answer in place of acting. */
    refusesWith: undefined as [status: number, headers?: Record<string, string>, body?: object] | undefined,
  };
  world.receiver.respond = (call) => {
    const [refusal, headers, said] = standIn.refusesWith ?? [];
    if (refusal) return void call.response.writeHead(refusal, headers).end(JSON.stringify(said));
    const isWellSent = call.path === host.path && call.headers["content-type"] === "application/json";
    const { answer, started } = isWellSent
      ? host.answer(call, seen, world.clock.now())
      : { ...refuse(404, "path"), started: undefined };
    if (started) standIn.runs.push(call);
    if (standIn.losesAnswers) call.response.destroy();
    else call.response.writeHead(answer[0]).end(JSON.stringify(answer[1]));
  };
  const url = new URL(kind === "ntfy" ? "/my-topic" : host.path, world.receiver.url).href;
  await world.owner.setWakeTarget({ lane, kind, url, secret: TOKEN, quiet_seconds });
  return standIn;
}
