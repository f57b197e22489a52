import { expect } from "vitest";
import { randomHex } from "../../src/platform/ids.js";
import { MINUTE } from "../support/world.js";
import { type Action, pass } from "./actions.js";
import type { Seen } from "./look.js";
import type { Lane, Piece, Scene } from "./scene.js";

/** `work` loops, played by hand. A lane has any number of them, and one that dies just never calls again. */

export async function take(scene: Scene, lane: Lane) {
  if (!lane.ways.includes("loop")) return;
  const claimId = `wrk_${randomHex(16)}`;
  const { piece } = await lane.client.takeWork({ claim_id: claimId });
  lane.wasWakeable = true;
  if (!piece) return;
  const { id } = piece;
  expect(scene.claims.get(id), `who else holds ${id}`).toBeUndefined();
  if (scene.dice.chance(0.2)) expect((await lane.client.takeWork({ claim_id: claimId })).piece?.id).toBe(id);
  scene.claims.set(id, { claimId, until: scene.world.clock.now() + MINUTE, lasts: MINUTE, lane: lane.name });
  scene.wakes.push({ lane: lane.name, way: "piece", ids: [id], status: 200, started: true });
  const taken = { id, claimId, lane: lane.name };
  scene.pieces.add(taken);
  return taken;
}

export async function finish(scene: Scene, lane: Lane, piece: Piece, ended: "returned" | "threw" | "stopped") {
  const { status } = await lane.client.finishWork({ claim_id: piece.claimId, ended });
  scene.pieces.delete(piece);
  if (status !== "claim_lost") scene.claims.delete(piece.id);
  return status;
}

/** An action on a piece that some loop believes it has. */
function onPiece(act: (scene: Scene, lane: Lane, piece: Piece, holds: boolean) => Promise<unknown>): Action {
  return async (scene, _lane, { open }: Seen) => {
    const piece = scene.dice.pick([...scene.pieces]);
    if (!piece) return;
    const holds = scene.claims.get(piece.id)?.claimId === piece.claimId && open.some(({ id }) => id === piece.id);
    await act(scene, scene.lanes.find(({ name }) => name === piece.lane) as Lane, piece, holds);
  };
}

/** An action on a lane that has loops, if there is one. */
function onLoop(act: (scene: Scene, lane: Lane) => Promise<unknown>): Action {
  return async (scene) => {
    const lane = scene.dice.pick(scene.lanes.filter(({ ways }) => ways.includes("loop")));
    if (lane) await act(scene, lane);
  };
}

/** Each with its weight. */
export const LOOP_ACTIONS: Record<string, [number, Action]> = {
  "a loop asks for work": [4, onLoop(take)],
  "work lands, and two loops ask at once": [
    3,
    onLoop(async (scene, lane) => {
      await scene.owner.sendHandoff({ to: lane.name, summary: "Work" });
      await scene.world.settle();
      await Promise.all([take(scene, lane), take(scene, lane)]);
    }),
  ],
  "a loop renews": [
    3,
    onPiece(async (scene, lane, { id, claimId }, holds) => {
      const { stop } = await lane.client.renewWork({ claim_id: claimId });
      const ifHeld = lane.pausedAfter === undefined ? null : "lane_paused";
      expect(stop, `what the loop that took ${id} is told`).toBe(holds ? ifHeld : "claim_lost");
      if (holds)
        scene.claims.set(id, { claimId, until: scene.world.clock.now() + MINUTE, lasts: MINUTE, lane: lane.name });
    }),
  ],
  "a loop's handler returns, throws or is stopped": [
    5,
    onPiece(async (scene, lane, piece, holds) => {
      const status = await finish(scene, lane, piece, scene.dice.pick(["returned", "threw", "threw", "stopped"]));
      expect(status !== "claim_lost", `whether the loop still held ${piece.id}`).toBe(holds);
    }),
  ],
  "a loop dies with its piece, and another asks for work": [
    1,
    onLoop(async (scene, lane) => {
      await take(scene, lane);
      await pass(scene, MINUTE);
      await take(scene, lane);
    }),
  ],
};
