import type { Explanation } from "../../src/contract/work.js";
import type { Item } from "../../src/inbox/item.js";
import { sql } from "../../src/platform/store/sql.js";
import type { Scene } from "./scene.js";

/** The open work and alerts once the server has done all that is due. */

type Row = Item & { id: string; lane: string; looked_at: number; batches: number };

export interface Seen {
  /** With the owner's. */
  items: Row[];
  open: (Row & { says: Explanation["state"]; why: string })[];
  putOff: Row[];
  alerts: { cause: string; item_seq: number; tell_at: number | null }[];
  notes: Row[];
  now: number;
}

export async function look(scene: Scene): Promise<Seen> {
  const { world, owner } = scene;
  await world.settle();
  const { reader } = world.server.services.store;
  const rows = await reader.all<Record<string, never>>(sql`
    SELECT items.*, object_id AS id, lanes.name AS lane,
      (SELECT due_at FROM jobs WHERE id = 'deadlines:' || lanes.id) AS looked_at,
      (SELECT count(*) FROM jobs WHERE id = items.batch_id) AS batches
    FROM items JOIN lanes ON lanes.id = items.lane_id WHERE closed_at IS NULL ORDER BY seq`);
  const items = rows as unknown as Row[];
  const open = await Promise.all(
    items
      .filter(({ lane }) => lane !== "owner")
      .map(async (item) => {
        const { state: says, why } = await owner.explain({ id: item.id });
        return { ...item, says, why };
      }),
  );
  const alerts = await reader.all<Seen["alerts"][number]>(sql`SELECT * FROM alerts WHERE is_open = 1`);
  // A mail that keeps failing is handed to the owner as work, and is no alert.
  const notes = items.filter(
    ({ lane, sender, link }) => lane === "owner" && sender === "wakelane" && !link?.startsWith("/mail/dlv_"),
  );
  const putOff = items.filter(({ put_off }) => put_off !== null);
  return { items, open, putOff, alerts, notes, now: world.clock.now() };
}
