import { expect } from "vitest";
import { callHook, HOOK_SECRET } from "../../chaos/hook-call.js";
import { sql } from "../../src/platform/store/sql.js";
import { everything } from "../support/lists.js";
import type { Action } from "./actions.js";
import type { Scene } from "./scene.js";

/** Another service calls a lane's hook, and what must then hold. */

/** Each with its weight. */
export const HOOK_ACTIONS: Record<string, [number, Action]> = {
  "a hook is called": [
    4,
    async ({ owner, world, hookCalls }, { name }) => {
      const known = (await owner.listHooks()).data.find(({ lane }) => lane === name);
      const { id } = known ?? (await owner.createHook({ name, lane: name, kind: "github", secret: HOOK_SECRET }));
      const event = `call-${hookCalls.length}`;
      await callHook(world.server.url, id, event);
      hookCalls.push({ hookId: id, event });
    },
  ],
  "a hook's call is delivered again": [
    3,
    async ({ dice, world, hookCalls }) => {
      const call = dice.pick(hookCalls);
      if (call) await callHook(world.server.url, call.hookId, call.event);
    },
  ],
};

/** Each call is held or is in one handoff, however often it was delivered, and a hook sends no other handoffs. */
export async function checkHooks({ owner, world, hookCalls }: Scene) {
  for (const { id, name } of (await owner.listHooks()).data) {
    const log = await everything((cursor) => owner.listHookCalls({ id, cursor }));
    const taken = log.filter(({ status }) => status === "delivered" || status === "held").reverse();
    expect(
      taken.map(({ event }) => event),
      `the calls that the hook ${name} has taken`,
    ).toEqual(hookCalls.filter(({ hookId }) => hookId === id).map(({ event }) => event));

    const items = await world.server.services.store.reader.all<{ object_id: string }>(
      sql`SELECT object_id FROM items WHERE sender = ${`hook:${name}`}`,
    );
    expect(new Set(items.map(({ object_id }) => object_id)), `the handoffs of the hook ${name}`).toEqual(
      new Set(taken.flatMap(({ status, handoff_id }) => (status === "held" ? [] : [handoff_id]))),
    );
  }
}
