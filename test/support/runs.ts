import type { Arguments, Client } from "../../src/client/index.js";
import { randomHex } from "../../src/platform/ids.js";
import { startWorld } from "./world.js";

/** Plays a runner by hand, through the routes that the real one uses. */
export function runnerOf(agent: Client) {
  const start = async (more: Partial<Arguments<"startRun">> = {}) =>
    (await agent.startRun({ id: `run_${randomHex(16)}`, ...more })).run;
  return {
    start,
    /** Resolves to what the run was told of, or to null if none was due. */
    async run(
      does: () => Promise<unknown> = async () => {},
      ending: Partial<Arguments<"finishRun">> = {},
      asking = {},
    ) {
      const run = await start(asking);
      if (!run) return null;
      await does();
      await agent.finishRun({ id: run.id, exit_code: 0, ...ending });
      return run.work;
    },
  };
}

/** A world with the lane `agent`. `hand` and `begin` resolve to the ids of a new handoff and a new run. */
export async function startRunWorld() {
  const world = await startWorld();
  const { owner } = world;
  const agent = await world.lane("agent");
  const runner = runnerOf(agent);
  const hand = async () => (await owner.sendHandoff({ to: "agent", summary: "Work" })).id;
  const begin = async () => (await runner.start())?.id ?? Promise.reject(new Error("No run was due."));
  return { world, owner, agent, hand, begin, ...runner };
}

export async function closeAll(agent: Client) {
  for (const { id } of (await agent.listHandoffs({ limit: 200 })).data) await agent.closeHandoff({ id });
  for (const { id } of (await agent.listDeliveries({ open: true, limit: 200 })).data) await agent.closeDelivery({ id });
  for (const id of (await agent.whatHappenedLast()).decisions) await agent.getApproval({ id });
}

export async function notesToOwner(owner: Client) {
  return (await owner.listHandoffs()).data.filter(({ from }) => from === "wakelane").map(({ summary }) => summary);
}
