import { createHmac, randomUUID } from "node:crypto";
import { sign } from "@octokit/webhooks-methods";
import type { Arguments } from "../../src/client/index.js";
import { startWorld } from "./world.js";

export const hmacHex = (secret: string, text: string) => createHmac("sha256", secret).update(text).digest("hex");

export async function githubHeaders(secret: string, body: string, event = "workflow_run") {
  return {
    "content-type": "application/json",
    "x-github-event": event,
    "x-github-delivery": randomUUID(),
    "x-hub-signature-256": await sign(secret, body),
  };
}

/** A world with the lane `coder`, which has a wake target, and its hook `ci`. */
export async function startHookWorld(
  more: Partial<Arguments<"createHook">> = {},
  options: Parameters<typeof startWorld>[0] = {},
) {
  const world = await startWorld(options);
  const { owner } = world;
  const coder = await world.lane("coder", {});
  const hook = await owner.createHook({ name: "ci", lane: "coder", kind: "github", instructions: "Mend it.", ...more });
  const post = (body: string | Buffer, headers: Record<string, string> = {}, id = hook.id) =>
    world.http("POST", `/hooks/${id}`, { key: "", body, headers });
  return {
    world,
    owner,
    coder,
    hook,
    post,
    async github(payload: object, { event = "workflow_run", secret = hook.secret } = {}) {
      const body = JSON.stringify(payload);
      return post(body, await githubHeaders(secret, body, event));
    },
    open: async () =>
      Promise.all((await coder.listHandoffs({ limit: 200 })).data.map(({ id }) => coder.getHandoff({ id }))),
    alerts: async () => (await owner.listHandoffs({ lane: "owner" })).data.map(({ summary }) => summary),
    /** Oldest first. */
    log: async () => (await owner.listHookCalls({ id: hook.id, limit: 200 })).data.reverse(),
    read: async (id: string | undefined) => (await coder.downloadFile({ id: id as string })).text(),
  };
}
